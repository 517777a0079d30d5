package place

import (
	"math"
	"slices"

	"example.com/allot/scheduler/internal/fair"
	"example.com/allot/scheduler/internal/fit"
	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/scheduler/internal/order"
	"example.com/allot/scheduler/internal/release"
	"example.com/allot/scheduler/internal/usage"
)

// outranks reports whether the room that is held for one request gives way to another. It does to a higher priority in its
// leaf, to a queue below its min if its own is not, and to any queue with a weight if its own has none.
func (x *Placer) outranks(r, holder *ledger.Request) bool {
	leaf, theirs := x.l.Owner(r).Queue, x.l.Owner(holder).Queue
	if own, held := order.PriorityIn(leaf.Queue, r), order.PriorityIn(leaf.Queue, holder); leaf == theirs && own != held {
		return own > held
	}
	return !x.shares.NeedyRequest(holder) && (x.shares.NeedyRequest(r) || outweighs(leaf, theirs))
}

// outweighs reports whether a leaf's branch has a weight, and that of another has none.
func outweighs(leaf, other *ledger.PartitionQueue) bool {
	if !other.Queue.Yields {
		return false
	}
	own, theirs := order.Branches(leaf, other)
	return theirs != nil && theirs.Queue.Weight == 0 && (own == nil || own.Queue.Weight > 0)
}

// outranked returns the held room that gives way to a request. Room for which containers were stopped never does.
func (x *Placer) outranked(r *ledger.Request) *Yielding {
	return &Yielding{
		Reservation: func(res *ledger.Reservation) bool { return !res.Claimed && x.outranks(r, res.Request) },
		headroom:    func(holder *ledger.Request) bool { return x.outranks(r, holder) },
	}
}

// weakHolders says who could outrank some holders, so that a sweep can pass over all the rest.
type weakHolders struct {
	// toNeedy is set if some give way to a queue that is below its min, and there is such a queue.
	toNeedy bool
	// weightless has the leaves of those under a queue of weight 0, and lowest has the lowest priority of those in a leaf.
	weightless map[*ledger.PartitionQueue]struct{}
	lowest     map[*ledger.PartitionQueue]int32
	all        map[*ledger.Request]bool
}

func (x *Placer) weakAmong(p *ledger.Partition, holders []*ledger.Request) (weak weakHolders) {
	demand, _ := x.order.RootDemand(p)
	for _, holder := range holders {
		leaf := x.l.Owner(holder).Queue
		priority := order.PriorityIn(leaf.Queue, holder)
		low, belowMin := priority < x.order.TopPriority(leaf), demand.Notes&order.BelowMin != 0
		needless := (belowMin || leaf.Queue.Yields) && !x.shares.NeedyRequest(holder)
		if !low && !needless {
			continue
		}
		if weak.all == nil {
			weak.all, weak.weightless, weak.lowest = map[*ledger.Request]bool{}, map[*ledger.PartitionQueue]struct{}{}, map[*ledger.PartitionQueue]int32{}
		}
		weak.all[holder], weak.toNeedy = true, weak.toNeedy || needless && belowMin
		if needless && leaf.Queue.Yields {
			weak.weightless[leaf] = struct{}{}
		}
		if lowest, known := weak.lowest[leaf]; low && (!known || priority < lowest) {
			weak.lowest[leaf] = priority
		}
	}
	return weak
}

// outrankers returns a sweep that passes over most of the requests which outrank none of some holders.
func (x *Placer) outrankers(p *ledger.Partition, weak *weakHolders) *order.Sweep {
	// A sweep narrows a leaf's shapes just before it asks for the leaf's least priority.
	var leastPriority int32
	narrow := func(q *ledger.PartitionQueue, shapes order.ShapeSet) order.ShapeSet {
		shapes = shapes.Where(p, func(sh *ledger.Shape) bool { return x.shares.HasHeadroom(q, sh.Total, fair.AfterNone) })
		leastPriority = math.MinInt32
		if len(q.Queue.Children) > 0 || outweighsAny(q, weak.weightless) {
			return shapes
		}
		var needy order.ShapeSet
		if weak.toNeedy && x.shares.Guarantor(q) != nil {
			needy = shapes.Where(p, func(sh *ledger.Shape) bool { return x.shares.Needy(q, sh.Size) })
		}
		lowest, hasLow := weak.lowest[q]
		if !hasLow {
			return needy
		}
		if needy == 0 {
			leastPriority = lowest + 1
		}
		return shapes
	}
	return &order.Sweep{Under: p.Root, Narrow: narrow, LeastPriority: func(leaf *ledger.PartitionQueue) int32 {
		if len(leaf.Queue.Children) > 0 {
			return math.MinInt32
		}
		return leastPriority
	}}
}

func outweighsAny(leaf *ledger.PartitionQueue, others map[*ledger.PartitionQueue]struct{}) bool {
	for other := range others {
		if outweighs(leaf, other) {
			return true
		}
	}
	return false
}

// yieldToOutranking starts one container in room that is held for a request which it outranks.
func (x *Placer) yieldToOutranking(p *ledger.Partition) bool {
	if len(p.Holders) == 0 {
		return false
	}
	weak := x.weakAmong(p, p.Holders)
	if weak.all == nil {
		return false
	}
	isWeak := func(res *ledger.Reservation) bool { return !res.Claimed && weak.all[res.Request] }
	sweep := x.outrankers(p, &weak)
	sweep.Yields = true
	c := x.sweep(sweep, func(r *ledger.Request, overLimit bool) choice {
		if overLimit && !r.HoldsRoom || !slices.ContainsFunc(p.Holders, func(holder *ledger.Request) bool { return x.outranks(r, holder) }) {
			return choice{}
		}
		c := x.roomYielded(r, x.outranked(r))
		sh, holdingGang := x.l.Shape(r), r.Gang && r.HoldsRoom
		switch {
		case c.action != nothing:
		case sh.Bit != ledger.SharedBit && !holdingGang && !x.hasRoomIf(p, sh, isWeak):
			sweep.Hopeless |= order.SetOf(sh)
		default:
			x.passOverUnlessRoomCouldYield(r)
		}
		return c
	})
	x.parkPassedOver()
	return x.startYielded(&c, x.outranked(c.request))
}

