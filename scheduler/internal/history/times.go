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
	// unsorted has times that belong in the middle of counts. A restore brings many, and inserting each would move all after it.
	unsorted []schemas.Time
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
	switch {
	case found:
		if b.counts[place].count == 0 {
			b.empty--
		}
		b.counts[place].count++
	case place == len(b.counts):
		b.counts = append(b.counts, timeCount{at, 1})
	default:
		b.unsorted = append(b.unsorted, at)
	}
}

// sortIn moves the unsorted times into counts, which has none of them.
func (b *Times) sortIn() {
	slices.Sort(b.unsorted)
	merged, rest := make([]timeCount, 0, len(b.counts)+len(b.unsorted)), b.counts
	for _, at := range b.unsorted {
		for len(rest) > 0 && rest[0].at < at {
			merged, rest = append(merged, rest[0]), rest[1:]
		}
		if len(merged) == 0 || merged[len(merged)-1].at != at {
			merged = append(merged, timeCount{at: at})
		}
		merged[len(merged)-1].count++
	}
	b.counts, b.unsorted = append(merged, rest...), nil
}

// Remove takes out one of a time that is in the bag.
func (b *Times) Remove(at schemas.Time) {
	if len(b.unsorted) > 0 {
		b.sortIn()
	}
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
	at = b.counts[0].at
	for _, other := range b.unsorted {
		at = min(at, other)
	}
	return at, true
}
