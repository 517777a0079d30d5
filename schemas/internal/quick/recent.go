package quick

import (
	"bytes"

	"github.com/cespare/xxhash/v2"
)

// Only strings and maps of up to so many bytes are remembered, which bounds what a reader holds.
const mostStringBytes, mostMapBytes = 64, 256

// recent remembers strings and maps by their hashes. Most records repeat those of others, and each repeat spares allocations.
type recent struct {
	recentStrings [1024]recentString
	recentMaps    [256]recentMap
}

type recentString struct {
	hash uint64
	text string
}

type recentMap struct {
	hash uint64
	// written is the JSON of entries. Both are set only when the hash comes again, since many maps never do.
	written string
	entries any
}

// intern returns text as a string.
func (r *recent) intern(text []byte) string {
	if len(text) < 2 || len(text) > mostStringBytes {
		return string(text)
	}
	hash := xxhash.Sum64(text)
	slot := &r.recentStrings[hash%uint64(len(r.recentStrings))]
	if slot.hash != hash || slot.text != string(text) {
		*slot = recentString{hash, string(text)}
	}
	return slot.text
}

// readSharedMap is readMap, but may return a map that it has returned before if the reading allows that.
func readSharedMap[V any](r *reader, read func(*reader) (V, bool)) (_ map[string]V, ok bool) {
	if !r.SharedMaps {
		return readMap(r, read)
	}
	// A map whose strings hold a brace is longer than this, and is not remembered.
	ahead := r.data[r.at:min(r.at+mostMapBytes, len(r.data))]
	written := ahead[:bytes.IndexByte(ahead, '}')+1]
	hash, end := xxhash.Sum64(written), r.at+len(written)
	slot := &r.recentMaps[hash%uint64(len(r.recentMaps))]
	entries, ok := slot.entries.(map[string]V)
	if ok && slot.hash == hash && slot.written == string(written) {
		r.at = end
		return entries, true
	}
	entries, ok = readMap(r, read)
	if ok && slot.hash == hash && r.at == end {
		slot.written, slot.entries = string(written), entries
	}
	slot.hash = hash
	return entries, ok
}
