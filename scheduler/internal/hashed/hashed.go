// Package hashed is a hash table that keeps no keys and no pointers, only a hash beside each small value.
//
// The caller keeps the keys in its rows, and tells apart the values whose hashes are equal. So a
// million entries take a few megabytes that the collector never reads, and a lookup reads one cache line.
package hashed

import "math/bits"

// Table holds values by a hash. The zero Table is empty.
type Table[V comparable] struct {
	slots []slot[V]
	count int
	// A hash's first slot is the top bits of its product with multiplier. That changes, with all that the
	// table holds, whenever the table grows, so a tenant cannot choose names that crowd together.
	multiplier uint64
	shift      uint8
}

const leastSlots = 4

type slot[V comparable] struct {
	// hash is 0 in an empty slot.
	hash  uint32
	value V
}

// stored maps a hash to what a slot holds of it.
func stored(hash uint32) uint32 { return max(hash, 1) }

func (t *Table[V]) home(hash uint32) int { return int(uint64(hash) * t.multiplier >> t.shift) }

func (t *Table[V]) after(position int) int { return (position + 1) & (len(t.slots) - 1) }

// Len counts the values.
func (t *Table[V]) Len() int { return t.count }

// Find returns the first value under hash that matches accepts, or nil. It is valid until the table next changes.
func (t *Table[V]) Find(hash uint32, matches func(V) bool) *V {
	if t.count == 0 {
		return nil
	}
	hash = stored(hash)
	for at := t.home(hash); t.slots[at].hash != 0; at = t.after(at) {
		if s := &t.slots[at]; s.hash == hash && matches(s.value) {
			return &s.value
		}
	}
	return nil
}

// Guess returns the value in a hash's first slot, which is most often the one that Find would return.
// It has no branch that depends on memory, so a run of guesses waits for all its cache misses at once.
func (t *Table[V]) Guess(hash uint32) (value V) {
	if t.count == 0 {
		return value
	}
	return t.slots[t.home(stored(hash))].value
}

// Add puts a value under hash, beside any that is there.
func (t *Table[V]) Add(hash uint32, value V) {
	if 4*(t.count+1) > 3*len(t.slots) {
		t.resize(max(2*len(t.slots), leastSlots), 0)
	}
	t.put(slot[V]{stored(hash), value})
	t.count++
}

func (t *Table[V]) put(s slot[V]) {
	at := t.home(s.hash)
	for t.slots[at].hash != 0 {
		at = t.after(at)
	}
	t.slots[at] = s
}

// Reserve makes room for so many values at once. The table may then have no contents from
// which to draw its multiplier, so the caller gives a seed that a tenant cannot foresee.
func (t *Table[V]) Reserve(count int, seed uint64) {
	if slots := max(1<<bits.Len(uint(count*4/3)), leastSlots); slots > len(t.slots) {
		t.resize(slots, seed)
	}
}

// resize is given a power of two.
func (t *Table[V]) resize(slots int, seed uint64) {
	const golden = 0x9e3779b97f4a7c15
	old := t.slots
	t.slots = make([]slot[V], slots)
	t.shift = uint8(64 - bits.TrailingZeros(uint(len(t.slots))))
	mixed := (seed + 1) * golden
	for _, s := range old {
		mixed += uint64(s.hash) * golden
	}
	t.multiplier = (mixed^mixed>>32)*golden | 1
	for _, s := range old {
		if s.hash != 0 {
			t.put(s)
		}
	}
}

// Remove takes out a value that is under hash.
func (t *Table[V]) Remove(hash uint32, value V) {
	wanted := slot[V]{stored(hash), value}
	hole := t.home(wanted.hash)
	for t.slots[hole] != wanted {
		if t.slots[hole].hash == 0 {
			panic("hashed: the value to remove is not in the table")
		}
		hole = t.after(hole)
	}
	// A later slot moves back into the hole unless that would put it before its first slot.
	mask := len(t.slots) - 1
	for at := t.after(hole); t.slots[at].hash != 0; at = t.after(at) {
		if (at-t.home(t.slots[at].hash))&mask >= (at-hole)&mask {
			t.slots[hole] = t.slots[at]
			hole = at
		}
	}
	t.slots[hole] = slot[V]{}
	t.count--
}

// All yields each hash and its value, in no particular order. A hash of 0 comes back as 1.
func (t *Table[V]) All(yield func(uint32, V) bool) {
	for _, s := range t.slots {
		if s.hash != 0 && !yield(s.hash, s.value) {
			return
		}
	}
}
