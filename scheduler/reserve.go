package scheduler

import (
	"slices"

	"example.com/allot/scheduler/resource"
)

// mayReserve reports whether the request's limits allow it one more reservation.
func (r *request) mayReserve(overLimit bool) bool {
	if r.holdsHeadroom() {
		return true
	}
	return !overLimit && r.mayReserveMore() && r.ask.lane.blocking(r.shape.total, behindAll) == nil
}

// findReservable chooses the node nearest to fitting. A container that still waits for
// locality reserves nothing, since it will soon be able to go elsewhere.
func (s *Scheduler) findReservable(r *request) choice {
	p, sh := r.partition(), r.shape
	if r.parked&parkedForReserving != 0 || p.shapes.noReserve&sh.bit != 0 && !r.holdsHeadroom() {
		return choice{}
	}
	searched := false
	for t := range r.turns {
		x := s.site(r, p, t)
		if x.watch(); x.reach < x.widest {
			continue
		}
		searched = true
		if slots := x.slotsToReserve(); slots != nil {
			return x.onAll(actReserve, slots)
		}
	}
	if searched && sh.bit != sharedBit && !r.holdsHeadroom() && p.pool.Nearest(sh.query()) == nil {
		p.shapes.noReserve |= sh.bit
	} else {
		s.passOver(r, parkedForReserving)
	}
	return choice{}
}

func (x *siting) slotsToReserve() []*node {
	if x.request.gang != nil {
		return x.gangReservation()
	}
	if n := x.nearest(); n != nil {
		return []*node{n}
	}
	return nil
}

// nearest prefers nodes on which no master has to end first, and never waits for the request's own.
func (x *siting) nearest() *node {
	r := x.request
	q := x.query(x.reach)
	x.only = func(n *node) bool { return !n.mastersBlock(q.Size) }
	found := x.partition.pool.Nearest(&q)
	if found == nil && x.s.runsMasters() {
		x.only = func(n *node) bool { return !n.ownMastersBlock(r) }
		found = x.partition.pool.Nearest(&q)
	}
	if x.only = nil; found == nil {
		return nil
	}
	return x.s.nodes.get(found.ID)
}

// runsMasters looks at every partition, since a master stays charged to the one that its node has left.
func (s *Scheduler) runsMasters() bool {
	return slices.ContainsFunc(s.partitions, func(p *partition) bool { return !p.root.masters.IsZero() })
}

func (n *node) mastersBlock(size resource.Vector) bool {
	return !n.masters.IsZero() && !size.FitsBeside(n.masters, n.Capacity)
}

func (n *node) ownMastersBlock(r *request) bool {
	return n.mastersBlock(r.shape.size) && !r.shape.size.FitsBeside(n.ownMasters(r), n.Capacity)
}

// ownMasters returns what the masters that wait for r hold on n.
func (n *node) ownMasters(r *request) (own resource.Vector) {
	for _, t := range n.tasks {
		if t.request.shape.master && t.request.app == r.app && !r.shape.master {
			own.Add(t.request.shape.size, 1)
		}
	}
	return own
}

func (s *Scheduler) reserve(r *request, n *node, claimed bool) {
	if r.holdsHeadroom() {
		s.do(&held{request: r})
	}
	s.spendRound(r)
	s.do(&reserved{&reservation{request: r, node: n, claimed: claimed}})
}

// fill uses a ripe reservation, or ends it if none of the waiting containers may go there.
func (s *Scheduler) fill(res *reservation) choice {
	r := res.request
	c := choice{act: actUnreserve, request: r}
	for t := range r.turns {
		if x := s.site(r, r.partition(), t); x.takes(res.node) {
			c = x.startOn(res.node, t)
			break
		}
	}
	c.reservation = res
	return c
}

// holdHeadroomBefore lets the first request that a queue's max keeps waiting hold its
// headroom, when a later one is about to take or reserve some. It reports whether one did.
func (s *Scheduler) holdHeadroomBefore(overtaker *request) bool {
	p := overtaker.partition()
	for capped := overtaker.ask.lane; capped != nil; capped = capped.parent {
		if capped.bounds().max == nil || capped.holder != nil {
			continue
		}
		s.settle(p)
		tooLarge := capped.inner.eligible &^ capped.open
		if !capped.hasHeadroom(p.shapes.largestShared, behindAll) {
			tooLarge |= capped.inner.eligible & sharedBit
		}
		if tooLarge == 0 {
			continue
		}
		if r := s.firstToHold(capped, tooLarge, overtaker); r != overtaker && r != nil {
			s.do(&held{request: r, queue: capped.queue})
			return true
		}
	}
	return false
}

// firstToHold returns the first request that could hold headroom under capped, or overtaker if that comes before.
func (s *Scheduler) firstToHold(capped *lane, tooLarge shapeSet, overtaker *request) *request {
	p := capped.partition
	tooLarge = p.shapes.where(tooLarge, func(sh *shape) bool { return p.pool.CouldFit(sh.query(), sh.unit()) })
	return s.first(search{partition: p, sweep: &sweep{
		under: capped,
		narrow: func(l *lane, set shapeSet) shapeSet {
			set = p.shapes.where(set&tooLarge, func(sh *shape) bool {
				return (l == capped || l.hasHeadroom(sh.total, behindAll)) && l.couldHold(sh.total)
			})
			if l.contains(overtaker.ask.lane) {
				set |= overtaker.shape.bit
			}
			return set
		},
		try: func(r *request, overLimit bool) choice {
			l, size := r.ask.lane, r.shape.total
			if r == overtaker || !overLimit && r.promise == nil && l.blocking(size, behindAll) == capped && l.couldHold(size) && s.couldFitIn(p, r) {
				return choice{act: actReserve, request: r}
			}
			return choice{}
		},
	}}).request
}

// couldHold reports whether size would fit, beside all that is promised, once everything
// but the masters had ended. Masters may be waiting for the work that a hold keeps out.
func (l *lane) couldHold(size resource.Vector) bool {
	for ; l != nil; l = l.parent {
		if most := l.bounds().max; most != nil && !size.FitsBeside(l.masters.Plus(l.reserved).Plus(l.holding), most) {
			return false
		}
	}
	return true
}

// reviewPromises ends those that a change of the nodes or the configuration has made vain.
func (s *Scheduler) reviewPromises() {
	for _, p := range s.partitions {
		for _, r := range bySerial(p.promised) {
			vain := r.app.queue.paused || r.lacksPermit() || !r.shape.total.Fits(r.ask.lane.bounds().ceiling)
			if r.holdsHeadroom() && (vain || r.promise.holdsAt.bounds().max == nil || !s.couldFitIn(p, r)) {
				s.do(&held{request: r})
			}
			for _, res := range slices.Clone(r.reservations()) {
				if vain || !s.couldFill(res) {
					s.unreserve(res)
				}
			}
			for r.gang == nil && r.unclaimed() > p.mostReservations() {
				s.direct.releasePromise(r, nil)
			}
			s.direct.trimPromises(r)
			r.reorder()
			r.ask.lane.markStale()
		}
	}
}

// couldFill lets a claim wait for its own app's master, since a plan counts only on one that is stopping.
func (s *Scheduler) couldFill(res *reservation) bool {
	r, n := res.request, res.node
	x := s.site(r, r.partition(), turn{})
	x.reach = x.widest
	return n.partition == r.partition() && n.Open() && r.shape.size.Fits(n.Capacity) && (r.gang == nil || n.Reserved.Fits(n.Capacity)) &&
		x.takes(n) && (res.claimed || !n.ownMastersBlock(r))
}
