package scheduler

import (
	"example.com/allot/scheduler/limits"
	"example.com/allot/scheduler/resource"
	"example.com/allot/schemas"
)

// A search for victims looks at every node. Once it has looked at this many nodes and containers in a
// round, it goes on only after a pause, so that a queue that cannot be helped does not slow every round.
const (
	preemptEffort = 200_000
	preemptPause  = schemas.Second
)

// preempt stops containers to make room for the first request that may have it, and reserves
// that room. Any request may take back lent nodes; one of a starved queue may also take from others.
func (s *Scheduler) preempt(p *partition) bool {
	if due := s.watchHunger(p); !due && (len(p.borrowedNodes) == 0 || p.root.containers.Pending == 0) {
		return false
	}
	if p.preemptEffort >= preemptEffort {
		p.preemptEffort, p.preemptPausedUntil = 0, s.now.Add(preemptPause)
	}
	if s.now < p.preemptPausedUntil {
		p.preemptAt = min(p.preemptAt, p.preemptPausedUntil)
		return false
	}
	type attempt struct {
		leaf  *lane
		shape *shape
	}
	failed, plans := map[attempt]bool{}, map[*request]*plan{}
	c := s.first(search{partition: p, sweep: &sweep{
		narrow: func(l *lane, set shapeSet) shapeSet {
			if _, starved := p.hunger[l]; len(l.queue.children) == 0 && !starved && len(p.borrowedNodes) == 0 {
				return 0
			}
			return set
		},
		try: func(r *request, overLimit bool) choice {
			tried := attempt{r.ask.lane, r.shape}
			if failed[tried] && r.promise == nil || !r.mayClaim(overLimit) || p.preemptEffort >= preemptEffort {
				return choice{}
			}
			if plans[r] = s.planFor(r); plans[r] != nil {
				return choice{act: actReserve, request: r}
			}
			// A request without conditions of its own speaks for its shape.
			failed[tried] = failed[tried] || r.extras.takesAnyNode() && r.fresh == r.waiting && len(r.app.tallies.blamed) == 0
			return choice{}
		},
	}})
	if c.act == actNone {
		if p.preemptEffort >= preemptEffort {
			p.preemptAt = min(p.preemptAt, s.now.Add(preemptPause))
		}
		return false
	}
	plans[c.request].carryOutAndRepeat()
	return true
}

// carryOutAndRepeat goes on to the request's further containers, which cost little as the nodes are ranked already.
// It leaves off when another user may be first, and when each would take a further search for headroom.
func (x *plan) carryOutAndRepeat() {
	s, r := x.s, x.request
	verdict := r.ask.account.verdict()
	for {
		x.carryOut()
		tired := x.crowded != nil && r.partition().preemptEffort >= preemptEffort
		if tired || s.budgetSpent() || r.ask.account.verdict() != verdict || !r.mayClaim(verdict == limits.OverFactor) || s.entitled(r) != x.entitled || !x.find() {
			return
		}
	}
}

// mayClaim reports whether the request has a container, or a gang, that no room is being made for and that its user may have.
func (r *request) mayClaim(overLimit bool) bool {
	return r.unclaimed() > 0 || r.holdsHeadroom() || !overLimit && len(r.reservations()) < r.due()
}

func (r *request) unclaimed() int {
	if r.promise == nil {
		return 0
	}
	return len(r.promise.reservations) - r.promise.claims
}

// carryOut stops a whole plan's victims, and reserves the room for its request.
func (x *plan) carryOut() {
	s, r := x.s, x.request
	if r.gang != nil {
		s.releaseAll(r)
	} else if own := r.unclaimedOn(x.slots[0]); own != nil {
		s.unreserve(own)
	} else if r.unclaimed() > 0 {
		s.direct.releasePromise(r, nil)
	}
	for _, t := range x.victims {
		s.direct.stop(t, schemas.StopPreempted)
	}
	for _, n := range x.slots {
		s.reserve(r, n, true)
		for at := len(n.reservations) - 1; at >= 0 && !n.readyWithout((*task).stopping); at = min(at, len(n.reservations)) - 1 {
			if res := n.reservations[at]; x.displaces(res) {
				s.unreserve(res)
			}
		}
	}
	// Another reservation under the same max could otherwise be filled first, with the headroom that the victims left.
	ordinary := yielding{reservation: x.displaces, hold: func(*request) bool { return false }}
	for l := r.ask.lane; l != nil; l = l.parent {
		s.yieldHeadroom(l, ordinary, func() bool { return l.overbooked(r.shape.total) })
	}
	x.reset()
}

// overbooked reports whether a size that is reserved in l lacks headroom beside the other reservations and what goes on running.
func (l *lane) overbooked(size resource.Vector) bool {
	taken := l.used.Plus(l.reserved)
	taken.Add(l.stopping, -1)
	taken.Add(size, -1)
	return l.bounds().max != nil && !size.FitsBeside(taken, l.bounds().max)
}

func (r *request) unclaimedOn(n *node) *reservation {
	for _, res := range n.reservations {
		if res.request == r && !res.claimed {
			return res
		}
	}
	return nil
}
