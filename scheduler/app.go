package scheduler

import (
	"cmp"
	"maps"
	"slices"

	"example.com/allot/scheduler/history"
	"example.com/allot/scheduler/ordered"
	"example.com/allot/scheduler/recent"
	"example.com/allot/scheduler/timer"
	"example.com/allot/scheduler/wire"
	"example.com/allot/schemas"
)

// app is the requests of one user under one name, in one leaf queue.
type app struct {
	handle int
	serial uint64
	name   string
	user   *user
	queue  *queue
	member *member
	since  schemas.Time
	// snapshot is the number of the last one that has taken it.
	snapshot int

	// These change only in applyShared.
	requests map[string]*request
	asks     []*ask
	// finish is the status of the finish event, once one has come.
	finish    schemas.Status
	idle      timer.Timer[*app]
	idleSince schemas.Time
	inReview  bool
	// setAside is not stored. It keeps the app's waiting work from starting.
	setAside bool
	atGate   *gate
	gateSeat ordered.Entry[*app, ordered.Plain]

	// These belong to the queue's shard.
	waiting, running int
	started, failed  bool
	admitted         bool
	// masters are its open master requests. mastersHeld counts those of their containers that run or are permitted to.
	masters                     []*request
	mastersWaiting, mastersHeld int
	counted                     appCounts
	history                     history.History
	tallies                     tallies
}

// Before orders apps by arrival.
func (a *app) Before(other *app) bool { return a.serial < other.serial }

// request returns an open request, or nil. The app may be nil too.
func (a *app) request(id string) *request {
	if a == nil {
		return nil
	}
	return a.requests[id]
}

func (a *app) openRequests() []*request {
	return slices.SortedFunc(maps.Values(a.requests), compareSerials)
}

// mayStart reports whether nothing, such as an app limit or a master limit, holds the whole app back.
func (a *app) mayStart() bool { return a.admitted && !a.setAside && !a.awaitsMaster() }

// ask returns the app's ask in a partition, and adds it if need be.
func (s *Scheduler) ask(a *app, p *partition) *ask {
	for _, k := range a.asks {
		if k.lane.partition == p {
			return k
		}
	}
	l := a.queue.lane(p)
	k := &ask{app: a, lane: l, account: s.account(a.member, l)}
	if a.started {
		l.countAge(a.since, 1)
	}
	a.asks = append(a.asks, k)
	p.asks++
	k.count(a.counted, 1)
	for ; l != nil && !l.visited; l = l.parent {
		l.visited = true
	}
	return k
}

func (s *Scheduler) markStarted(a *app) {
	a.started = true
	s.stats.Apps.Running++
	a.asks[0].lane.countFirstWait(int64(s.now - a.since))
	for _, k := range a.asks {
		k.lane.countAge(a.since, 1)
	}
}

// appCounts is what an app adds to the counts of its user and its lanes.
type appCounts struct{ asking, mayStart, unadmitted, started bool }

// recount follows any change to what the counts depend on.
func (a *app) recount() {
	counts := appCounts{a.waiting > 0, a.mayStart(), a.waiting > 0 && !a.admitted, a.started}
	if counts == a.counted {
		return
	}
	for _, k := range a.asks {
		k.count(a.counted, -1)
		k.count(counts, 1)
		k.markStale()
	}
	a.member.countApps(oneIf(counts.asking)-oneIf(a.counted.asking), oneIf(counts.mayStart)-oneIf(a.counted.mayStart))
	a.counted = counts
}

func (k *ask) count(counts appCounts, times int) {
	k.lane.apps += times
	k.lane.started += times * oneIf(counts.started)
	k.lane.asking += times * oneIf(counts.asking)
	k.lane.unadmitted += times * oneIf(counts.unadmitted)
	k.account.apps += times
	k.account.started += times * oneIf(counts.started)
	k.account.unadmitted += times * oneIf(counts.unadmitted)
}

func oneIf(condition bool) int {
	if condition {
		return 1
	}
	return 0
}

// appChanged is the shared half of any change to an app: it is sorted, reviewed and reported again.
func (s *Scheduler) appChanged(a *app) {
	for _, k := range a.asks {
		k.lane.markStale()
		s.changes.accounts.add(k.account.handle)
		if len(k.lane.applicants) > 0 {
			k.lane.partition.awaitingPermit[k.lane] = struct{}{}
		}
	}
	s.changes.apps.add(a.handle)
	s.toReview(a)
}

