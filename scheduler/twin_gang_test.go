package scheduler_test

import (
	"slices"

	"example.com/allot/schemas"
)

// gangSlots returns the slots that a gang has on nodes with reservations, and counts them on each of the others.
func (t *twin) gangSlots(x twinSite, yields func(*twinReservation) bool) (onReserved []*twinNode, slots map[*twinNode]int) {
	r := x.request
	slots = map[*twinNode]int{}
	for _, n := range slices.SortedFunc(slices.Values(filter(filter(t.nodes, x.takes), t.open)), t.byPlacement) {
		count := r.size.times(t.roomDespite(n, r.size, func(res *twinReservation) bool { return res.request == r || yields(res) }))
		if len(t.reservationsOn(n)) > 0 {
			onReserved = append(onReserved, slices.Repeat([]*twinNode{n}, count)...)
		} else {
			slots[n] = count
		}
	}
	return onReserved, slots
}

// gangNodes puts members on nodes with reservations, as many as it can if eager and else as few, and lays out the rest.
// Of the domains that hold them, it takes the best for that, then the one with the best tier, and then the tightest.
func (t *twin) gangNodes(x twinSite, yields func(*twinReservation) bool, eager bool) (best []*twinNode) {
	r := x.request
	allReserved, allSlots := t.gangSlots(x, yields)
	var bestRank []int
	for _, confined := range x.domains(filter(t.nodes, func(n *twinNode) bool { return allSlots[n] > 0 || slices.Contains(allReserved, n) })) {
		onReserved, slots := t.gangSlots(confined, yields)
		elsewhere := slotsOn(t.nodes, slots)
		total, used := len(onReserved)+elsewhere, min(len(onReserved), r.unit())
		if total < r.unit() {
			continue
		}
		rank := []int{-used}
		if !eager {
			used = max(r.unit()-elsewhere, 0)
			rank = []int{used}
		}
		laid, worst := t.layOut(confined, slots, r.unit()-used), []int{0, 0, 0}
		if len(laid) > 0 {
			worst = t.tier(x, laid[len(laid)-1])
		}
		rank = append(append(rank, worst...), total)
		if best == nil || slices.Compare(rank, bestRank) < 0 {
			best, bestRank = slices.Concat(onReserved[:used], laid), rank
		}
	}
	return best
}

// reservable returns how many members may wait on each node of one domain, or nil if none has enough.
// A gang waits for other apps' masters only if it must, and never for its own.
func (t *twin) reservable(x twinSite, yields func(*twinReservation) bool) map[*twinNode]int {
	for _, room := range []func(*twinNode, amounts) amounts{t.besideMasters, func(n *twinNode, _ amounts) amounts { return t.besideOwnMasters(n, x.request) }} {
		for _, closing := range t.gangClosings(x) {
			if most, _ := t.likeliestDomain(x, t.reservableBeside(x, yields, room, closing)); most != nil {
				return most
			}
		}
	}
	return nil
}

func (t *twin) reservableBeside(x twinSite, yields func(*twinReservation) bool, room func(*twinNode, amounts) amounts, closing schemas.Time) map[*twinNode]int {
	most := map[*twinNode]int{}
	for _, n := range filter(t.nodes, func(n *twinNode) bool { return x.takes(n) && t.open(n) && t.allYield(n, yields) }) {
		most[n] = min(x.request.size.times(room(n, x.request.size)), t.slotsInTime(x.request, n, closing))
	}
	return most
}

// soonest narrows the slots down to those that are free at the earliest time at which estimates say that enough are.
func (t *twin) soonest(r *twinRequest, most map[*twinNode]int) map[*twinNode]int {
	timed := filter(t.containers, func(c *twinContainer) bool {
		return c.partition == r.Partition && c.expected > 0 && c.ends() > t.now
	})
	slices.SortFunc(timed, byEnd)
	for _, last := range timed {
		free, slots := map[*twinNode]int{}, 0
		for n := range most {
			ended := func(c *twinContainer) bool { return c.ends() <= last.ends() && slices.Contains(timed, c) }
			free[n] = min(r.size.times(t.roomIf(n, r.size, ended, noReservation)), most[n])
			slots += free[n]
		}
		if slots >= r.unit() {
			return free
		}
	}
	return most
}

// reserveGang takes the scheduler's nodes where they are allowed, as its choice among them follows the index.
func (t *twin) reserveGang(x twinSite) {
	r := x.request
	left := t.soonest(r, t.reservable(x, yieldsNone))
	for range r.unit() {
		var n *twinNode
		if next := t.upcoming(); len(next) > 0 {
			if d, ok := next[0].(*schemas.Reserve); ok {
				n = t.node(d.Node)
			}
		}
		if left[n] == 0 {
			n = find(t.nodes, func(n *twinNode) bool { return left[n] > 0 })
		}
		left[n]--
		t.reserve(r, n, false)
	}
}
