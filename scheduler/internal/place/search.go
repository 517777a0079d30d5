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
	// ruledOut counts the summaries that it has passed over for their least size or estimate.
	ruledOut int
	// toTidy is how many more requests it tries in spite of those, and tidying is set while it tries one.
	toTidy  int
	tidying bool
}

// A summary joins the least size and the least estimate of many requests, and so may describe one that could start although
// none of them can. A search then rules them out one by one, and parks none. So the next search tries some of them anyway,
// which parks them. Parking takes longer than ruling out, and may soon be undone, so it tries only one for so many.
const ruledOutPerTry = 8

// first returns the choice for the first request in a partition that can start, or if reserving that can reserve a node.
func (x *Placer) first(p *ledger.Partition, reserving bool) choice {
	x.CatchUp()
	s := &x.seeker
	s.Placer, s.partition, s.inVain, s.reserving, s.found = x, p, x.partitions.At(p.ID), reserving, s.found[:0]
	toTidy := x.toTidy.At(p.ID)
	s.ruledOut, s.toTidy = 0, *toTidy
	r := x.order.First(p, s)
	*toTidy = s.ruledOut / ruledOutPerTry
	if r != nil {
		// It may have ended before it came to those that are to be tried.
		*toTidy = max(*toTidy, s.toTidy)
	}
	x.parkPassedOver()
	return s.found.of(r)
}

// Admits is false only if nothing that a demand summarizes can be chosen.
func (s *seeker) Admits(d *order.Demand, scope order.Scope) bool {
	// This is the usual answer, and a search asks at every level.
	if !scope.OverLimit && d.Plain&scope.Open&^s.inVain.noRoom&^order.Shared != 0 {
		return true
	}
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
	either := startable | reservable
	if either&^order.Shared != 0 {
		return true
	}
	timed := d.Timed != 0 && d.Shortest() <= s.forecast.BackfillWindow(s.partition)
	switch {
	case either == 0 && !timed:
		return false
	case s.toTidy > 0, timed && s.anyWithinWindow(d), either != 0 && s.floorFits(d, scope, startable != 0, reservable != 0):
		return true
	}
	s.ruledOut++
	return false
}

// floorFits judges the shapes that share a bit by the least of their sizes.
func (s *seeker) floorFits(d *order.Demand, scope order.Scope, toStart, toReserve bool) bool {
	least, precedence := d.Floor.Size(), fair.AfterAll
	if d.Holding&order.Shared != 0 {
		precedence = fair.AfterNone
	}
	if s.shares.Blocking(scope.Queue, least, precedence) != nil {
		return false
	}
	return toReserve && s.index.MayReserve(s.partition, least) || toStart && s.index.MayHaveRoom(s.partition, least)
}

// Try reports whether something can be done for a request.
func (s *seeker) Try(r *ledger.Request, overLimit bool) bool {
	s.tidying = s.toTidy > 0
	s.toTidy--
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
	if !underMax && !r.HoldsRoom && s.l.Shape(r).Bit == ledger.SharedBit {
		// The order leaves out only the shapes with a bit of their own.
		s.passOver(r, order.ParkedForRoom)
		s.passOver(r, order.ParkedForReserving)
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
		// A look for a domain visits many nodes, so the others of its shape are spared theirs.
		if sh.Bit != ledger.SharedBit && !holdingGang && s.index.NoDomainHas(s.partition, sh, fit.FreeRoom) {
			s.inVain.noRoom |= order.SetOf(sh)
		}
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