// giveWayOnNodes comes before a start on reserved nodes, as backfill or in their unreserved rest. A request that outranks a holder may need that room.
func (x *Placer) giveWayOnNodes(c *choice) bool {
	if !c.request.Gang {
		return x.giveWayOn(c.node, c.request)
	}
	tried := map[*ledger.Node]bool{}
	for _, member := range c.slots {
		if len(member.node.Reservations) == 0 || tried[member.node] {
			continue
		}
		if x.giveWayOn(member.node, c.request) {
			return true
		}
		tried[member.node] = true
	}
	return false
}

func (x *Placer) giveWayOn(n *ledger.Node, starter *ledger.Request) bool {
	return slices.ContainsFunc(n.Reservations, func(res *ledger.Reservation) bool { return x.giveWay(res, starter) })
}

// giveWay comes before the holder of a reservation, or another starter, takes room on its node. It lets a request that outranks
// the holder start or, if that needs more room yet, reserve in the holder's place. It reports whether one did.
func (x *Placer) giveWay(res *ledger.Reservation, starter *ledger.Request) bool {
	holder, p := res.Request, x.l.Owner(res.Request).Queue.Partition
	weak := x.weakAmong(p, []*ledger.Request{holder})
	if res.Claimed || weak.all == nil {
		return false
	}
	c := x.sweep(x.outrankers(p, &weak), func(r *ledger.Request, overLimit bool) choice {
		if overLimit && !r.HoldsRoom || !x.outranks(r, holder) {
			return choice{}
		}
		if starter != holder && (r == starter || !x.order.Precedes(r, starter)) {
			return choice{}
		}
		if c := x.roomYielded(r, x.outranked(r)); c.action != nothing {
			return c
		}
		if !x.mayReserve(r, overLimit) || x.shares.BlockingRequest(r) != nil || !x.order.Precedes(r, holder) {
			return choice{}
		}
		return x.nodesInPlace(r, res.Node, x.outranked(r).Reservation)
	})
	return x.reserveInPlace(&c) || x.startYielded(&c, x.outranked(c.request))
}

// reserveGangBefore comes before a request reserves, and before the first start of a round. A gang needs nodes without reservations, so a stream of smaller
// ones could keep it from ever making its own. The first that has waited long takes the place of those that came after it.
func (x *Placer) reserveGangBefore(overtaker *ledger.Request) bool {
	p := x.l.Owner(overtaker).Queue.Partition
	if len(p.Holders) == 0 {
		return false
	}
	narrow := func(q *ledger.PartitionQueue, shapes order.ShapeSet) order.ShapeSet {
		return shapes.Where(p, func(sh *ledger.Shape) bool {
			return sh.Members > 1 && x.shares.HasHeadroom(q, sh.Total, fair.AfterNone)
		})
	}
	gang := x.order.Sweep(&order.Sweep{Under: p.Root, Gangs: true, Narrow: narrow, Try: func(r *ledger.Request, overLimit bool) bool {
		return x.mayReserve(r, overLimit) && x.shares.BlockingRequest(r) == nil && x.index.CouldFitIn(p, r)
	}})
	if gang == nil || gang == overtaker || x.l.Now < x.l.Arrival(gang).At.Add(usage.Patience) || !x.order.Precedes(gang, overtaker) {
		return false
	}
	c := x.nodesInPlace(gang, nil, func(res *ledger.Reservation) bool {
		later := x.l.Arrival(res.Request).Serial > x.l.Arrival(gang).Serial
		return !res.Claimed && later && !x.outranks(res.Request, gang) && x.order.Precedes(gang, res.Request)
	})
	return x.reserveInPlace(&c)
}

// nodesInPlace returns the choice of nodes to reserve if some reservations were gone: any for a gang, and otherwise the one given.
func (x *Placer) nodesInPlace(r *ledger.Request, n *ledger.Node, yields fit.Yields) choice {
	for w := range x.index.Next(r) {
		f := x.index.Filter(r, x.l.Owner(r).Queue.Partition, w)
		switch size := f.Shape.Size; {
		case f.Allowed < f.Widest:
		case r.Gang:
			return onAll(f, toReserve, x.nodesToReserve(f, yields))
		case allYield(n, yields) && f.Takes(n) && size.Fits(n.Capacity) && !x.mastersBlock(n, size) && x.freeInTime(r, 1, n, n.ClosesAt):
			return onAll(f, toReserve, []*ledger.Node{n})
		}
	}
	return choice{}
}

// allYield reports whether a node would have no reservation once some had yielded. If yields is nil, none does.
func allYield(n *ledger.Node, yields fit.Yields) bool {
	return !slices.ContainsFunc(n.Reservations, func(res *ledger.Reservation) bool { return yields == nil || !yields(res) })
}

// reserveInPlace ends the reservations on the nodes of a choice to reserve, and makes its own. It reports whether that was the choice.
func (x *Placer) reserveInPlace(c *choice) bool {
	if c.action != toReserve {
		return false
	}
	for _, at := range c.slots {
		for len(at.node.Reservations) > 0 {
			release.Reservation(x.l, at.node.Reservations[len(at.node.Reservations)-1])
		}
	}
	x.reserve(c)
	return true
}
