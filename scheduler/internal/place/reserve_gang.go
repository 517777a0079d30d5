package place

import (
	"cmp"
	"slices"

	"example.com/allot/scheduler/internal/fit"
	"example.com/allot/scheduler/internal/gpus"
	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/scheduler/internal/resource"
	"example.com/allot/schemas"
)

// gangReservation is a search for a node for each member of a gang to wait on.
type gangReservation struct {
	*Placer
	filter *fit.Filter
	count  int
	// most says how many members a node could take, once all had ended that is not to stay.
	most  func(*ledger.Node) int
	slots []*ledger.Node
	taken map[*ledger.Node]int
}

// newGangReservation has the filter take only nodes that have no reservation but those that yield.
func (x *Placer) newGangReservation(f *fit.Filter, yields fit.Yields, stays staying) *gangReservation {
	g := &gangReservation{Placer: x, filter: f, count: f.Shape.Members, taken: map[*ledger.Node]int{}}
	g.most = func(n *ledger.Node) int { return f.Slots(n, n.Capacity.Minus(stays(n))) }
	f.Only = func(n *ledger.Node) bool { return n.Open() && g.most(n) > 0 && allYield(n, yields) }
	return g
}

// gangNodesBeside returns a node for each member, or nil.
func (x *Placer) gangNodesBeside(f *fit.Filter, yields fit.Yields, stays staying) []*ledger.Node {
	g := x.newGangReservation(f, yields, stays)
	if f.Shape.Within != "" {
		best := g.likeliestDomain()
		if best.domain == "" {
			return nil
		}
		f.Confine(best.domain)
		defer f.Confine("")
	}

	possible := 0
	f.EachLargeEnough(func(n *ledger.Node) bool {
		possible += g.most(n)
		return possible < g.count
	})
	if possible < g.count {
		return nil
	}
	if yields != nil {
		g.takeLikeliest()
	} else if !g.takeSoonest() {
		g.takeNearest()
	}
	return g.slots
}

// takeUpTo takes slots on a node until it has so many there, as far as the node allows.
func (g *gangReservation) takeUpTo(n *ledger.Node, wanted int) {
	for wanted = min(wanted, g.most(n)); g.taken[n] < wanted; g.taken[n]++ {
		g.slots = append(g.slots, n)
	}
}

// takeSoonest takes slots that are all free by the earliest time at which enough are, and reports whether estimates say
// when that is. Of those it keeps the ones that come last, which delays nothing and leaves most room to others meanwhile.
func (g *gangReservation) takeSoonest() bool {
	l, f, size := g.l, g.filter, g.filter.Shape.Size
	if !g.forecast.HasEndings(f.Partition) {
		return false
	}
	f.EachWithRoom(func(n *ledger.Node) bool {
		g.takeUpTo(n, min(size.Times(gpus.Free(l, n, size)), g.count))
		return len(g.slots) < g.count
	})

	var latest schemas.Time
	freed := map[*ledger.Node]resource.Vector{}
	for c, end := range g.forecast.Endings(f.Partition) {
		if len(g.slots) >= g.count && end > latest {
			break
		}
		if n := l.Node(c.Node); end > l.Now && n.Partition == f.Partition && f.Takes(n) {
			latest, freed[n] = end, freed[n].Plus(l.Shape(l.RequestOf(c)).Size)
			g.takeUpTo(n, min(size.Times(g.freeBy(n, size, end, freed[n])), g.count))
		}
	}

	if len(g.slots) < g.count {
		g.slots = nil
		clear(g.taken)
		return false
	}
	g.slots = g.slots[len(g.slots)-g.count:]
	return true
}

// takeNearest takes what is free, or else one slot, on each of the nodes nearest to fitting. If they run out, it takes more on those.
func (g *gangReservation) takeNearest() {
	take := func(n *ledger.Node, more int) { g.takeUpTo(n, g.taken[n]+min(more, g.count-len(g.slots))) }
	var nearest []*ledger.Node
	size := g.filter.Shape.Size
	g.filter.EachNearest(func(n *ledger.Node) bool {
		nearest = append(nearest, n)
		take(n, max(size.Times(gpus.Free(g.l, n, size)), 1))
		return len(g.slots) < g.count
	})
	for len(g.slots) < g.count {
		nearest = slices.DeleteFunc(nearest, func(n *ledger.Node) bool { return g.taken[n] == g.most(n) })
		for _, n := range nearest {
			take(n, 1)
		}
	}
}

// takeLikeliest takes the slots that will likely be free first. It looks at every node, since the index counts reserved ones as taken.
func (g *gangReservation) takeLikeliest() {
	type likely struct {
		node *ledger.Node
		wait schemas.Duration
	}
	var slots []likely
	g.filter.EachLargeEnough(func(n *ledger.Node) bool {
		for _, wait := range g.forecast.AppendLikelyWaits(nil, n, g.filter.Shape.Size, min(g.most(n), g.count)) {
			slots = append(slots, likely{n, wait})
		}
		return true
	})
	slices.SortFunc(slots, func(a, b likely) int { return cmp.Or(cmp.Compare(a.wait, b.wait), cmp.Compare(a.node.ID, b.node.ID)) })
	for _, at := range slots[:g.count] {
		g.slots = append(g.slots, at.node)
	}
}
