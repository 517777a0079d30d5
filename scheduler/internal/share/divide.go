// Package share says what siblings are owed: their shares of a total, their bounds,
// and who is served first.
package share

import (
	"slices"

	"example.com/allot/scheduler/internal/resource"
)

// Claim is one sibling's settings for one resource.
type Claim struct{ Weight, Min, Max int64 }

// Divide shares total among claims. Each gets ⌊weight·R⌋, kept between its min and its
// max, at the least R that uses total up. So shares may sum to a little more than
// total, and to much more if the mins do.
func Divide(total int64, claims []Claim) []int64 {
	var heaviest int64
	for _, c := range claims {
		heaviest = max(heaviest, c.Weight)
	}
	// Trying only the R at which the heaviest claim gains a unit keeps the search in integers.
	at := func(units int64) (shares []int64, sum int64) {
		shares = make([]int64, len(claims))
		for i, c := range claims {
			weighted := resource.Ratio{Part: c.Weight, Of: max(heaviest, 1)}.Floor(units)
			shares[i] = min(max(min(weighted, total), c.Min), c.Max)
			sum += min(shares[i], resource.Unbounded-sum)
		}
		return shares, sum
	}
	_, most := at(resource.Unbounded)
	target := min(total, most)
	if shares, sum := at(0); sum >= target {
		return shares
	}
	short, enough := int64(0), int64(1)
	for _, sum := at(enough); sum < target; _, sum = at(enough) {
		short, enough = enough, enough+min(enough, resource.Unbounded-enough)
	}
	for enough-short > 1 {
		middle := short + (enough-short)/2
		if _, sum := at(middle); sum < target {
			short = middle
		} else {
			enough = middle
		}
	}
	below, sum := at(short)
	above, _ := at(enough)
	return stepUp(claims, below, above, target-sum)
}

// stepUp finds the exact R between two neighbouring tries, in which no claim gains more
// than one unit: it hands out those gains in the order in which they come, ties together.
func stepUp(claims []Claim, shares, above []int64, missing int64) []int64 {
	comes := func(i int) resource.Ratio { return resource.Ratio{Part: above[i], Of: claims[i].Weight} }
	var gaining []int
	for i := range claims {
		if above[i] > shares[i] {
			gaining = append(gaining, i)
		}
	}
	slices.SortFunc(gaining, func(a, b int) int { return comes(a).Compare(comes(b)) })
	last := comes(gaining[missing-1])
	for _, i := range gaining {
		if comes(i).Compare(last) <= 0 {
			shares[i] = above[i]
		}
	}
	return shares
}
