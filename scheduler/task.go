package scheduler

import (
	"strconv"
	"strings"

	"example.com/allot/scheduler/history"
	"example.com/allot/scheduler/ordered"
	"example.com/allot/scheduler/timer"
	"example.com/allot/scheduler/wire"
	"example.com/allot/schemas"
)

// task is one index of a request, from its first placement on. Each attempt at it is a container.
type task struct {
	request        *request
	index, attempt int
	name           string
	// node is nil between attempts. ask is what is charged: another partition's, if it borrows.
	node *node
	ask  *ask
	// since is when the attempt started, or when the wait for the next one did.
	since schemas.Time
	// waitMS is how long the attempt had waited when it started.
	waitMS int64
	// backfills means that it started in room that was reserved for another.
	slow, backfills bool
	// stop is why allot has told the worker to end it, and graceEnds by when.
	stop      schemas.Status
	graceEnds schemas.Time
	past      *past

	// These change only in applyShared, or follow the node's lists.
	placeOnNode int
	overrun     *timer.Timer[*task]
	sighting    sighting
	ending      *ending
}

// past is what a task's earlier attempts leave behind.
type past struct {
	record
	// lost is set if the last attempt was lost, and so may yet report success.
	lost  bool
	entry ordered.Entry[*task, earliest]
}

// Before orders requeued tasks by index.
func (t *task) Before(other *task) bool { return t.index < other.index }

func (t *task) borrows() bool { return t.ask != t.request.ask }

// tie orders the timers of tasks.
func (t *task) tie() uint64 { return t.request.serial*schemas.MaxCount + uint64(t.index) }

func containerName(r *request, index, attempt int) string {
	var buffer [96]byte
	name := append(append(append(append(buffer[:0], r.app.name...), '/'), r.id...), '/')
	name = append(strconv.AppendInt(name, int64(index), 10), '.')
	return string(strconv.AppendInt(name, int64(attempt), 10))
}

// appOf returns the app that a container's name starts with, or nil. An app's name may have slashes.
func (s *Scheduler) appOf(container string) *app {
	end := strings.LastIndexByte(container[:max(strings.LastIndexByte(container, '/'), 0)], '/')
	if end < 0 {
		return nil
	}
	return s.appsByName[container[:end]]
}

// findTask returns the task whose latest attempt is the named container of a, or nil.
func (a *app) findTask(container string) *task {
	if a == nil {
		return nil
	}
	id, numbers, _ := strings.Cut(container[len(a.name)+1:], "/")
	indexText, _, _ := strings.Cut(numbers, ".")
	index, err := strconv.Atoi(indexText)
	if r := a.requests[id]; r != nil && err == nil {
		if t := r.task(index); t != nil && t.name == container {
			return t
		}
	}
	return nil
}

// placed starts a container.
type placed struct {
	request   *request
	index     int
	node      *node
	locality  schemas.Locality
	backfills bool

	task   *task
	waitMS int64
}

func (e *placed) code(c *codec) {
	c.request(&e.request)
	wire.Int(&c.Codec, &e.index)
	c.node(&e.node)
	wire.String(&c.Codec, &e.locality)
	wire.Bool(&c.Codec, &e.backfills)
	c.expect(func() bool {
		r := e.request
		t := r.task(e.index)
		return r.shape.bit != 0 && (e.index == len(r.tasks) && r.fresh > 0 || t != nil && t.past != nil && t.past.entry.Linked())
	}, "a container that waits")
}

