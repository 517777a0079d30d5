package share

import (
	"cmp"
	"slices"

	"example.com/allot/scheduler/internal/resource"
	"example.com/allot/schemas"
)

// Standing is what a policy looks at in a queue or an app.
type Standing struct {
	Used, Min resource.Vector
	// Next is the size of the next request.
	Next resource.Vector
	// MemoryDemand is the memory in use plus that waited for, up to the max.
	MemoryDemand int64
	Weight       schemas.Decimal
	// Due is when the next request's turn comes under short_first.
	Due schemas.Time
}

// Rank is a Standing worked out under a policy, so that comparing two is cheap.
// The zero Rank ties with itself, which is all that fifo needs. A Rank must not be copied.
type Rank struct {
	tier tier
	// terms are compared in turn, each divided by weight. Those past the end are 0.
	terms  []resource.Ratio
	weight int64
	// inline holds the terms in a cluster with few resources, so that they share the rank's cache lines.
	inline [3]resource.Ratio
}

type tier uint8

const (
	needy tier = iota
	weighted
	weightless
	withoutDemand
)

// Set ranks standing. Only the proportions of total matter.
func (r *Rank) Set(policy schemas.Policy, standing *Standing, total resource.Vector) {
	if r.terms == nil {
		r.terms = r.inline[:]
	}
	r.tier, r.terms, r.weight = weighted, r.terms[:0], int64(standing.Weight)
	if r.weight == 0 {
		r.tier, r.weight = weightless, 1
	}
	switch policy {
	case schemas.PolicyFair:
		r.setFair(standing)
	case schemas.PolicyShortFirst:
		r.terms = append(r.terms, resource.Ratio{Part: int64(standing.Due), Of: 1})
	case schemas.PolicyDRF:
		r.setDominant(standing, total)
	}
}

func (r *Rank) setFair(standing *Standing) {
	used := standing.Used.At(resource.Memory)
	term := resource.Ratio{Part: used, Of: 1}
	if owed := min(standing.Min.At(resource.Memory), standing.MemoryDemand); used < owed {
		r.tier, r.weight, term.Of = needy, 1, owed
	} else if standing.MemoryDemand == 0 {
		r.tier = withoutDemand
	}
	r.terms = append(r.terms, term)
}

func (r *Rank) setDominant(standing *Standing, total resource.Vector) {
	if !standing.Min.IsZero() && Needy(standing.Used, standing.Min, standing.Next) {
		r.setNeedy(standing, total)
		return
	}
	r.terms = standing.Used.Shares(total, r.terms)
}

// setNeedy compares what is used with the min. It still takes the resources by their shares of total, largest first.
func (r *Rank) setNeedy(standing *Standing, total resource.Vector) {
	r.tier, r.weight = needy, 1
	var buffer [schemas.MaxResources]int
	largestFirst := buffer[:0]
	for i := range standing.Used.Len() {
		if standing.Used.At(i) > 0 && total.At(i) > 0 && standing.Min.At(i) > 0 {
			largestFirst = append(largestFirst, i)
		}
	}
	share := func(i int) resource.Ratio { return resource.Ratio{Part: standing.Used.At(i), Of: total.At(i)} }
	slices.SortStableFunc(largestFirst, func(a, b int) int { return share(b).Compare(share(a)) })
	for _, i := range largestFirst {
		r.terms = append(r.terms, resource.Ratio{Part: standing.Used.At(i), Of: standing.Min.At(i)})
	}
}

// Needy reports whether the rank is of one who is owed a min.
func (r *Rank) Needy() bool { return r.tier == needy }

// CompareTiers is Compare by only whether each is needy, has a weight and has demand.
func (r *Rank) CompareTiers(other *Rank) int { return cmp.Compare(r.tier, other.tier) }

// Compare is negative if r is served before other, and 0 if they tie.
func (r *Rank) Compare(other *Rank) int {
	if r.tier != other.tier {
		return cmp.Compare(r.tier, other.tier)
	}
	for i := range min(len(r.terms), len(other.terms)) {
		if order := r.terms[i].CompareWeighted(r.weight, other.terms[i], other.weight); order != 0 {
			return order
		}
	}
	return cmp.Compare(len(r.terms), len(other.terms))
}

// Needy reports whether used is below guaranteed in every resource that both
// guaranteed and size name, and there is such a resource.
func Needy(used, guaranteed, size resource.Vector) bool {
	named := false
	for i := range guaranteed.Len() {
		if owed := guaranteed.At(i); owed > 0 && size.At(i) > 0 {
			if used.At(i) >= owed {
				return false
			}
			named = true
		}
	}
	return named
}
