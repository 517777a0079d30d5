package history

import (
	"cmp"
	"slices"

	"example.com/allot/schemas"
)

// Times is a bag of times, of which the earliest is cheap to read. The zero Times is empty.
// It suits waits: most are added at the latest time and removed at the earliest.
type Times struct {
	// counts is sorted. Its first count is above 0, and empty of the others are not.
	counts []timeCount
	empty  int
}

type timeCount struct {
	at    schemas.Time
	count int
}

func (b *Times) find(at schemas.Time) (place int, found bool) {
	switch last := len(b.counts) - 1; {
	case last < 0 || at > b.counts[last].at:
		return last + 1, false
	case at == b.counts[last].at:
		return last, true
	}
	return slices.BinarySearchFunc(b.counts, at, func(c timeCount, at schemas.Time) int { return cmp.Compare(c.at, at) })
}

// Add puts in one more of a time.
func (b *Times) Add(at schemas.Time) {
	place, found := b.find(at)
	if !found {
		b.counts = slices.Insert(b.counts, place, timeCount{at: at})
	} else if b.counts[place].count == 0 {
		b.empty--
	}
	b.counts[place].count++
}

// Remove takes out one of a time that is in the bag.
func (b *Times) Remove(at schemas.Time) {
	place, _ := b.find(at)
	b.counts[place].count--
	if b.counts[place].count > 0 {
		return
	}
	b.empty++
	if 2*b.empty > len(b.counts) {
		b.counts, b.empty = slices.DeleteFunc(b.counts, func(c timeCount) bool { return c.count == 0 }), 0
	}
	for len(b.counts) > 0 && b.counts[0].count == 0 {
		b.counts, b.empty = b.counts[1:], b.empty-1
	}
}

// Earliest returns the earliest time, if there is any.
func (b *Times) Earliest() (at schemas.Time, found bool) {
	if len(b.counts) == 0 {
		return 0, false
	}
	return b.counts[0].at, true
}
