package place

import (
	"slices"

	"example.com/allot/scheduler/internal/fit"
	"example.com/allot/scheduler/internal/gpus"
	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/scheduler/internal/order"
	"example.com/allot/scheduler/internal/release"
	"example.com/allot/scheduler/internal/rows"
	"example.com/allot/scheduler/internal/timer"
	"example.com/allot/schemas"
)

// reservations follows the nodes that have any, so that a search need not visit them.
type reservations struct {
	// reserved has those nodes, and whether each is in changed, to be looked at again.
	reserved map[ledger.NodeID]bool
	changed  []ledger.NodeID
	// fillable has, for a request that is no gang, the nodes on which its reserved room is free, in order.
	fillable map[ledger.RequestID][]ledger.NodeID
	// withMasters has the reserved nodes that run a master.
	withMasters map[ledger.NodeID]struct{}
	// mustReview is set when some reservations may have become vain.
	mustReview bool
	// lapsesAt is no later than when it next becomes too late for a holder on some node that closes.
	lapsesAt schemas.Time
	// started has the partitions in which this round has come to start a container that held no room.
	started rows.Set[ledger.PartitionID]
	// compared counts in this round, towards roundCompared.
	compared int
	stalls
}

func newReservations() reservations {
	return reservations{
		lapsesAt: timer.Never,
		reserved: map[ledger.NodeID]bool{}, fillable: map[ledger.RequestID][]ledger.NodeID{}, withMasters: map[ledger.NodeID]struct{}{},
		stalls: stalls{stalled: map[ledger.PartitionID][]ledger.NodeID{}, weighed: map[weighing]bool{}},
	}
}

func (x *Placer) reservationChanged(change ledger.Change) {
	r := x.l.Request(ledger.RequestID(change.ID))
	// A claim beside another reservation puts off that one's start, which may let more backfill.
	if change.Kind == ledger.Unreserved || x.l.Holding(r).Claims > 0 {
		x.roomGained(change.Node)
	}
	// If the request still has a reservation there, the node's next review lists it again.
	x.setFillable(r, change.Node, false)
	if _, known := x.reserved[change.Node]; !known {
		x.reserved[change.Node] = false
	}
	x.roomChanged(change.Node)
}

// roomChanged follows any change to what a node has free.
func (x *Placer) roomChanged(id ledger.NodeID) {
	if len(x.reserved) == 0 {
		return
	}
	if listed, reserved := x.reserved[id]; reserved && !listed {
		x.reserved[id] = true
		x.changed = append(x.changed, id)
	}
}

func (x *Placer) settleReservedNodes() {
	for _, id := range x.changed {
		n := x.l.Node(id)
		x.reserved[id] = false
		x.watchStall(n)
		delete(x.withMasters, id)
		switch {
		case len(n.Reservations) == 0:
			delete(x.reserved, id)
		case !n.Masters.IsZero():
			x.withMasters[id] = struct{}{}
		}
		for _, res := range n.Reservations {
			if r := res.Request; !r.Gang {
				size := x.l.Shape(r).Size
				x.setFillable(r, id, n.Open() && size.Fits(gpus.Free(x.l, n, size)))
			}
		}
	}
	x.changed = x.changed[:0]
}

func (x *Placer) setFillable(r *ledger.Request, node ledger.NodeID, fillable bool) {
	nodes, hints := x.fillable[r.ID], x.order.Hints(r)
	switch at, listed := slices.BinarySearch(nodes, node); {
	case fillable == listed:
	case fillable:
		x.fillable[r.ID] = slices.Insert(nodes, at, node)
		x.order.SetHints(r, hints|order.Fillable)
	case len(nodes) > 1:
		x.fillable[r.ID] = slices.Delete(nodes, at, at+1)
	default:
		delete(x.fillable, r.ID)
		x.order.SetHints(r, hints&^order.Fillable)
	}
}

// fill uses a reservation whose room is free, or ends it if none of the waiting containers may go there.
func (x *Placer) fill(r *ledger.Request) choice {
	n := x.l.Node(x.fillable[r.ID][0])
	c := choice{action: toUnreserve, request: r}
	for w := range x.index.Next(r) {
		if f := x.index.Filter(r, x.l.Owner(r).Queue.Partition, w); f.Takes(n) {
			c = startOne(f, w, n)
			break
		}
	}
	// Of several on the node, it is the newest.
	for _, res := range n.Reservations {
		if res.Request == r {
			c.reservation = res
		}
	}
	return c
}

// ReviewReservations comes before each round's placement. It gives up the room that a change of the nodes or the configuration has made it vain to hold.
func (x *Placer) ReviewReservations() {
	x.started.Drain(func(ledger.PartitionID) bool { return true })
	clear(x.weighed)
	x.compared = 0
	x.CatchUp()
	if !x.mustReview {
		return
	}
	x.mustReview, x.lapsesAt = false, timer.Never
	for _, p := range x.l.Partitions {
		for _, r := range slices.Clone(p.Holders) {
			x.reviewHolder(r, p)
		}
	}
}

// watchPermits has the reservations reviewed if a master holds room and has lost its permits, as it does when a lease ends.
func (x *Placer) watchPermits(r *ledger.Request) {
	if r.HoldsRoom && x.l.OwnBlocks(r)&ledger.LacksPermit != 0 {
		x.mustReview = true
	}
}

func (x *Placer) reviewHolder(r *ledger.Request, p *ledger.Partition) {
	l, leaf := x.l, x.l.Owner(r).Queue
	vain := l.Blocks(r)&(ledger.Paused|ledger.LacksPermit) != 0 || !x.shares.WithinMaxes(leaf, l.Shape(r).Total)
	if at := l.Holding(r).HeadroomAt; at != nil && (vain || !x.shares.Bounds(at).Capped || !x.index.CouldFitIn(p, r)) {
		l.ReleaseHeadroom(r)
	}
	for _, res := range slices.Clone(l.Reservations(r)) {
		if res.Ended {
			continue
		}
		if vain || !x.couldFill(res, p) || !x.sameDomain(r, res.Node, l.Reservations(r)[0].Node) {
			release.Reservation(l, res)
		}
	}
	for _, res := range x.lateReservations(r) {
		release.Reservation(l, res)
	}
	x.watchLapse(r)
	for !r.Gang && l.Holding(r).Unclaimed() > x.order.MostReservations(p) {
		release.One(l, r, nil)
	}
	release.Surplus(l, r)
	// How many reservations it may have depends on the number of nodes, so its place in the order is worked out again.
	x.order.SetHints(r, x.order.Hints(r))
}

// couldFill lets a claim wait for its own app's master, since a plan to preempt counts only on one that is stopping.
func (x *Placer) couldFill(res *ledger.Reservation, p *ledger.Partition) bool {
	r, n := res.Request, res.Node
	f := x.index.Filter(r, p, fit.Waiting{})
	f.Allowed = f.Widest
	f.IgnoreStreaks()
	largeEnough := f.Shape.Size.Fits(n.Capacity) && (!r.Gang || n.Reserved.Fits(n.Capacity) && gpus.HoldsReserved(x.l, n, gpus.Everything))
	return n.Partition == p && n.Open() && largeEnough && f.Takes(n) && (res.Claimed || !x.ownMastersBlock(r, n))
}
