package scheduler

import (
	"cmp"
	"maps"
	"slices"

	"example.com/allot/scheduler/ordered"
	"example.com/allot/scheduler/wire"
	"example.com/allot/schemas"
)

// gate is one max_running_apps: a queue's or a user's. An app that is not admitted waits
// at one gate that is full, so that a freed place costs no search.
type gate struct {
	limit    *int
	admitted int
	waiting  ordered.Tree[*app, ordered.Plain]
	opened   bool
}

func (g *gate) full() bool { return g.limit != nil && g.admitted >= *g.limit }

func (s *Scheduler) userAppLimit(name string) *int {
	return cmp.Or(s.config.Users[name].MaxRunningApps, s.config.Users[schemas.Everyone].MaxRunningApps)
}

func (a *app) gates(yield func(*gate) bool) {
	if !yield(&a.user.gate) {
		return
	}
	for q := a.queue; q != nil && yield(&q.gate); q = q.parent { //nolint:revive // the loop's condition is its work
	}
}

func (a *app) firstGate(is func(*gate) bool) *gate {
	for g := range a.gates {
		if is(g) {
			return g
		}
	}
	return nil
}

// reviewApps admits the apps that may run, oldest first.
func (s *Scheduler) reviewApps() {
	if s.pending.everything {
		for a := range s.apps.all {
			s.leaveGate(a)
			s.toReview(a)
		}
	}
	if s.pending.fleet {
		s.reviewPermits()
		s.reviewPromises()
		for a := range s.pending.dormant {
			s.toReview(a)
		}
	}
	s.pending.everything, s.pending.fleet = false, false
	var arrivals gate
	// Effects made here add to the list, but leave nothing more to review.
	changed := s.pending.apps
	slices.SortFunc(changed, func(a, b *app) int { return cmp.Compare(a.serial, b.serial) })
	for _, a := range changed {
		if s.apps.get(a.handle) == a {
			s.reviewApp(a, &arrivals)
		}
	}
	s.admit(&arrivals)
	s.clearReviews()
}

func (s *Scheduler) clearReviews() {
	for _, a := range s.pending.apps {
		a.inReview = false
	}
	clear(s.pending.apps)
	s.pending.apps = s.pending.apps[:0]
}

func (s *Scheduler) reviewApp(a *app, arrivals *gate) {
	limited := a.firstGate(func(g *gate) bool { return g.limit != nil }) != nil
	switch {
	case !limited && !a.admitted:
		s.leaveGate(a)
		s.do(&appAdmitted{app: a, admitted: true})
	case !limited:
	case a.waiting == 0 && !a.admitted:
		s.leaveGate(a)
	case !a.admitted && a.atGate == nil:
		s.waitAt(arrivals, a)
	case a.admitted && !s.hasWork(a):
		s.do(&appAdmitted{app: a})
	}
	if limited {
		s.watchDormant(a)
	}
	if !a.mayStart() {
		s.dropPromisesOf(a)
	}
}

// hasWork reports whether an app has work that runs or could. Only then does it count towards a limit.
func (s *Scheduler) hasWork(a *app) bool {
	if a.running > 0 || a.waiting == 0 || a.queue.paused || a.setAside {
		return a.running > 0
	}
	masterFirst := a.mastersWaiting > 0 && a.queue.limitsMasters()
	for r := range maps.Values(a.requests) {
		if r.waiting > 0 && (r.shape.master || !masterFirst) && s.couldStart(r) {
			return true
		}
	}
	return false
}

func (s *Scheduler) watchDormant(a *app) {
	if delete(s.pending.dormant, a); a.running == 0 && a.waiting > 0 && a.atGate == nil {
		if s.pending.dormant == nil {
			s.pending.dormant = map[*app]struct{}{}
		}
		s.pending.dormant[a] = struct{}{}
	}
}

// admit takes the oldest app at any gate that has room, until there is none.
func (s *Scheduler) admit(arrivals *gate) {
	open := append(s.pending.gates, arrivals)
	for {
		open = slices.DeleteFunc(open, func(g *gate) bool {
			g.opened = !g.full() && !g.waiting.Empty()
			return !g.opened
		})
		if len(open) == 0 {
			s.pending.gates = open
			return
		}
		a := slices.MinFunc(open, func(g, h *gate) int { return cmp.Compare(g.waiting.First().serial, h.waiting.First().serial) }).waiting.First()
		s.leaveGate(a)
		if full := a.firstGate((*gate).full); full != nil {
			s.waitAt(full, a)
		} else if s.hasWork(a) {
			s.do(&appAdmitted{app: a, admitted: true})
		}
		s.watchDormant(a)
	}
}

func (s *Scheduler) waitAt(g *gate, a *app) {
	a.atGate = g
	g.waiting.Put(&a.gateSeat, a, ordered.Plain{})
}

func (s *Scheduler) leaveGate(a *app) {
	if a.atGate != nil {
		a.atGate.waiting.Remove(&a.gateSeat)
		a.atGate = nil
	}
	delete(s.pending.dormant, a)
}

func (s *Scheduler) setAdmitted(a *app, admitted bool) {
	if a.admitted == admitted {
		return
	}
	a.admitted = admitted
	for g := range a.gates {
		g.admitted += oneIf(admitted) - oneIf(!admitted)
		if !admitted && !g.opened && !g.waiting.Empty() {
			g.opened = true
			s.pending.gates = append(s.pending.gates, g)
		}
	}
	for _, r := range a.masters {
		if !admitted {
			r.addPermits(-r.permits.count)
		}
		r.reorder()
	}
	a.recount()
}

// appAdmitted lets an app run, or takes its place back while it has no use for it.
type appAdmitted struct {
	sharedOnly
	app      *app
	admitted bool
}

func (e *appAdmitted) code(c *codec) {
	c.app(&e.app)
	wire.Bool(&c.Codec, &e.admitted)
}

func (e *appAdmitted) applyShared(s *Scheduler) {
	s.setAdmitted(e.app, e.admitted)
	s.appChanged(e.app)
}
