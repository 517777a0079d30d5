package waitlist

import (
	"slices"

	"example.com/allot/scheduler/internal/btree"
)

// Maker stands for whoever makes an offer, for as long as what has declined one of theirs would decline the next.
type Maker int64

// mostMakers is how many makers a list remembers. Each has a bit in a floor.
const mostMakers = 64

// bitOf returns 0 for a maker that nothing on the list has declined.
func (l *list) bitOf(maker Maker) uint64 {
	if at := slices.Index(l.makers, maker); at >= 0 {
		return 1 << at
	}
	return 0
}

func (l *list) decline(e btree.Entry[floor], maker Maker) {
	bit := l.bitOf(maker)
	if bit == 0 {
		if len(l.makers) == mostMakers {
			l.forgetMakers()
		}
		bit = 1 << len(l.makers)
		l.makers = append(l.makers, maker)
	}
	// The entry was copied before, and may have bits that have been forgotten since.
	e.Summary.declined = e.Summary.declined&(1<<len(l.makers)-1) | bit
	l.entries.Replace(e.Key, e.Summary)
}

func (l *list) forgetMakers() {
	var cleared btree.Tree[floor]
	for e := range l.entries.All {
		e.Summary.declined = 0
		cleared.Put(*e)
	}
	l.entries, l.makers = cleared, nil
}
