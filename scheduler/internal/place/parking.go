package place

import (
	"example.com/allot/scheduler/internal/fair"
	"example.com/allot/scheduler/internal/fit"
	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/scheduler/internal/order"
	"example.com/allot/scheduler/internal/resource"
	"example.com/allot/scheduler/internal/rows"
	"example.com/allot/scheduler/internal/timer"
	"example.com/allot/scheduler/internal/waitlist"
	"example.com/allot/schemas"
)

// A request for which a search is in vain, while its shape cannot be ruled out, is parked: searches skip it, and it is
// listed for one thing that it lacks. It wakes when that is offered (offers.go), or when its filter may have changed.
// Parking only saves time. Waking every request at any moment would change no decision.
type parking struct {
	// These list requests at the spots of nodes, and underMax at those of queues.
	forRoom, forReserving, forBackfill, underMax requestLists
	// forOtherNodes lists the wary ones at the spots of all the nodes that they could use.
	forOtherNodes requestLists
	// forChanges lists them at the spots below, for what no offer shows.
	forChanges requestLists
	// wakes has when time alone changes where a request may go.
	wakes timer.Heap[ledger.RequestID]
	// asleep has the requests that may be parked or have such a timer. Most that change are neither.
	asleep rows.Set[ledger.RequestID]
	// wary has those that are listed for the changes to what they avoid.
	wary rows.Set[ledger.RequestID]
	// passedOver has the requests that are parked once the search that is walking past them has ended.
	passedOver []passedOver
}

type requestLists = waitlist.Lists[ledger.RequestID]

// anyGainIn is woken by all that could help in a partition.
func anyGainIn(p ledger.PartitionID) waitlist.Spot { return waitlist.Spot(p) }

// endsOf is woken by the end of any of a user's containers, or a source's.
func endsOf(u *ledger.User) waitlist.Spot { return ^fit.NodeSpot(0, u.Name) }

type passedOver struct {
	request *ledger.Request
	why     order.Hints
}

func (x *Placer) passOver(r *ledger.Request, why order.Hints) {
	x.passedOver = append(x.passedOver, passedOver{r, why})
}

// passOverUnlessRoomCouldYield is for a request that has found no room among the reservations which give way to it.
// Which of them do changes often, so it is parked only if it would have none even if they all did.
func (x *Placer) passOverUnlessRoomCouldYield(r *ledger.Request) {
	all := &Yielding{Reservation: func(*ledger.Reservation) bool { return true }}
	for w := range x.index.Next(r) {
		if c := x.nodesYielded(x.index.Filter(r, x.l.Owner(r).Queue.Partition, w), w, all); c.action != nothing {
			return
		}
	}
	x.passOver(r, order.ParkedForYielding)
}

// ParkForClaiming keeps some requests out of the searches for victims until a node changes that could take them.
// It must not be called during a search.
func (x *Placer) ParkForClaiming(requests []*ledger.Request) {
	for _, r := range requests {
		x.passOver(r, order.ParkedForClaiming)
	}
	x.parkPassedOver()
}

func (x *Placer) parkPassedOver() {
	for _, passed := range x.passedOver {
		r, hints := passed.request, x.order.Hints(passed.request)
		if hints&passed.why != 0 {
			continue
		}
		x.asleep.Add(r.ID)
		x.park(r, passed.why)
		x.order.SetHints(r, hints|passed.why)
	}
	x.passedOver = x.passedOver[:0]
}

// park lists a request for what it lacks, for the purpose of one hint.
func (x *Placer) park(r *ledger.Request, why order.Hints) {
	leaf := x.l.Owner(r).Queue
	p, blocked := leaf.Partition, x.shares.BlockingRequest(r) != nil
	switch {
	case why == order.ParkedForBorrowing:
		x.parkAtLenders(r)
	case why == order.ParkedForClaiming:
		x.index.EnlistForAnyNode(&x.forOtherNodes, r, p)
	case why == order.ParkedForYielding:
		// It is like backfill that takes no time.
		x.parkAtNodes(r, p, &x.forBackfill, fit.UnusedRoom, 0)
	case blocked && !r.HoldsRoom && x.parkUnderMax(r, leaf, why == order.ParkedForBackfill):
	case blocked || r.Gang && r.HoldsRoom:
		// It depends on its own reservations, or on when all the holders under a max could start.
		x.forChanges.Add(r.ID, anyGainIn(p.ID), waitlist.Need{})
	case why == order.ParkedForRoom:
		x.parkAtNodes(r, p, &x.forRoom, fit.FreeRoom, 0)
	case why == order.ParkedForReserving:
		x.parkAtNodes(r, p, &x.forReserving, fit.RoomToReserve, 0)
	default:
		x.parkAtNodes(r, p, &x.forBackfill, fit.UnusedRoom, int64(r.Expected()/schemas.Second))
	}
}

