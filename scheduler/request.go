package scheduler

import (
	"cmp"
	"maps"
	"slices"

	"example.com/allot/scheduler/ordered"
	"example.com/allot/scheduler/recent"
	"example.com/allot/scheduler/wire"
	"example.com/allot/schemas"
)

// request is an open request. Its containers exist only as a count until they are first placed.
type request struct {
	terms
	handle   int
	serial   uint64
	app      *app
	ask      *ask
	shape    *shape
	bytes    int64
	accepted schemas.Time
	// handicap counts only under short_first, but a reload may choose that later.
	handicap schemas.Duration

	// tasks has an entry for each index that has been placed: nil once nothing more can happen to it.
	tasks []*task
	// fresh counts the indexes after those that still wait; waiting adds the requeued ones.
	fresh, waiting, running int
	// requeued is nil until there has been one.
	requeued                 *ordered.Tree[*task, earliest]
	outcome                  struct{ succeeded, failed, cancelled, expired int32 }
	cancelled, over, overran bool
	parked                   parking
	gang                     *gang

	inLine  *linePlace
	promise *promise
	permits *permits // for a master
	parking *parkingPlace
}

func compareSerials(a, b *request) int { return cmp.Compare(a.serial, b.serial) }

func bySerial(set map[*request]struct{}) []*request {
	return slices.SortedFunc(maps.Keys(set), compareSerials)
}

func (r *request) partition() *partition { return r.ask.lane.partition }

func (r *request) task(index int) *task {
	if index < 0 || index >= len(r.tasks) {
		return nil
	}
	return r.tasks[index]
}

// earliest summarizes requeued containers by when the first of them began to wait.
type earliest schemas.Time

func (e earliest) Join(other earliest) earliest { return min(e, other) }

func (t *task) requeue() {
	r := t.request
	if r.requeued == nil {
		r.requeued = new(ordered.Tree[*task, earliest])
	}
	r.requeued.Put(&t.past.entry, t, earliest(t.since))
}

// oldestWait returns since when the request has waited. It must be waiting.
func (r *request) oldestWait() schemas.Time {
	if r.fresh > 0 {
		return r.accepted
	}
	return schemas.Time(r.requeued.Summary())
}

// addWaiting is the leaf's half of a change in how many containers wait.
func (r *request) addWaiting(containers int) {
	r.waiting += containers
	r.app.waiting += containers
	r.ask.pending.Add(r.shape.size, containers)
	r.ask.account.pending.Add(r.shape.size, containers)
	if r.shape.master {
		r.app.mastersWaiting += containers
		r.addPermits(min(r.waiting-r.permits.count, 0))
	}
	r.reorder()
	r.app.recount()
}

// removeWaiting drops the containers that have waited since a time or longer, and counts them.
func (r *request) removeWaiting(since schemas.Time) (removed int) {
	var old []*task
	if r.requeued != nil {
		r.requeued.Walk(func(e *earliest) bool { return schemas.Time(*e) <= since }, func(t *task) bool {
			old = append(old, t)
			return true
		})
	}
	for _, t := range old {
		r.requeued.Remove(&t.past.entry)
		r.tasks[t.index] = nil
	}
	if removed = len(old); r.accepted <= since {
		removed, r.fresh = removed+r.fresh, 0
	}
	r.addWaiting(-removed)
	return removed
}

// waitingChanged is the shared half of a change in how many containers wait.
func (s *Scheduler) waitingChanged(r *request, containers int) {
	r.ask.lane.addWaiting(r.shape, containers)
	s.requestChanged(r)
	if r.shape.master && r.waiting == 0 {
		delete(s.permitted, r)
	}
	s.watchWait(r)
}

func (s *Scheduler) requestChanged(r *request) {
	if r.parking != nil {
		s.wake(r)
	}
	s.appChanged(r.app)
}

func (w *shard) retireIfOver(r *request) {
	if r.waiting+r.running == 0 {
		w.do(&retired{request: r, extended: true, expired: r.outcome.expired})
	}
}

// registered makes a request known, so that later events of the round find it.
type registered struct {
	sharedOnly
	request   *request
	partition string
	shapeKey  []byte
}

