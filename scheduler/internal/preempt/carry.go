package preempt

import (
	"slices"

	"example.com/allot/scheduler/internal/gpus"
	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/scheduler/internal/limits"
	"example.com/allot/scheduler/internal/place"
	"example.com/allot/scheduler/internal/release"
)

// carryOutAndRepeat goes on to the request's further containers, for as long as it has the same right to them.
// It leaves off when another user may be first.
func (x *plan) carryOutAndRepeat() {
	r, user := x.request, x.l.Owner(x.request).User
	verdict := x.shares.Verdict(user)
	for {
		x.carryOut()
		x.followPlan(x.in)
		if x.shape.Within != "" {
			// Such a plan ranks one domain at a time, so it has nothing to leave to the next.
			return
		}
		overLimit := verdict == limits.OverFactor || !x.shares.WithinUserMax(x.leaf, user.Held(), x.shape.Total) || x.order.AheadAtUserMax(r) != nil
		goesOn := !x.placer.BudgetSpent() && x.shares.Verdict(user) == verdict && x.mayClaim(r, overLimit)
		if !goesOn || !slices.Contains(x.rightsOf(x.in, x.watched, x.shape.Total), x.right) {
			x.in.plans[x.kind()] = x
			return
		}
		if !x.find(r) {
			// A search that fails has used up the ranking of the nodes, so the plan is not kept.
			return
		}
	}
}

// carryOut stops a whole plan's victims, and reserves the room for its request.
func (x *plan) carryOut() {
	l, r := x.l, x.request
	x.releaseOwn()
	for _, c := range x.victims {
		l.Stop(c, ledger.StopPreempted)
	}
	for _, n := range x.slots {
		l.Reserve(r, n, true)
		x.displaceOn(n)
	}
	// Another reservation under the same max could otherwise be filled first, with the headroom that the victims left.
	for q := x.leaf; q != nil; q = q.Parent {
		x.placer.YieldHeadroom(q, &place.Yielding{Reservation: x.displaces}, func() bool { return x.overbooked(q) })
	}
}

// releaseOwn gives up the reservations whose place the plan takes.
func (x *plan) releaseOwn() {
	l, r, there := x.l, x.request, x.slots[0].Reservations
	switch own := slices.IndexFunc(there, func(res *ledger.Reservation) bool { return res.Request == r && !res.Claimed }); {
	case r.Gang:
		release.All(l, r)
	case own >= 0:
		l.Unreserve(there[own])
	case l.Holding(r).Unclaimed() > 0:
		release.One(l, r, nil)
	}
}

// displaceOn ends the reservations on a node that give way, newest first, until there will be room for the rest.
func (x *plan) displaceOn(n *ledger.Node) {
	free := n.Free().Plus(n.Stopping)
	allFit := func() bool { return n.Reserved.Fits(free) && gpus.HoldsReserved(x.l, n, gpus.IsStopping) }
	// The end of a gang's reservation takes others along, so the list can shrink by more than one.
	for at := len(n.Reservations) - 1; at >= 0 && !allFit(); at = min(at, len(n.Reservations)) - 1 {
		if res := n.Reservations[at]; x.displaces(res) {
			release.Reservation(x.l, res)
		}
	}
}

// overbooked reports whether the plan's reserved room lacks headroom in a queue, beside the other reservations and what goes on running.
func (x *plan) overbooked(q *ledger.PartitionQueue) bool {
	b, size := x.shares.Bounds(q), x.shape.Total
	others := q.Used.Plus(q.Reserved).Minus(q.Stopping).Minus(size)
	return b.Capped && !size.Fits(b.Max.Minus(others))
}