func (s *Scheduler) toReview(a *app) {
	if !a.inReview {
		a.inReview = true
		s.pending.apps = append(s.pending.apps, a)
	}
}

// endFinishedApps ends the apps that are closed and have nothing open, and reports whether there were any.
func (s *Scheduler) endFinishedApps() bool {
	finished := s.pending.finished
	s.pending.finished = nil
	for _, a := range finished {
		s.endApp(a)
	}
	return len(finished) > 0
}

// watchEmpty follows a change to an app's open requests or to its finish.
func (s *Scheduler) watchEmpty(a *app) {
	switch {
	case len(a.requests) > 0:
		s.timers.idleApps.Clear(&a.idle)
	case a.finish != "":
		s.pending.finished = append(s.pending.finished, a)
	default:
		a.idleSince = s.now
		s.timers.idleApps.Set(&a.idle, a, s.now, a.serial)
	}
}

func (s *Scheduler) endApp(a *app) {
	if s.apps.get(a.handle) != a {
		return
	}
	status := schemas.StatusSucceeded
	if a.failed {
		status = schemas.StatusFailed
	}
	s.do(&appEnded{app: a, status: cmp.Or(a.finish, status)})
}

// appOpened starts an app, and creates its queue if need be.
type appOpened struct {
	sharedOnly
	handle            int
	name, user, queue string
}

func (e *appOpened) code(c *codec) {
	wire.Int(&c.Codec, &e.handle)
	wire.String(&c.Codec, &e.name)
	wire.String(&c.Codec, &e.user)
	wire.String(&c.Codec, &e.queue)
	c.expect(func() bool { return c.s.apps.isFree(e.handle) && c.s.appsByName[e.name] == nil && e.queue != "root" }, "a new app")
}

func (e *appOpened) applyShared(s *Scheduler) {
	u := s.user(e.user)
	leaf, missing := s.findQueue(e.queue)
	for _, name := range missing {
		leaf = newCreatedQueue(leaf, name)
		leaf.creator = u
		s.addQueue(leaf)
		s.spend(u, schemas.Budgets{CreatedQueues: 1})
	}
	s.serial++
	s.addApp(&app{handle: e.handle, serial: s.serial, name: e.name, user: u, queue: leaf, since: s.now, requests: map[string]*request{}})
}

func (s *Scheduler) addApp(a *app) {
	for q := a.queue; q != nil; q = q.parent {
		q.apps++
		s.watchIdle(q)
	}
	a.member = s.member(a.queue, a.user)
	a.member.apps++
	a.user.apps++
	s.apps.put(a.handle, a)
	s.appsByName[a.name] = a
}

// appEnded removes an app that has no open request.
type appEnded struct {
	sharedOnly
	app    *app
	status schemas.Status
}

func (e *appEnded) code(c *codec) {
	c.app(&e.app)
	wire.String(&c.Codec, &e.status)
	c.expect(func() bool { return len(e.app.requests) == 0 }, "an app without requests")
}

func (e *appEnded) applyShared(s *Scheduler) {
	a := e.app
	s.fileTallies(a, e.status == schemas.StatusSucceeded)
	s.setAdmitted(a, false)
	s.leaveGate(a)
	last := s.appRollup(a, nil)
	last.State = string(e.status)
	s.finish(last)
	if a.finish != "" {
		s.finishedApps.Add(a.user.name, recent.Entry[struct{}]{Key: recent.KeyOf(a.name, ""), At: s.now})
		s.finishedApps.Trim(s.config.Budgets.EndedRequests)
	}
	s.timers.idleApps.Clear(&a.idle)
	s.apps.remove(a.handle)
	s.stats.Apps.Running -= oneIf(a.started)
	if len(a.asks) > 0 {
		a.asks[0].lane.countApp(endedApps(e.status))
	}
	delete(s.appsByName, a.name)
	for _, k := range a.asks {
		k.lane.markStale()
		if k.count(a.counted, -1); a.started {
			k.lane.countAge(a.since, -1)
		}
		k.lane.partition.asks--
		s.closeIfUnused(k.account)
		s.removeIfUnused(k.lane.partition)
	}
	if a.member.apps--; a.member.apps == 0 {
		delete(a.queue.members, a.user)
	}
	for q := a.queue; q != nil; q = q.parent {
		q.apps--
	}
	s.watchIdle(a.queue)
	a.user.apps--
	s.spend(a.user, schemas.Budgets{})
}
