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
	"example.com/allot/scheduler/internal/rows"
	"example.com/allot/schemas"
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

	partitions rows.Column[ledger.PartitionID, partition]
	// toTidy is how many requests the next search of a partition may try, although a summary rules them out.
	toTidy          rows.Column[ledger.PartitionID, int]
	backfillWindows rows.Column[ledger.PartitionID, *windows]
	parking
	offers
	reservations
	overruns
	// seeker is reused, since there is a search for each container.
	seeker seeker
}

// partition has the shapes for which a search is in vain until one of its nodes changes.
type partition struct {
	noRoom, noReserve order.ShapeSet
}

// New returns the placer of a ledger's work.
func New(l *ledger.Ledger, shares *fair.Shares, forecast *forecast.Forecast, index *fit.Index, order *order.Order, admission *admit.Admission) *Placer {
	return &Placer{
		l: l, shares: shares, forecast: forecast, index: index, order: order, admission: admission,
		offers:       offers{fullQueues: map[*ledger.PartitionQueue]struct{}{}},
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
			if change.Traits&ledger.HasMaxRun != 0 {
				x.watchLapse(l.Request(ledger.RequestID(change.ID)))
			}
			if change.Traits&ledger.IsMaster != 0 {
				x.watchPermits(l.Request(ledger.RequestID(change.ID)))
			}
		case ledger.ContainerStarted:
			x.watchOverrun(change)
			x.roomChanged(change.Node)
		case ledger.ContainerEnded:
			x.watchOverrun(change)
			x.roomChanged(change.Node)
			x.containerEnded(change)
		case ledger.Reserved:
			x.reservationChanged(change)
		case ledger.Unreserved:
			x.reservationChanged(change)
			x.headroomGained(change.Owner)
		case ledger.HeadroomReleased:
			x.wakeAll(x.forChanges.All(anyGainIn(l.PartitionApp(change.Owner).Queue.Partition.ID)))
			x.headroomGained(change.Owner)
		case ledger.NodeChanged:
			x.nodeChanged(l.Node(change.Node))
			x.roomChanged(change.Node)
		case ledger.ShapeNumbered:
			x.forgetBit(l.ShapeByID(ledger.ShapeID(change.ID)))
		}
		x.mustReview = x.mustReview || change.Kind.ChangesWhatCouldFit()
	}
	x.settleReservedNodes()
	x.makeOffers()
}

func (x *Placer) forgetBit(sh *ledger.Shape) {
	p, bit := x.partitions.At(sh.Partition.ID), order.SetOf(sh)
	*p = partition{p.noRoom &^ bit, p.noReserve &^ bit}
	x.backfillWindows.Clear(sh.Partition.ID)
}

// NextDue returns when time alone may next let something start, or timer.Never.
func (x *Placer) NextDue() schemas.Time {
	x.CatchUp()
	return min(x.wakes.Next(0), x.estimates.Next(0), x.lapsesAt)
}

// FireTimers reports whether any timer was due. It is then worth placing, even if nothing else has happened.
func (x *Placer) FireTimers() (fired bool) {
	fired = x.NextDue() <= x.l.Now
	x.mustReview = x.mustReview || x.lapsesAt <= x.l.Now
	for id := range x.estimates.Due(0, x.l.Now) {
		x.overrunning[id] = struct{}{}
	}
	for id := range x.wakes.Due(0, x.l.Now) {
		x.wake(id)
	}
	return fired
}
