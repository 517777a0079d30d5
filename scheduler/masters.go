package scheduler

import (
	"maps"
	"slices"

	"example.com/allot/scheduler/ordered"
	"example.com/allot/scheduler/resource"
)

// permits counts a master request's waiting containers that max_master_share has let
// through. They are charged from then on, as YARN charges an app that it has activated.
type permits struct {
	request *request
	count   int
	entry   ordered.Entry[*permits, floor]
}

func (p *permits) Before(other *permits) bool { return p.request.serial < other.request.serial }

func (q *queue) limitsMasters() bool { return q.settings.MaxMasterShare != nil }

func (r *request) lacksPermit() bool {
	return r.shape.master && r.permits.count == 0 && r.app.queue.limitsMasters()
}

// due counts the waiting containers that need no permit, or have one. Only they get promises.
func (r *request) due() int {
	if r.shape.master && r.app.queue.limitsMasters() {
		return r.permits.count
	}
	return r.waiting
}

// awaitsMaster holds for an app whose other containers would have nobody to direct them.
func (a *app) awaitsMaster() bool {
	return a.mastersWaiting > 0 && a.mastersHeld+a.running == 0 && a.queue.limitsMasters()
}

func (r *request) addPermits(count int) {
	r.permits.count += count
	r.ask.holdMasters(r.shape.size, count)
}

func (k *ask) holdMasters(size resource.Vector, times int) {
	k.app.mastersHeld += times
	k.account.masterUsed.Add(size, times)
	k.lane.masterUsed.Add(size, times)
}

// applyForPermit keeps a master request in line for as long as it needs permits.
func (r *request) applyForPermit() {
	a, l := r.ask.account, r.ask.lane
	if r.waiting > r.permits.count && r.app.admitted && !r.app.setAside && l.queue.limitsMasters() {
		a.applicants.Put(&r.permits.entry, r.permits, floorOf(r.shape.size))
	} else {
		a.applicants.Remove(&r.permits.entry)
	}
	if delete(l.applicants, a); !a.applicants.Empty() {
		if l.applicants == nil {
			l.applicants = map[*account]struct{}{}
		}
		l.applicants[a] = struct{}{}
	}
}

// permitMasters lets waiting masters through, oldest first, and reports whether it let any.
func (s *Scheduler) permitMasters(p *partition) (permittedAny bool) {
	if len(p.awaitingPermit) == 0 {
		return false
	}
	lanes := slices.SortedFunc(maps.Keys(p.awaitingPermit), comparePaths)
	for _, l := range lanes {
		for r := s.nextMaster(l); r != nil && !s.budgetSpent(); r = s.nextMaster(l) {
			s.do(&permitted{request: r})
			permittedAny = true
		}
		if len(l.applicants) == 0 {
			delete(p.awaitingPermit, l)
		}
	}
	return permittedAny
}

// nextMaster returns the oldest master that fits both limits. One that does not blocks none behind it.
func (s *Scheduler) nextMaster(l *lane) (oldest *request) {
	if len(l.applicants) == 0 {
		return nil
	}
	queueLimit, userLimit := l.masterLimits()
	for a := range l.applicants {
		most := userLimit(a.member)
		fits := func(size resource.Vector) bool {
			gauge := &l.partition.gauge
			return l.masterUsed.IsZero() || gauge.Measure(l.masterUsed.Plus(size)) <= queueLimit && gauge.Measure(a.masterUsed.Plus(size)) <= most
		}
		a.applicants.Walk(func(f *floor) bool { return fits(f.size()) }, func(p *permits) bool {
			r := p.request
			if oldest != nil && oldest.serial < r.serial {
				return false
			}
			if fits(r.shape.total) && s.couldStart(r) {
				oldest = r
			}
			return oldest != r
		})
	}
	return oldest
}

// masterLimits returns, as the gauge measures them, the limit of all masters in a leaf that has one, and of each user's.
func (l *lane) masterLimits() (queueLimit int64, userLimit func(*member) int64) {
	rules, share := l.limitRules(), *l.queue.settings.MaxMasterShare
	var reach int64
	if l.partition.name == "" {
		reach = l.measureWithin(l.reach())
	}
	queueLimit = rules.QueueMasters(share, reach)
	return queueLimit, func(m *member) int64 { return rules.UserMasters(share, m.weight, l.queue.askingUsers, queueLimit) }
}

// reviewPermits takes back the permits that a change of the nodes or the configuration
// has made useless. They would keep other masters waiting for good.
func (s *Scheduler) reviewPermits() {
	for _, r := range bySerial(s.permitted) {
		if r.permits.count > 0 && !s.couldStart(r) {
			s.do(&revoked{request: r})
		}
	}
}

// permitted lets one more of a master request's containers, or its whole gang, be placed.
type permitted struct{ request *request }

func (e *permitted) code(c *codec) {
	c.request(&e.request)
	c.expect(func() bool { return e.request.shape.master && e.request.shape.bit != 0 }, "a master")
}

func (e *permitted) applyLeaf(*Scheduler) {
	e.request.addPermits(e.request.shape.unit())
	e.request.reorder()
	e.request.app.recount()
}

func (e *permitted) applyShared(s *Scheduler) {
	s.permitted[e.request] = struct{}{}
	s.requestChanged(e.request)
}

// revoked takes back all of a master request's permits.
type revoked struct{ request *request }

func (e *revoked) code(c *codec) {
	c.request(&e.request)
	c.expect(func() bool { return e.request.shape.master }, "a master")
}

func (e *revoked) applyLeaf(*Scheduler) {
	e.request.addPermits(-e.request.permits.count)
	e.request.reorder()
	e.request.app.recount()
}

func (e *revoked) applyShared(s *Scheduler) { s.requestChanged(e.request) }
