package place

import (
	"example.com/allot/scheduler/internal/fair"
	"example.com/allot/scheduler/internal/fit"
	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/scheduler/internal/order"
)

// seeker is the search that the loop makes for each container.
type seeker struct {
	*Placer
	partition *ledger.Partition
	inVain    *partition
	// reserving also stops at a request that could reserve a node.
	reserving bool
	found     choices
}

// first returns the choice for the first request in a partition that can start, or if reserving that can reserve a node.
func (x *Placer) first(p *ledger.Partition, reserving bool) choice {
	x.CatchUp()
	s := &x.seeker
	s.Placer, s.partition, s.inVain, s.reserving, s.found = x, p, x.partitions.At(p.ID), reserving, s.found[:0]
	r := x.order.First(p, s)
	x.parkPassedOver()
	return s.found.of(r)
}

// Admits is false only if nothing that a demand summarizes can be chosen.
func (s *seeker) Admits(d *order.Demand, scope order.Scope) bool {
	return s.admits(d, scope, s.reserving)
}

func (s *seeker) admits(d *order.Demand, scope order.Scope, reserving bool) bool {
	switch {
	case scope.OverLimit && d.Holding == 0 && d.Notes&(order.MayFill|order.HoldsHeadroom|order.TimedHolder) == 0:
		return false
	case d.Notes&order.MayFill != 0 || reserving && d.Notes&order.HoldsHeadroom != 0:
		return true
	}

	startable := (d.Plain&scope.Open | d.Holding&scope.OpenToHolders) &^ s.inVain.noRoom
	var reservable order.ShapeSet
	if reserving {
		reservable = d.Reserving & scope.Open &^ s.inVain.noReserve
	}
	switch either := startable | reservable; {
	case either&^order.Shared != 0:
		return true
	case d.Timed != 0 && s.anyMayBackfill(d):
		return true
	case either == 0:
		return false
	}

	// Only shapes that share a bit are left, and they are judged by the least of their sizes.
	least, precedence := d.Floor.Size(), fair.AfterAll
	if d.Holding&order.Shared != 0 {
		precedence = fair.AfterNone
	}
	if s.shares.Blocking(scope.Queue, least, precedence) != nil {
		return false
	}
	return reservable != 0 && s.index.MayReserve(s.partition, least) || startable != 0 && s.index.MayHaveRoom(s.partition, least)
}

// Try reports whether something can be done for a request.
func (s *seeker) Try(r *ledger.Request, overLimit bool) bool {
	if overLimit && !r.HoldsRoom {
		return false
	}
	// A gang backfills first, which leaves unreserved nodes to work that could not.
	backfillsFirst := r.Gang && !r.HoldsRoom
	if backfillsFirst && s.found.add(s.findBackfill(r)) {
		return true
	}
	underMax := s.shares.BlockingRequest(r) == nil
	if underMax && s.found.add(s.findRoom(r)) {
		return true
	}
	if !backfillsFirst && s.found.add(s.findBackfill(r)) {
		return true
	}
	if !underMax || !s.reserving || !s.mayReserve(r, overLimit) {
		return false
	}
	// A request reserves only to keep others from overtaking it. If nothing can start, nothing will, so no node is sought.
	demand, scope := s.order.RootDemand(s.partition)
	s.reserving = s.admits(demand, scope, false)
	return s.reserving && s.found.add(s.findReservable(r))
}

// findRoom returns the choice of room that is reserved for a request, or else of free room in
// its own partition. It makes sure that a failure is not repeated for nothing.
func (s *seeker) findRoom(r *ledger.Request) choice {
	hints, sh := s.order.Hints(r), s.l.Shape(r)
	if hints&order.Fillable != 0 {
		return s.fill(r)
	}
	// The room that others of its shape lack may be in such a gang's own reservations.
	holdingGang := r.Gang && r.HoldsRoom
	if hints&order.ParkedForRoom != 0 || s.inVain.noRoom&order.SetOf(sh) != 0 && !holdingGang {
		return choice{}
	}
	c := s.roomIn(s.partition, r)
	switch {
	case c.action != nothing:
	case sh.Bit != ledger.SharedBit && !holdingGang && !s.index.HasRoom(s.partition, sh):
		s.inVain.noRoom |= order.SetOf(sh)
	default:
		s.passOver(r, order.ParkedForRoom)
	}
	return c
}

// roomIn returns the choice of free room in a partition, for the request's first container that has some.
func (x *Placer) roomIn(p *ledger.Partition, r *ledger.Request) choice {
	for w := range x.index.Next(r) {
		f := x.index.Filter(r, p, w)
		if c := x.freeRoom(f, w); c.action != nothing {
			return c
		}
		x.Watch(f)
	}
	return choice{}
}

func (x *Placer) freeRoom(f *fit.Filter, w fit.Waiting) choice {
	if !f.Request.Gang {
		return startOne(f, w, f.Best())
	}
	c := onAll(f, toStart, f.GangNodes(nil, true))
	if own := x.l.Reservations(f.Request); len(own) > 0 {
		c.reservation = own[0]
	}
	return c
}

// lend starts one container of the default partition on a node of a lender, and reports
// whether there was one. Only a max that its queue has in the lender binds it there.
func (x *Placer) lend(lender *ledger.Partition) bool {
	l, home := x.l, x.l.Partitions[0]
	borrow := &order.Sweep{Under: home.Root, Lender: lender}
	borrow.Narrow = func(q *ledger.PartitionQueue, shapes order.ShapeSet) order.ShapeSet {
		there := l.QueueIn(q.Queue, lender)
		return shapes.Where(home, func(sh *ledger.Shape) bool { return !sh.Master && x.shares.HasHeadroom(there, sh.Total, fair.AfterAll) })
	}
	c := x.sweep(borrow, func(r *ledger.Request, _ bool) choice {
		sh, there := l.Shape(r), l.QueueIn(l.Owner(r).App.Queue, lender)
		if !x.index.MayBorrow(r) || x.shares.Blocking(there, sh.Total, fair.AfterAll) != nil {
			return choice{}
		}
		c := x.roomIn(lender, r)
		if c.action == nothing && sh.Bit != ledger.SharedBit && !x.index.HasRoom(lender, sh) {
			borrow.Hopeless |= order.SetOf(sh)
		}
		return c
	})
	if c.action == nothing {
		return false
	}
	x.start(&c)
	return true
}
