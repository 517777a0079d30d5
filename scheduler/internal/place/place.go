// Package place starts containers. It takes the first request in the order for which something can be done,
// and starts it, reserves room for it, or lets it use room that is reserved for another. Then it asks again.
//
// Reservations, backfill and lending are one algorithm with that loop, so they share its room.
package place

import (
	"example.com/allot/scheduler/internal/admit"
	"example.com/allot/scheduler/internal/fair"
	"example.com/allot/scheduler/internal/fit"
	"example.com/allot/scheduler/internal/forecast"
	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/scheduler/internal/order"
	"example.com/allot/scheduler/internal/release"
	"example.com/allot/scheduler/internal/rows"
	"example.com/allot/schemas"
)

// A round stops placing at any of these budgets, so that its output and its time stay small,
// and other tenants' events get their turn.
const (
	// RoundDecisions is the budget of decisions.
	RoundDecisions = 20_000
	roundBytes     = 4 << 20
	roundPlaces    = 100_000
)

// Placer holds the timers of backfilled containers, and what spares the loop from searching in vain.
type Placer struct {
	l         *ledger.Ledger
	shares    *fair.Shares
	forecast  *forecast.Forecast
	index     *fit.Index
	order     *order.Order
	admission *admit.Admission
	cursor    ledger.Cursor

	partitions      rows.Column[ledger.PartitionID, partition]
	backfillWindows rows.Column[ledger.PartitionID, *windows]
	parking
	reservations
	overruns
	// seeker is reused, since there is a search for each container.
	seeker seeker
}

// partition has the shapes for which a search is in vain until one of its nodes changes.
type partition struct {
	noRoom, noReserve, noBackfill order.ShapeSet
}

// New returns the placer of a ledger's work.
func New(l *ledger.Ledger, shares *fair.Shares, forecast *forecast.Forecast, index *fit.Index, order *order.Order, admission *admit.Admission) *Placer {
	return &Placer{
		l: l, shares: shares, forecast: forecast, index: index, order: order, admission: admission,
		reservations: newReservations(), overruns: overruns{overrunning: map[ledger.ContainerID]struct{}{}},
	}
}

// CatchUp follows the ledger's changes.
func (x *Placer) CatchUp() {
	l := x.l
	for _, change := range l.Since(&x.cursor) {
		switch change.Kind {
		case ledger.RequestChanged:
			x.wake(ledger.RequestID(change.ID))
		case ledger.ContainerStarted:
			x.watchOverrun(change)
			x.roomChanged(change.Node)
		case ledger.ContainerEnded:
			x.watchOverrun(change)
			x.roomChanged(change.Node)
			x.roomGained(change.Node)
		case ledger.Reserved, ledger.Unreserved:
			x.reservationChanged(change)
		case ledger.HeadroomReleased:
			// Requests that may backfill are parked there, for want of headroom too.
			x.wakeAll(anywhereIn(l.PartitionApp(change.Owner).Queue.Partition.ID))
		case ledger.NodeChanged:
			x.nodeChanged(l.Node(change.Node))
			x.roomChanged(change.Node)
		case ledger.ShapeNumbered:
			x.forgetBit(l.ShapeByID(ledger.ShapeID(change.ID)))
		}
		x.mustReview = x.mustReview || change.Kind.ChangesWhatCouldFit()
	}
	x.settleReservedNodes()
}

func (x *Placer) forgetBit(sh *ledger.Shape) {
	p, bit := x.partitions.At(sh.Partition.ID), order.SetOf(sh)
	*p = partition{p.noRoom &^ bit, p.noReserve &^ bit, p.noBackfill &^ bit}
	x.backfillWindows.Clear(sh.Partition.ID)
}

// NextDue returns when time alone may next let something start, or timer.Never.
func (x *Placer) NextDue() schemas.Time {
	x.CatchUp()
	return min(x.wakes.Next(0), x.estimates.Next(0))
}