// applyLeaf runs with the shards at rest, so it may add an ask.
func (e *placed) applyLeaf(s *Scheduler) {
	r, a := e.request, e.request.app
	t := r.task(e.index)
	if t == nil {
		t = &task{request: r, index: e.index, since: r.accepted}
		r.tasks = append(r.tasks, t)
		r.fresh--
	} else {
		r.requeued.Remove(&t.past.entry)
		t.attempt++
	}
	if r.gang != nil {
		r.outcome.succeeded = 0
	}
	e.task, e.waitMS = t, int64(s.now-t.since)
	t.waitMS = e.waitMS
	t.name, t.node, t.ask, t.since = containerName(r, t.index, t.attempt), e.node, s.ask(a, e.node.partition), s.now
	t.slow, t.backfills, t.stop, t.sighting = false, e.backfills, "", sighting{}
	if !a.started {
		s.markStarted(a)
	}
	if r.mayRelax() {
		a.history.Add(history.Entry{At: s.now, WaitMS: e.waitMS})
		r.shape.history.Add(history.Entry{At: s.now, WaitMS: e.waitMS})
	}
	t.chargeLeaf(s.now, 1)
	if r.shape.master {
		r.addPermits(-min(r.permits.count, 1))
	}
	r.addWaiting(-1)
}

func (e *placed) applyShared(s *Scheduler) {
	r, t, n := e.request, e.task, e.node
	n.totals.Launched++
	if s.seat(t); t.backfills && s.readyAt(n) == unknown {
		s.forecast++
	}
	for l := t.ask.lane; l != nil; l = l.parent {
		l.totals.Allocated++
		l.countLocality(e.locality)
		l.waits.Add(e.waitMS)
		if r.mayRelax() {
			l.history.Add(history.Entry{At: s.now, WaitMS: e.waitMS})
		}
	}
	s.waitingChanged(r, -1)
	d := &schemas.Allocate{
		Container: t.name, App: r.app.name, Request: r.id, Index: t.index, Attempt: t.attempt,
		Queue: r.app.queue.path, User: r.app.user.name, Kind: r.kind, Node: n.name,
		Resources: r.shape.resources, Locality: e.locality, WaitMS: e.waitMS, Worker: n.worker,
	}
	if r.gang != nil {
		d.GangLeader = r.tasks[0].node.name
	}
	if x := r.extras; x != nil {
		d.Payload, d.Meta = x.payload, x.meta
	}
	s.spendRound(r)
	s.decide(d)
}

// seat puts a running container on its node.
func (s *Scheduler) seat(t *task) {
	r, n := t.request, t.node
	t.placeOnNode, n.tasks = len(n.tasks), append(n.tasks, t)
	n.countFor(r.app.user, 1)
	s.chargeShared(r, t.ask, n, 1)
	if t.stop != "" {
		t.ask.lane.addStopping(r.shape.size, 1)
	}
	if r.expected > 0 {
		s.expectEnd(t)
	}
	s.watchRunTime(t)
}

// watchRunTime sets a running container's timer for its max_run_seconds.
func (s *Scheduler) watchRunTime(t *task) {
	x := t.request.extras
	if x == nil || x.maxRun == 0 || t.stop != "" {
		return
	}
	if t.overrun == nil {
		t.overrun = new(timer.Timer[*task])
	}
	s.timers.overruns.Set(t.overrun, t, t.since.Add(x.maxRun), t.tie())
}

// chargeLeaf counts a running container in its app and for its user, or with times -1 ceases to.
func (t *task) chargeLeaf(now schemas.Time, times int) {
	r, size := t.request, t.request.shape.size
	r.running += times
	r.app.running += times
	t.ask.used.Change(now, size, times)
	t.ask.markStale()
	t.ask.account.use(now, size, times)
	if t.borrows() {
		r.ask.borrowed.Add(size, times)
		r.ask.markStale()
	}
	if r.shape.master {
		t.ask.holdMasters(size, times)
	}
}

// chargeShared counts a running container on its node and in its queues, or with times -1 ceases to.
func (s *Scheduler) chargeShared(r *request, charged *ask, n *node, times int) {
	size := r.shape.size
	for l := charged.lane; l != nil; l = l.parent {
		l.used.Change(s.now, size, times)
		l.containers.Running += times
		if r.shape.master {
			l.masters.Add(size, times)
		}
	}
	if charged != r.ask {
		for l := r.ask.lane; l != nil; l = l.parent {
			l.borrowed.Add(size, times)
		}
		n.borrowers += times
		n.listAsBorrowed(true)
	}
	if r.shape.master {
		n.masters.Add(size, times)
	}
	n.Used.Add(size, times)
	s.roomChanged(n, times < 0)
}
