package place

import (
	"slices"

	"example.com/allot/scheduler/internal/fair"
	"example.com/allot/scheduler/internal/fit"
	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/scheduler/internal/release"
	"example.com/allot/scheduler/internal/resource"
)

// roomYielded returns where a container of a request could start, if the held room that yields were gone.
func (x *Placer) roomYielded(r *ledger.Request, yields *Yielding) choice {
	leaf := x.l.Owner(r).Queue
	if x.shares.Blocking(leaf, x.l.Shape(r).Total, fair.AfterNone) != nil {
		return choice{}
	}
	for w := range x.index.Next(r) {
		f := x.index.Filter(r, leaf.Partition, w)
		c := x.nodesYielded(f, w, yields)
		x.Watch(f)
		if c.action == nothing {
			continue
		}
		if x.leavesHeadroom(r, yields) {
			return c
		}
		break
	}
	return choice{}
}

// nodesYielded gives a single container free room if there is any.
func (x *Placer) nodesYielded(f *fit.Filter, w fit.Waiting, yields *Yielding) choice {
	if f.Request.Gang {
		return onAll(f, toStart, f.GangNodes(yields.Reservation, yields.reservedFirst))
	}
	found := f.Best()
	if found == nil {
		x.index.EachReserved(f.Partition, f.Shape.Size, func(n *ledger.Node) bool {
			if f.Takes(n) && f.Shape.Size.Fits(x.index.RoomIfYielded(n, f.Shape.Size, yields.Reservation)) {
				found = n
			}
			return found == nil
		})
	}
	return startOne(f, w, found)
}

// leavesHeadroom reports whether a request fits under every max, beside the held room that does not yield.
func (x *Placer) leavesHeadroom(r *ledger.Request, yields *Yielding) bool {
	size, precedence := x.l.Shape(r).Total, x.shares.PrecedenceOf(r)
	for q := x.shares.BlockingRequest(r); q != nil; q = x.shares.Blocking(q.Parent, size, precedence) {
		kept, allYield := x.keptUnder(q, yields, precedence)
		if yields.unanimous && !allYield || !size.Fits(x.shares.Bounds(q).Max.Minus(q.Used.Vector).Minus(kept)) {
			return false
		}
	}
	return true
}

// keptUnder returns the room held at or below a queue that does not yield, and whether every reservation there does.
func (x *Placer) keptUnder(q *ledger.PartitionQueue, yields *Yielding, precedence fair.Precedence) (kept resource.Vector, allYield bool) {
	l := x.l
	allYield = true
	for _, holder := range q.Partition.Holders {
		if !q.Contains(l.Owner(holder).Queue) {
			continue
		}
		sh := l.Shape(holder)
		if precedence == fair.AfterAll && l.HoldsHeadroom(holder) && !x.yieldsHeadroom(yields, holder) {
			kept.Add(sh.Total, 1)
		}
		for _, res := range l.Reservations(holder) {
			if !yields.Reservation(res) {
				kept.Add(sh.Size, 1)
				allYield = false
			}
		}
	}
	return kept, allYield
}

// startYielded gives up as little held room as it takes, newest first, and starts the choice. It reports whether there was one.
func (x *Placer) startYielded(c *choice, yields *Yielding) bool {
	if c.action == nothing {
		return false
	}
	l, r, slots := x.l, c.request, c.slots
	if !r.Gang {
		slots = []slot{c.slot}
	}
	sh := l.Shape(r)
	ownGang := func(res *ledger.Reservation) bool { return res.Request == r && r.Gang }
	members := map[*ledger.Node]int{}
	for _, at := range slots {
		n := at.node
		members[n]++
		for _, res := range slices.Backward(slices.Clone(n.Reservations)) {
			if !res.Ended && yields.Reservation(res) && sh.Size.Times(x.index.RoomIfYielded(n, sh.Size, ownGang)) < members[n] {
				release.Reservation(l, res)
			}
		}
	}
	for q := l.Owner(r).Queue; q != nil; q = q.Parent {
		x.YieldHeadroom(q, yields, func() bool { return !x.shares.HasHeadroom(q, sh.Total, x.shares.PrecedenceOf(r)) })
	}
	x.start(c)
	return true
}

// YieldHeadroom gives up room that is held at or below a queue, newest first, for as long as its max is in the way.
func (x *Placer) YieldHeadroom(q *ledger.PartitionQueue, yields *Yielding, inTheWay func() bool) {
	l := x.l
	if !inTheWay() {
		return
	}
	for _, holder := range slices.Backward(slices.Clone(q.Partition.Holders)) {
		if !q.Contains(l.Owner(holder).Queue) {
			continue
		}
		if x.yieldsHeadroom(yields, holder) && inTheWay() {
			l.ReleaseHeadroom(holder)
		}
		for _, res := range slices.Backward(slices.Clone(l.Reservations(holder))) {
			if !res.Ended && yields.Reservation(res) && inTheWay() {
				release.Reservation(l, res)
			}
		}
	}
}
