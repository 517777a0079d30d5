package scheduler

import (
	"cmp"

	"example.com/allot/scheduler/wire"
	"example.com/allot/schemas"
)

func (s *Scheduler) routeOutcome(e *schemas.Outcome, stamp schemas.Time) {
	if a := s.appOf(e.Container); a != nil {
		s.assign(job{app: a, event: e, stamp: stamp})
	} else {
		s.stats.StrayOutcomes++
	}
}

func (w *shard) outcome(a *app, e *schemas.Outcome, stamp schemas.Time) {
	switch t := a.findTask(e.Container); {
	case t != nil && e.AllocatedAt != nil && *e.AllocatedAt < t.request.accepted:
		// It is about an earlier request that had the same names.
		w.strayOutcomes++
	case t != nil && t.node == nil && t.past.lost && e.Status == schemas.StatusSucceeded:
		w.do(&redeemed{task: t})
		w.trimPromises(t.request)
		w.retireIfOver(t.request)
	case t == nil || t.node == nil:
		w.strayOutcomes++
	case e.Status == schemas.StatusStarted:
	case e.Status == schemas.StatusSlow:
		if !t.slow {
			w.do(&slowed{task: t})
		}
	case t.stop != "" && e.Status != schemas.StatusSucceeded:
		w.end(&ended{task: t, status: t.stop, message: e.Message, runMS: w.s.reportedRunMS(t, e, stamp)})
	default:
		w.end(&ended{task: t, status: e.Status, message: e.Message, runMS: w.s.reportedRunMS(t, e, stamp)})
	}
}

func (w *shard) lose(t *task, reason schemas.LossReason) {
	w.end(&ended{task: t, status: schemas.StatusLost, loss: reason, runMS: w.s.lastHeardRunMS(t)})
}

func (w *shard) end(e *ended) {
	e.extended, e.waitMS = true, e.task.waitMS
	if e.task.request.gang != nil {
		w.endMember(e)
	} else {
		e.fate = e.task.fateAfter(e.status)
		w.do(e)
	}
	w.retireIfOver(e.task.request)
}

// fate is what becomes of a task when a container ends.
type fate uint8

// These numbers are stored.
const (
	fateSucceeded fate = iota
	fateFailed
	fateCancelled
	fateRetry        // at the cost of one of its retries
	fateRetryLost    // at the cost of one of its max_losses
	fateRetryForFree // because allot stopped it
)

func (t *task) fateAfter(status schemas.Status) fate {
	r, past := t.request, t.record()
	switch {
	case status == schemas.StatusSucceeded:
		return fateSucceeded
	case r.cancelled && t.stop != "" && t.stop != schemas.StopDeadline:
		return fateCancelled
	case r.cancelled:
		return fateFailed
	case status == schemas.StatusLost && past.losses >= int(r.maxLosses):
		// It may still be running, so max_losses holds even if allot had stopped it.
		return fateFailed
	case status == schemas.StatusLost && t.stop != schemas.StopDeadline:
		return fateRetryLost
	case t.stop != "" && t.stop != schemas.StopDeadline && r.maxLosses == 0:
		// It was promised that only its own failure makes it run again.
		return fateFailed
	case t.stop != "" && t.stop != schemas.StopDeadline:
		return fateRetryForFree
	case past.failures < int(r.retries):
		return fateRetry
	}
	return fateFailed
}

// ended frees a container.
type ended struct {
	task    *task
	status  schemas.Status
	message string
	loss    schemas.LossReason
	fate    fate
	// extended is false only for one that the first release stored, whose end must stay as it was.
	extended      bool
	runMS, waitMS int64

	heldMS     int64
	node       *node
	ask        *ask
	wasStopped bool
	decision   schemas.End
}

func (e *ended) code(c *codec) {
	c.task(&e.task, true)
	wire.String(&c.Codec, &e.status)
	wire.String(&c.Codec, &e.message)
	wire.String(&c.Codec, &e.loss)
	wire.Int(&c.Codec, &e.fate)
	e.extended = c.extended
	if e.extended {
		wire.Ints(&c.Codec, &e.runMS, &e.waitMS)
	}
	c.expect(func() bool { return e.fate <= fateRetryForFree }, "a known fate")
}

func (e *ended) applyLeaf(s *Scheduler) {
	t, r, a := e.task, e.task.request, e.task.request.app
	e.node, e.ask, e.wasStopped = t.node, t.ask, t.stop != ""
	e.heldMS = int64(s.now - t.since)
	e.decision = schemas.End{
		Container: t.name, App: a.name, Request: r.id, Queue: a.queue.path, User: a.user.name, Node: t.node.name,
		Resources: r.shape.resources, Status: e.status, Message: e.message, Tags: r.tags(),
		RunMS: e.heldMS, WillRetry: e.fate >= fateRetry || r.gang != nil && r.gang.reruns && !r.cancelled,
	}
	if d := &e.decision; e.extended {
		d.RunMS, d.HeldMS, d.WaitMS = e.runMS, e.heldMS, e.waitMS
		d.Partition, d.Kind, d.Meta = t.ask.lane.partition.name, r.kind, r.meta()
	}
	a.tallies.add(s, t.node, e.status, e.loss)
	// A gang teaches no more than one container does.
	if q := a.queue; q.policy == schemas.PolicyShortFirst && r.expected > 0 && !e.wasStopped && e.loss == "" && (r.gang == nil || t.index == 0) {
		q.learn(a.user, r.expected, schemas.Duration(e.decision.RunMS))
	}
	t.chargeLeaf(s.now, -1)
	t.node, t.ask, t.since = nil, nil, s.now
	switch lost := e.status == schemas.StatusLost; {
	case r.gang != nil:
		t.past = cmp.Or(t.past, new(past))
	case e.fate >= fateRetry || lost && e.fate == fateFailed:
		// A lost container is kept even without a retry, as it may yet report success.
		t.past = cmp.Or(t.past, new(past))
		t.past.lost = lost
		t.past.note(e.fate, lost, e.wasStopped, e.node)
	default:
		r.tasks[t.index] = nil
	}
	switch e.fate {
	case fateSucceeded:
		r.outcome.succeeded++
	case fateFailed:
		r.outcome.failed++
	case fateCancelled:
		r.outcome.cancelled++
	default:
		t.requeue()
		r.addWaiting(1)
	}
	a.recount()
}

