// Package recent remembers things that have ended, for a while and in bounded memory.
package recent

import (
	"maps"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"example.com/allot/scheduler/internal/hashed"
	"example.com/allot/scheduler/internal/timer"
	"example.com/allot/schemas"
)

// Entry is one thing remembered, and since when.
type Entry[V any] struct {
	Key   Key
	At    schemas.Time
	Value V
}

// blockLength keeps the memory from ever being copied whole as it grows.
const blockLength = 1024

// Memory holds values by key, each for an owner. The zero Memory is empty.
type Memory[V any] struct {
	// Dropped, unless it is nil, is handed each value that is forgotten.
	Dropped func(V)

	places hashed.Table[place]
	byName map[string]*owner[V]
	// byNumber has nil at each of the numbers in unused.
	byNumber []*owner[V]
	unused   []int32
	// byAge orders the owners by their oldest entry, and bySize puts the one with the most entries first.
	byAge, bySize   timer.Heap[int32]
	evicted         int64
	inheritedOwners int
}

// place says which owner has an entry, and how many that owner was given before it.
// The count may wrap, since only the difference between two is used.
type place struct {
	owner int32
	count uint32
}

// owner holds one owner's entries, oldest first.
type owner[V any] struct {
	name   string
	hash   uint64
	number int32
	// Every block but the last is full, and an entry in one never changes.
	blocks [][]Entry[V]
	// The first block starts at the count base. Its first skipped entries are forgotten, and size follow.
	base          uint32
	skipped, size int
	// source, unless it is nil, is an owner without entries. Its size is the sum of its members', which it orders like bySize.
	source  *owner[V]
	members timer.Heap[int32]
}

func (o *owner[V]) entry(position int) *Entry[V] {
	return &o.blocks[position/blockLength][position%blockLength]
}

// Get returns what is remembered under key.
func (m *Memory[V]) Get(key Key) (value V, found bool) {
	at := m.find(key)
	if at == nil {
		return value, false
	}
	return m.entry(*at).Value, true
}

func (m *Memory[V]) find(key Key) *place {
	return m.places.Find(key.Hash(), func(at place) bool { return m.entry(at).Key == key })
}

// Touch reads the memory that a Get or an Add of key will need, and returns something of it that means nothing.
func (m *Memory[V]) Touch(key Key) int32 { return m.places.Guess(key.Hash()).owner }

func (m *Memory[V]) entry(at place) *Entry[V] {
	o := m.byNumber[at.owner]
	return o.entry(int(at.count - o.base))
}

// Add remembers an entry for an owner, unless its key is remembered already. It reports whether it did.
func (m *Memory[V]) Add(ownerName string, e Entry[V]) bool {
	if _, known := m.Get(e.Key); known {
		return false
	}
	o := m.owner(ownerName)
	position := o.skipped + o.size
	if position%blockLength == 0 {
		o.blocks = append(o.blocks, nil)
	}
	last := &o.blocks[len(o.blocks)-1]
	*last = append(*last, e)
	m.places.Add(e.Key.Hash(), place{o.number, o.base + uint32(position)})
	if o.size == 0 {
		m.byAge.Set(o.number, e.At, o.hash)
	}
	m.resize(o, 1)
	return true
}

// owner returns the named owner, and adds it if need be.
func (m *Memory[V]) owner(name string) *owner[V] {
	if o := m.byName[name]; o != nil {
		return o
	}
	if m.byName == nil {
		m.byName = map[string]*owner[V]{}
	}
	if len(m.unused) == 0 {
		m.unused = append(m.unused, int32(len(m.byNumber)))
		m.byNumber = append(m.byNumber, nil)
	}
	last := len(m.unused) - 1
	o := &owner[V]{name: name, hash: xxhash.Sum64String(name), number: m.unused[last]}
	m.unused = m.unused[:last]
	m.byName[name], m.byNumber[o.number] = o, o
	if source, user, cut := strings.Cut(name, afterSource); cut && user != "" {
		o.source = m.owner(source + afterSource)
	}
	if strings.Contains(name, inheritedMark) {
		m.inheritedOwners++
	}
	return o
}

// Expire drops what was added at or before cutoff.
func (m *Memory[V]) Expire(cutoff schemas.Time) {
	for m.byAge.Next(0) <= cutoff {
		m.dropOldest(m.byNumber[m.byAge.First()])
	}
}

// Trim drops the oldest entry of whoever has the most, until no more than keep are left.
// So nobody's entries push out those of an owner who has fewer.
func (m *Memory[V]) Trim(keep int64) {
	for int64(m.places.Len()) > keep {
		m.dropOldest(m.heaviest())
		m.evicted++
	}
}

// Evicted counts the entries that Trim has dropped.
func (m *Memory[V]) Evicted() int64 { return m.evicted }

func (m *Memory[V]) dropOldest(o *owner[V]) {
	oldest := o.entry(o.skipped)
	m.places.Remove(oldest.Key.Hash(), place{o.number, o.base + uint32(o.skipped)})
	if m.Dropped != nil {
		m.Dropped(oldest.Value)
	}
	o.skipped++
	m.resize(o, -1)
	if m.places.Len() == 0 {
		// A table never gives its room back.
		*m = Memory[V]{Dropped: m.Dropped, evicted: m.evicted}
	}
	if o.size == 0 {
		return
	}
	if o.skipped == blockLength {
		o.blocks[0] = nil
		o.blocks, o.base, o.skipped = o.blocks[1:], o.base+blockLength, 0
	}
	m.byAge.Set(o.number, o.entry(o.skipped).At, o.hash)
}

func (m *Memory[V]) remove(o *owner[V]) {
	m.byAge.Clear(o.number)
	delete(m.byName, o.name)
	m.byNumber[o.number] = nil
	m.unused = append(m.unused, o.number)
	if strings.Contains(o.name, inheritedMark) {
		m.inheritedOwners--
	}
}

// Block is a run of one owner's entries.
type Block[V any] struct {
	Owner   string
	Entries []Entry[V]
}

// Blocks returns all that is remembered now, by owner and then oldest first. Later changes leave it as it is.
func (m *Memory[V]) Blocks() (blocks []Block[V]) {
	for _, name := range slices.Sorted(maps.Keys(m.byName)) {
		o := m.byName[name]
		if o.members.Len() > 0 {
			continue
		}
		blocks = append(blocks, Block[V]{name, o.blocks[0][o.skipped:]})
		for _, entries := range o.blocks[1:] {
			blocks = append(blocks, Block[V]{name, entries})
		}
	}
	return blocks
}