func (e *registered) code(c *codec) {
	if c.Reading {
		e.request = new(request)
	}
	r := e.request
	wire.Int(&c.Codec, &r.handle)
	c.app(&r.app)
	r.code(&c.Codec)
	wire.Int(&c.Codec, &r.bytes)
	wire.String(&c.Codec, &e.partition)
	wire.Bytes(&c.Codec, &e.shapeKey)
	c.requestMeta(r)
	c.expect(func() bool { return c.s.isNew(r, e.shapeKey) }, "a new request")
}

func (s *Scheduler) isNew(r *request, shapeKey []byte) bool {
	_, err := parseShape(shapeKey)
	return err == nil && s.requests.isFree(r.handle) && r.app.request(r.id) == nil && r.count > 0 && r.count <= schemas.MaxCount
}

func (e *registered) applyShared(s *Scheduler) {
	r, p := e.request, s.partition(e.partition)
	s.serial++
	r.serial, r.accepted = s.serial, s.now
	if len(r.app.asks) == 0 {
		r.app.queue.lane(p).countApp(submittedApps)
	}
	s.addRequest(r, p, e.shapeKey)
}

func (s *Scheduler) addRequest(r *request, p *partition, shapeKey []byte) {
	r.ask, r.shape = s.ask(r.app, p), p.takeShape(shapeKey)
	if r.shape.bit == 0 {
		r.listAsForeign(true)
	}
	if r.isGang {
		r.gang = new(gang)
	}
	if r.shape.master {
		r.permits = &permits{request: r}
	}
	s.requests.put(r.handle, r)
	r.app.requests[r.id] = r
	s.watchEmpty(r.app)
	s.spend(r.app.user, schemas.Budgets{OpenRequests: 1, RequestBytes: r.bytes})
}

// enqueued starts a registered request's wait.
type enqueued struct {
	request  *request
	decision schemas.Accept
}

func (e *enqueued) code(c *codec) { c.request(&e.request) }

func (e *enqueued) applyLeaf(*Scheduler) {
	r := e.request
	if r.shape.master {
		r.app.masters = append(r.app.masters, r)
	}
	r.fresh, r.handicap = r.count, r.app.queue.habits.Handicap(r.app.user.name, r.expected)
	r.addWaiting(r.count)
}

func (e *enqueued) applyShared(s *Scheduler) {
	r := e.request
	s.waitingChanged(r, r.count)
	e.decision = schemas.Accept{App: r.app.name, Request: r.id, Queue: r.app.queue.path, Meta: r.meta()}
	s.decide(&e.decision)
}

// retired closes a request of which nothing waits or runs.
type retired struct {
	request *request
	// extended is false only for one that the first release stored, whose done must stay as it was.
	extended bool
	expired  int32
	decision schemas.Done
}

func (e *retired) code(c *codec) {
	c.request(&e.request)
	e.extended = c.extended
	if e.extended {
		wire.Int(&c.Codec, &e.expired)
	}
	c.expect(func() bool { return e.request.waiting+e.request.running == 0 && e.request.promise == nil }, "a request with nothing left")
}

func (e *retired) applyLeaf(*Scheduler) {
	r := e.request
	r.over, r.tasks = true, nil
	r.app.failed = r.app.failed || r.outcome.failed > 0
	if r.shape.master {
		r.app.masters = slices.DeleteFunc(r.app.masters, func(other *request) bool { return other == r })
	}
}

func (e *retired) applyShared(s *Scheduler) {
	r, a := e.request, e.request.app
	e.decision = schemas.Done{App: a.name, Request: r.id, Succeeded: int(r.outcome.succeeded), Failed: int(r.outcome.failed), Cancelled: int(r.outcome.cancelled)}
	if d := &e.decision; e.extended {
		d.Expired, d.Queue, d.User, d.Tags, d.Meta = int(e.expired), a.queue.path, a.user.name, r.tags(), r.meta()
	}
	s.decide(&e.decision)
	s.endedRequests.Add(a.user.name, recent.Entry[endedRequest]{Key: recent.KeyOf(a.name, r.id), At: s.now, Value: endedRequest{r.digest, a.queue.path}})
	s.endedRequests.Trim(s.config.Budgets.EndedRequests)
	s.requests.remove(r.handle)
	delete(a.requests, r.id)
	if r.shape.bit == 0 {
		r.listAsForeign(false)
	}
	r.partition().shapes.release(r.shape)
	s.spend(a.user, schemas.Budgets{OpenRequests: -1, RequestBytes: -r.bytes})
	s.watchEmpty(a)
}
