// Package history keeps what has happened: how long allocations waited, how estimates turned out, and when allot was away.
package history

import (
	"slices"

	"example.com/allot/schemas"
)

// Length is how many allocations a History keeps.
const Length = 100

// Entry is one allocation.
type Entry struct {
	At     schemas.Time
	WaitMS int64
}

// History keeps the newest allocations. The zero History is empty.
type History struct {
	ring   []Entry
	oldest int
}

// Add records an allocation, in place of the oldest once there are Length.
func (h *History) Add(e Entry) {
	if len(h.ring) < Length {
		h.ring = append(h.ring, e)
		return
	}
	h.ring[h.oldest] = e
	h.oldest++
	if h.oldest == Length {
		h.oldest = 0
	}
}

// Entries returns a copy, oldest first.
func (h *History) Entries() []Entry { return slices.Concat(h.ring[h.oldest:], h.ring[:h.oldest]) }

// Summary gives percentiles by nearest rank, so each is a wait that really happened.
func (h *History) Summary() schemas.WaitSummary {
	if len(h.ring) == 0 {
		return schemas.WaitSummary{}
	}
	var buffer [Length]int64
	waits := buffer[:len(h.ring)]
	for i, e := range h.ring {
		waits[i] = e.WaitMS
	}
	slices.Sort(waits)
	percentile := func(p int) int64 { return waits[(len(waits)*p+99)/100-1] }
	return schemas.WaitSummary{Count: len(waits), P50: percentile(50), P90: percentile(90), P99: percentile(99), Max: percentile(100)}
}
