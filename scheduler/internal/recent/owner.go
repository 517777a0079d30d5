package recent

import (
	"maps"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"example.com/allot/schemas"
)

// An owner's name is stored. It is a user's name, which has no control character, after either or both of these.
const (
	// afterSource ends the name of a source. The owners of one source count as one against all others.
	afterSource = "\x00"
	// inheritedMark is on the owners of what was stored before apps had sources.
	inheritedMark = "\x01"
)

// Owner returns the name of the owner of what a source, which may be empty, has sent for a user.
func Owner(source, user string, inherited bool) string {
	if inherited {
		user = inheritedMark + user
	}
	if source == "" {
		return user
	}
	return source + afterSource + user
}

// Inherit marks all that is remembered now. None of it may have a source or the mark already.
func (m *Memory[V]) Inherit() {
	for _, o := range slices.Collect(maps.Values(m.byName)) {
		delete(m.byName, o.name)
		o.name = inheritedMark + o.name
		o.hash = xxhash.Sum64String(o.name)
		m.byName[o.name] = o
		m.inheritedOwners++
		m.byAge.Set(o.number, o.entry(o.skipped).At, o.hash)
		m.resize(o, 0)
	}
}

// GetInherited is Get for what has the mark, and also returns its user.
func (m *Memory[V]) GetInherited(key Key) (value V, user string, found bool) {
	if m.inheritedOwners == 0 {
		return value, "", false
	}
	at := m.find(key)
	if at == nil {
		return value, "", false
	}
	_, user, found = strings.Cut(m.byNumber[at.owner].name, inheritedMark)
	if !found {
		return value, "", false
	}
	return m.entry(*at).Value, user, true
}

// resize keeps an owner's place among the heaviest, and that of its source. It drops either once that is empty.
func (m *Memory[V]) resize(o *owner[V], by int) {
	among := &m.bySize
	if o.source != nil {
		among = &o.source.members
	}
	o.size += by
	if o.size > 0 {
		among.Set(o.number, schemas.Time(-o.size), o.hash)
	} else {
		among.Clear(o.number)
		m.remove(o)
	}
	if o.source != nil {
		m.resize(o.source, by)
	}
}

// heaviest returns the owner with the most entries, or the heaviest user of a source that has the most.
func (m *Memory[V]) heaviest() *owner[V] {
	o := m.byNumber[m.bySize.First()]
	if o.members.Len() > 0 {
		return m.byNumber[o.members.First()]
	}
	return o
}