// FireTimers reports whether any timer was due. It is then worth placing, even if nothing else has happened.
func (x *Placer) FireTimers() (fired bool) {
	fired = x.NextDue() <= x.l.Now
	for id := range x.estimates.Due(0, x.l.Now) {
		x.overrunning[id] = struct{}{}
	}
	for id := range x.wakes.Due(0, x.l.Now) {
		x.wake(id)
	}
	return fired
}

// BudgetSpent reports whether the round must stop placing.
func (x *Placer) BudgetSpent() bool {
	cost := x.l.Cost()
	return cost.Decisions >= RoundDecisions || cost.Bytes >= roundBytes || cost.Places >= roundPlaces
}

// Run places until nothing can start or the round's budget is spent. Where nothing else can be done in a
// partition it calls lastResort, which reports whether it has changed anything.
func (x *Placer) Run(lastResort func(*ledger.Partition) bool) {
	for again := true; again && !x.BudgetSpent(); {
		again = x.placeEverywhere(lastResort)
		for _, p := range x.l.Partitions {
			for p.Lends && !x.BudgetSpent() && x.lend(p) {
				// A borrower that has ceased to wait may have been holding others back.
				again = true
			}
		}
		// Users who have ceased to wait leave a larger master limit to the rest.
		for _, p := range x.l.Partitions {
			again = x.permitMasters(p) || again
		}
		// What is stopping counts as room in a plan to preempt.
		again = again || x.stopOverruns()
	}
}

// placeEverywhere gives each partition a turn, and reports whether they need another.
func (x *Placer) placeEverywhere(lastResort func(*ledger.Partition) bool) (again bool) {
	for _, p := range x.l.Partitions {
		if !p.Declared {
			// Only requests have named it, so it has never had a node.
			continue
		}
		before := x.l.Seq
		permitted := x.permitMasters(p)
		for !x.BudgetSpent() {
			if !x.step(p) && !lastResort(p) {
				break
			}
		}
		// A master's permit or start can free what its app asks of a partition that has had its turn.
		again = again || p.Name != "" && (permitted || x.l.Seq > before)
	}
	return again
}

func (x *Placer) permitMasters(p *ledger.Partition) bool {
	return !x.BudgetSpent() && x.admission.PermitMasters(p)
}

// step does one thing for the first request for which something can be done, and reports whether there was one.
func (x *Placer) step(p *ledger.Partition) bool {
	c := x.first(p, true)
	// A request reserves only when one after it is about to take room.
	if c.action == toReserve && x.first(p, false).action == nothing {
		c = choice{}
	}
	switch c.action {
	case nothing:
		return x.yieldToNeedy(p) || x.yieldToMasters(p) || x.yieldInStall(p)
	case toReserve:
		if x.l.HoldsHeadroom(c.request) || !x.holdHeadroomBefore(c.request) {
			x.reserve(&c)
		}
	case toUnreserve:
		release.Reservation(x.l, c.reservation)
	case toStart:
		if c.reservation != nil && x.yieldsToNeedy(c.reservation) && x.yieldToNeedy(p) {
			break
		}
		if c.request.HoldsRoom || !x.holdHeadroomBefore(c.request) {
			x.start(&c)
		}
	}
	return true
}

// start places a whole gang, or else one container. That takes the place of one of its request's reservations, wherever that was.
func (x *Placer) start(c *choice) {
	l, r := x.l, c.request
	if r.Gang {
		release.All(l, r)
		for index, member := range c.slots {
			x.startOn(c, int32(index), member)
		}
		return
	}
	if r.HoldsRoom {
		release.One(l, r, c.node)
	}
	x.startOn(c, c.index, c.slot)
}

func (x *Placer) startOn(c *choice, index int32, at slot) {
	// A container that needs no reserved room is never stopped for overrunning.
	backfills := c.backfills && !x.l.Shape(c.request).Size.Fits(at.node.Free().Minus(at.node.Reserved))
	x.l.Start(c.request, index, ledger.Slot{Node: at.node, Locality: at.distance.Word(), Backfills: backfills})
}
