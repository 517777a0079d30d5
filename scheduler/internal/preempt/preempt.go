// Package preempt stops containers to make room for work that is owed it: that of a queue which has
// been starved for its timeout, and that of a partition whose nodes are lent out.
//
// starvation.go says who is owed room, plan.go finds room for one request, and victims.go chooses whom that costs least.
package preempt

import (
	"slices"

	"example.com/allot/scheduler/internal/fair"
	"example.com/allot/scheduler/internal/fit"
	"example.com/allot/scheduler/internal/forecast"
	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/scheduler/internal/limits"
	"example.com/allot/scheduler/internal/order"
	"example.com/allot/scheduler/internal/place"
	"example.com/allot/scheduler/internal/release"
	"example.com/allot/scheduler/internal/rows"
	"example.com/allot/scheduler/internal/timer"
	"example.com/allot/schemas"
)

// A search for victims looks at every node. Once it has looked at this many nodes and containers in a
// round, it goes on only after a pause, so that a queue that cannot be helped does not slow every round.
const (
	mostEffort = 200_000
	pause      = schemas.Second
)

// Preemption holds the clocks of starvation. They are not stored, so a restart errs towards stopping nothing.
type Preemption struct {
	l          *ledger.Ledger
	shares     *fair.Shares
	forecast   *forecast.Forecast
	index      *fit.Index
	order      *order.Order
	placer     *place.Placer
	partitions rows.Column[ledger.PartitionID, partition]
	// enabled says whether the configuration checked sets any timeout.
	enabled bool
	checked *schemas.Config
}

type partition struct {
	of      *ledger.Partition
	starved map[*ledger.PartitionQueue]starvedSince
	// nextLook is when preemption is next worth a look, even if nothing happens.
	nextLook, pausedUntil schemas.Time
	effort                int
}

// New returns the preemption of a ledger's work.
func New(l *ledger.Ledger, shares *fair.Shares, forecast *forecast.Forecast, index *fit.Index, order *order.Order, placer *place.Placer) *Preemption {
	return &Preemption{l: l, shares: shares, forecast: forecast, index: index, order: order, placer: placer}
}

func (x *Preemption) partition(of *ledger.Partition) *partition {
	p := x.partitions.At(of.ID)
	if p.of != of {
		*p = partition{of: of, nextLook: timer.Never}
	}
	return p
}

// NextDue returns when preemption is next worth a look, or timer.Never.
func (x *Preemption) NextDue() schemas.Time {
	due := timer.Never
	for _, p := range x.l.Partitions {
		due = min(due, x.partition(p).nextLook)
	}
	return due
}

// FireTimers reports whether a look is due. It is then worth placing, even if nothing else has happened.
func (x *Preemption) FireTimers() (fired bool) {
	for _, of := range x.l.Partitions {
		if p := x.partition(of); p.nextLook <= x.l.Now {
			p.nextLook, fired = timer.Never, true
		}
	}
	return fired
}

// EndRound gives the next round a fresh allowance of effort, unless this one has used it all and a pause is due.
func (x *Preemption) EndRound() {
	for _, of := range x.l.Partitions {
		if p := x.partition(of); !p.effortSpent() {
			p.effort = 0
		}
	}
}

func (p *partition) effortSpent() bool { return p.effort >= mostEffort }

// MakeRoom stops containers for the first request that may have their room, reserves that room, and reports
// whether there was one. Any request may take back lent nodes; one of a starved queue may also take from others.
func (x *Preemption) MakeRoom(of *ledger.Partition) bool {
	p, now := x.partition(of), x.l.Now
	due := x.watchStarvation(p)
	if !due && (of.LentNodes == 0 || of.Root.Containers.Pending == 0) {
		return false
	}
	if p.effortSpent() {
		p.effort, p.pausedUntil = 0, now.Add(pause)
	}
	if now < p.pausedUntil {
		p.nextLook = min(p.nextLook, p.pausedUntil)
		return false
	}

	if found := x.firstPlan(p); found != nil {
		found.carryOutAndRepeat()
		return true
	}
	if p.effortSpent() {
		p.nextLook = min(p.nextLook, now.Add(pause))
	}
	return false
}

// firstPlan returns the plan of the first request in the order that has one, or nil.
func (x *Preemption) firstPlan(p *partition) *plan {
	type attempt struct {
		leaf  *ledger.PartitionQueue
		shape *ledger.Shape
	}
	failed, plans := map[attempt]bool{}, map[*ledger.Request]*plan{}
	narrow := func(q *ledger.PartitionQueue, shapes order.ShapeSet) order.ShapeSet {
		if _, starved := p.starved[q]; len(q.Queue.Children) == 0 && !starved && p.of.LentNodes == 0 {
			return 0
		}
		return shapes
	}
	try := func(r *ledger.Request, overLimit bool) bool {
		owner := x.l.Owner(r)
		tried := attempt{owner.Queue, x.l.Shape(r)}
		if failed[tried] && !r.HoldsRoom || !x.mayClaim(r, overLimit) || p.effortSpent() {
			return false
		}
		plans[r] = x.planFor(r, p)
		// A request without conditions of its own speaks for its shape.
		if plans[r] == nil && !r.HasPlaces && r.NeverStarted == r.Waiting && len(owner.App.Tallies.Blamed) == 0 {
			failed[tried] = true
		}
		return plans[r] != nil
	}
	x.placer.CatchUp()
	return plans[x.order.Sweep(&order.Sweep{Under: p.of.Root, Narrow: narrow, Try: try})]
}

// mayClaim reports whether a request has a container, or a gang, that no room is being made for and that its user may have.
func (x *Preemption) mayClaim(r *ledger.Request, overLimit bool) bool {
	holding := x.l.Holding(r)
	return holding.Unclaimed() > 0 || holding.HeadroomAt != nil || !overLimit && len(holding.Reservations) < x.l.Permitted(r)
}

// carryOutAndRepeat goes on to the request's further containers, which cost little as the nodes are ranked already.
// It leaves off when another user may be first, and when each would take a further search for headroom.
func (x *plan) carryOutAndRepeat() {
	r, user := x.request, x.l.Owner(x.request).User
	verdict := x.shares.Verdict(user)
	for {
		x.carryOut()
		x.reset()
		switch {
		case x.crowded != nil && x.in.effortSpent(), x.placer.BudgetSpent():
			return
		case x.shares.Verdict(user) != verdict, !x.mayClaim(r, verdict == limits.OverFactor), x.owedTo(r, x.in) != x.owed:
			return
		}
		if !x.find() {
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
	free := x.forecast.FreeAfterStops(n)
	// The end of a gang's reservation takes others along, so the list can shrink by more than one.
	for at := len(n.Reservations) - 1; at >= 0 && !n.Reserved.Fits(free); at = min(at, len(n.Reservations)) - 1 {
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