func (x *Placer) parkAtLenders(r *ledger.Request) {
	for _, p := range x.l.Partitions {
		if !p.Lends || !x.index.MayBorrow(r) {
			continue
		}
		there := x.l.QueueIn(x.l.Owner(r).App.Queue, p)
		switch {
		case !x.userMayBorrow(there, r):
			x.forChanges.Add(r.ID, endsOf(x.l.Owner(r).App.User), waitlist.Need{})
		case x.shares.Blocking(there, x.l.Shape(r).Total, fair.AfterAll) == nil:
			x.parkAtNodes(r, p, &x.forRoom, fit.FreeRoom, 0)
		default:
			x.parkUnderMax(r, there, false)
		}
	}
}

// parkUnderMax lists a request at the lowest queue whose max leaves it too little, and reports whether there is one.
func (x *Placer) parkUnderMax(r *ledger.Request, q *ledger.PartitionQueue, backfills bool) bool {
	total := x.l.Shape(r).Total
	for ; q != nil; q = q.Parent {
		if x.shares.Bounds(q).Capped && !total.Fits(x.headroom(q, backfills)) {
			x.underMax.Add(r.ID, queueSpot(q, backfills), waitlist.Need{Size: total})
			x.fullQueues[q] = struct{}{}
			return true
		}
	}
	return false
}

func queueSpot(q *ledger.PartitionQueue, backfills bool) waitlist.Spot {
	if backfills {
		return ^waitlist.Spot(q.ID)
	}
	return waitlist.Spot(q.ID)
}

// headroom returns what a queue's max leaves to a request that holds no room. One that backfills may also use what is reserved.
func (x *Placer) headroom(q *ledger.PartitionQueue, backfills bool) resource.Vector {
	room := x.shares.Bounds(q).Max.Minus(fair.Taken(q, fair.AfterAll))
	if backfills {
		room.Add(q.Reserved, 1)
	}
	return room
}

func (x *Placer) parkAtNodes(r *ledger.Request, p *ledger.Partition, lists *requestLists, kind fit.OfferKind, seconds int64) {
	// The spots of a container that has waited longer cover those of the others.
	uncovered, avoids := fit.OnNode, false
	for w := range x.index.Next(r) {
		f := x.index.Filter(r, p, w)
		x.Watch(f)
		avoids = avoids || f.Avoids()
		if f.Allowed < uncovered || kind == fit.RoomToReserve && f.Allowed < f.Widest {
			continue
		}
		uncovered = f.Allowed + 1
		f.Enlist(lists, kind, seconds)
		if f.Allowed == fit.InRack {
			// Its racks include those of its nodes, whatever room these have.
			for _, name := range x.l.Extras(r).Nodes {
				x.forChanges.Add(r.ID, fit.NodeSpot(p.ID, name), waitlist.Need{})
			}
		}
	}
	if avoids {
		x.makeWary(r)
	}
}

// makeWary lists a request that keeps off some nodes, for their record or for what its user or source runs there.
// Whether it goes on doing so depends on its user's other containers, and on the nodes that it could use instead.
func (x *Placer) makeWary(r *ledger.Request) {
	if x.wary.Has(r.ID) {
		return
	}
	x.wary.Add(r.ID)
	a := x.l.Owner(r).App
	x.forChanges.Add(r.ID, endsOf(a.User), waitlist.Need{})
	if a.Payer != a.User {
		x.forChanges.Add(r.ID, endsOf(a.Payer), waitlist.Need{})
	}
	for _, p := range x.l.Partitions {
		if x.index.Serves(p, r) {
			x.index.EnlistForAnyNode(&x.forOtherNodes, r, p)
		}
	}
}

// Watch has a filter's request tried again when time alone could change where it may go.
func (x *Placer) Watch(f *fit.Filter) {
	if at := f.ChangesAt(); at != timer.Never {
		x.asleep.Add(f.Request.ID)
		x.wakes.SetNoLaterThan(f.Request.ID, at, f.Request.Serial)
	}
}

// wake lets searches try a request again. They set its timer anew if it needs one.
func (x *Placer) wake(id ledger.RequestID) {
	if !x.asleep.Remove(id) {
		return
	}
	x.wakes.Clear(id)
	r := x.l.Request(id)
	hints := x.order.Hints(r)
	if hints&order.Parked == 0 {
		return
	}
	x.wary.Remove(id)
	for _, lists := range [...]*requestLists{&x.forRoom, &x.forReserving, &x.forBackfill, &x.underMax, &x.forOtherNodes, &x.forChanges} {
		lists.Remove(id)
	}
	x.order.SetHints(r, hints&^order.Parked)
}

func (x *Placer) wakeAll(ids []ledger.RequestID) {
	for _, id := range ids {
		x.wake(id)
	}
}
