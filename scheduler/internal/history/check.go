package history

import "example.com/allot/schemas"

// Counts returns how often each time is in the bag. It is for package audit.
func (b *Times) Counts() map[schemas.Time]int {
	counts := map[schemas.Time]int{}
	for _, c := range b.counts {
		if c.count != 0 {
			counts[c.at] = c.count
		}
	}
	for _, at := range b.unsorted {
		counts[at]++
	}
	return counts
}
