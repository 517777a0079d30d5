package scheduler_test

import (
	"slices"

	"example.com/allot/schemas"
)

// gangBerths puts members on nodes with reservations, as many as it can if eager and else as few, and the rest one after another.
func (t *twin) gangBerths(x twinSite, yields func(*twinReservation) bool, eager bool) []*twinNode {
	r := x.request
	reserved := filter(t.nodes, func(n *twinNode) bool { return len(t.reservationsOn(n)) > 0 && t.open(n) && x.takes(n) })
	slices.SortFunc(reserved, t.byPlacement)
	var onReserved, elsewhere []*twinNode
	for _, n := range reserved {
		room := t.roomDespite(n, func(res *twinReservation) bool { return res.request == r || yields(res) })
		onReserved = append(onReserved, slices.Repeat([]*twinNode{n}, r.size.times(room))...)
	}
	x.avoided = slices.Concat(x.avoided, reserved)
	before := t.containers
	for n := t.best(x); n != nil && len(elsewhere) < r.unit(); n = t.best(x) {
		elsewhere, t.containers = append(elsewhere, n), append(t.containers, &twinContainer{request: r, node: n})
	}
	if t.containers = before; len(onReserved)+len(elsewhere) < r.unit() {
		return nil
	}
	if !eager {
		onReserved = onReserved[:r.unit()-len(elsewhere)]
	}
	return slices.Concat(onReserved, elsewhere)[:r.unit()]
}

// reservable returns how many members may wait on each node, or nil if that is too few.
// A gang waits for other apps' masters only if it must, and never for its own.
func (t *twin) reservable(x twinSite, yields func(*twinReservation) bool) map[*twinNode]int {
	r := x.request
	for _, stays := range []func(*twinNode) amounts{t.mastersOn, func(n *twinNode) amounts { return t.ownMastersOn(n, r) }} {
		most, slots := map[*twinNode]int{}, 0
		for _, n := range filter(t.nodes, func(n *twinNode) bool { return x.takes(n) && t.open(n) && t.allYield(n, yields) }) {
			most[n] = r.size.times(n.capacity.plus(stays(n), -1))
			slots += most[n]
		}
		if slots >= r.unit() {
			return most
		}
	}
	return nil
}

// soonest narrows the slots down to those that are free at the earliest time at which estimates say that enough are.
func (t *twin) soonest(r *twinRequest, most map[*twinNode]int) map[*twinNode]int {
	timed := filter(t.containers, func(c *twinContainer) bool {
		return c.partition == r.Partition && c.request.expected > 0 && c.ends() > t.now
	})
	slices.SortFunc(timed, byEnd)
	for _, last := range timed {
		free, slots := map[*twinNode]int{}, 0
		for n := range most {
			ended := t.running(func(c *twinContainer) bool {
				return c.node == n && c.ends() <= last.ends() && slices.Contains(timed, c)
			})
			free[n] = min(r.size.times(t.free(n).plus(ended, 1)), most[n])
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