func (e *ended) applyShared(s *Scheduler) {
	t, r, n := e.task, e.task.request, e.node
	last := len(n.tasks) - 1
	moved := n.tasks[last]
	n.tasks[t.placeOnNode], moved.placeOnNode = moved, t.placeOnNode
	n.tasks[last], n.tasks = nil, n.tasks[:last]
	n.countFor(r.app.user, -1)
	s.timers.overruns.Clear(t.overrun)
	if t.ending != nil {
		s.forgetEnd(t, e.ask.lane.partition)
	}
	if e.wasStopped {
		e.ask.lane.addStopping(r.shape.size, -1)
	}
	s.chargeShared(r, e.ask, n, -1)
	s.observeEnd(n, r.app, e.status)
	for l := e.ask.lane; l != nil; l = l.parent {
		if *endCount(&l.totals, e.status)++; e.status == schemas.StopPreempted {
			l.countPreempted(r.shape.size, e.heldMS)
		}
	}
	if e.fate >= fateRetry {
		s.waitingChanged(r, 1)
	} else {
		s.appChanged(r.app)
	}
	if e.loss != "" {
		s.decide(&schemas.Lost{Container: t.name, Node: n.name, App: r.app.name, Request: r.id, Reason: e.loss})
	}
	s.decide(&e.decision)
}

func endCount(totals *schemas.QueueTotals, status schemas.Status) *int64 {
	switch status {
	case schemas.StatusSucceeded:
		return &totals.Succeeded
	case schemas.StatusLost:
		return &totals.Lost
	case schemas.StopPreempted:
		return &totals.Preempted
	case schemas.StatusKilled, schemas.StopCancelled, schemas.StopDrained, schemas.StopGang, schemas.StopOverran:
		return &totals.Killed
	}
	return &totals.Failed
}

// redeemed takes the word of a lost container that it succeeded. Its end has been
// published as lost and stays so, but its index does not run again.
type redeemed struct {
	task    *task
	removed int
}

func (e *redeemed) code(c *codec) { c.task(&e.task, false) }

func (e *redeemed) applyLeaf(*Scheduler) {
	t, r := e.task, e.task.request
	r.tasks[t.index] = nil
	r.outcome.succeeded++
	if e.removed = oneIf(t.past.entry.Linked()); e.removed == 0 {
		r.outcome.failed--
	} else {
		r.requeued.Remove(&t.past.entry)
	}
	r.addWaiting(-e.removed)
}

func (e *redeemed) applyShared(s *Scheduler) { s.waitingChanged(e.task.request, -e.removed) }

// slowed notes, once for each container, that its worker finds it slow.
type slowed struct {
	task *task
	node *node
}

func (e *slowed) code(c *codec) { c.task(&e.task, true) }

func (e *slowed) applyLeaf(*Scheduler) {
	e.task.slow, e.node = true, e.task.node
	e.task.request.app.tallies.on(e.node).Slow++
}

func (e *slowed) applyShared(s *Scheduler) {
	e.node.totals.Slow++
	s.changes.nodes.add(e.node.ID)
}

// stop tells a container's worker to end it, unless it has been told.
func (w *shard) stop(t *task, reason schemas.Status) {
	if t.stop == "" {
		// Whole seconds, rounded up, since that is what the worker is told.
		w.do(&stopped{task: t, reason: reason, graceSeconds: int64((w.s.config.StopGrace + schemas.Second - 1) / schemas.Second)})
	}
}

// stopped asks for a container's end. It stays charged until then.
type stopped struct {
	task         *task
	reason       schemas.Status
	graceSeconds int64
	node         *node
	ask          *ask
}

func (e *stopped) code(c *codec) {
	c.task(&e.task, true)
	wire.String(&c.Codec, &e.reason)
	wire.Int(&c.Codec, &e.graceSeconds)
}

func (e *stopped) applyLeaf(s *Scheduler) {
	t := e.task
	t.stop, t.graceEnds, e.node = e.reason, s.now.Add(schemas.Duration(e.graceSeconds)*schemas.Second), t.node
	e.ask = t.ask
	t.request.overran = t.request.overran || e.reason == schemas.StopOverran
	if e.reason == schemas.StopOverran && t.request.waiting > 0 {
		t.request.reorder()
	}
}

func (e *stopped) applyShared(s *Scheduler) {
	t, r := e.task, e.task.request
	s.timers.overruns.Clear(t.overrun)
	s.doubtFrom(e.node, t.graceEnds)
	s.forecast++
	e.ask.lane.addStopping(r.shape.size, 1)
	r.ask.lane.markStale()
	s.decide(&schemas.Stop{Container: t.name, App: r.app.name, Request: r.id, Node: e.node.name, Reason: e.reason, GraceSeconds: e.graceSeconds})
}
