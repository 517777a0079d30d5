package scheduler

import (
	"cmp"
	"iter"
	"maps"
	"slices"

	"example.com/allot/scheduler/wire"
)

// Each function here writes a thing that exists, or reads one and adds it to the scheduler.

func (c *codec) account(a *account) {
	var q *queue
	var u *user
	var p *partition
	if !c.Reading {
		q, u, p = a.member.queue, a.member.user, a.lane.partition
	}
	c.queue(&q)
	c.user(&u)
	if c.partition(&p); c.Reading {
		a = c.s.account(c.s.member(q, u), q.lane(p))
	}
	wire.Int(&c.Codec, &a.since)
	a.used.CodeSum(&c.Codec)
}

func (c *codec) wholeApp(a *app) {
	s, w := c.s, &c.Codec
	if c.Reading {
		a = &app{requests: map[string]*request{}}
	}
	wire.Int(w, &a.handle)
	wire.Int(w, &a.serial)
	wire.String(w, &a.name)
	c.user(&a.user)
	c.queue(&a.queue)
	wire.Int(w, &a.since)
	wire.String(w, &a.finish)
	admitted := a.admitted
	for _, flag := range [...]*bool{&a.started, &a.failed, &admitted} {
		wire.Bool(w, flag)
	}
	if !c.expect(func() bool { return s.apps.isFree(a.handle) }, "a new app") {
		return
	}
	if c.Reading {
		s.addApp(a)
		s.stats.Apps.Running += oneIf(a.started)
		s.setAdmitted(a, admitted)
	}
	// Every app is idle unless a request, as it is read, says otherwise.
	if wire.Int(w, &a.idleSince); c.Reading {
		s.timers.idleApps.Set(&a.idle, a, a.idleSince, a.serial)
	}
	a.history.Code(w)
	c.tallies(&a.tallies)
	for i := range wire.Length(w, len(a.asks)) {
		var p *partition
		if !c.Reading {
			p = a.asks[i].lane.partition
		}
		c.partition(&p)
		s.ask(a, p).used.CodeSum(w)
	}
	requests := a.openRequests()
	wire.Slice(w, &requests, func(_ *wire.Codec, r **request) { c.wholeRequest(a, *r) })
	if c.Reading {
		a.recount()
		s.appChanged(a)
	}
}

// inSnapshot is false for a node that was forgotten before the snapshot began.
func (c *codec) inSnapshot(n *node) bool { return n.snapshot == c.s.snapshots }

func (c *codec) tallies(x *tallies) {
	c.eachNode(maps.Keys(x.successes), func(n *node) {
		count := x.successes[n]
		if wire.Int(&c.Codec, &count); c.Reading {
			x.addSuccesses(n, count)
		}
	})
	c.eachNode(maps.Keys(x.troubles), func(n *node) {
		tally := x.on(n)
		if tally.Code(&c.Codec); c.Reading && blames(tally) {
			x.blamed = append(x.blamed, n)
		}
	})
}

// eachNode codes a set of nodes, each followed by whatever code adds.
func (c *codec) eachNode(set iter.Seq[*node], code func(*node)) {
	nodes := slices.DeleteFunc(slices.Collect(set), func(n *node) bool { return !c.inSnapshot(n) })
	slices.SortFunc(nodes, func(a, b *node) int { return cmp.Compare(a.ID, b.ID) })
	wire.Slice(&c.Codec, &nodes, func(_ *wire.Codec, n **node) {
		if c.node(n); c.Err == nil {
			code(*n)
		}
	})
}

func (c *codec) wholeRequest(a *app, r *request) {
	s, w := c.s, &c.Codec
	var p *partition
	var key []byte
	var permits int
	if c.Reading {
		r = &request{app: a}
	} else if p, key = r.partition(), []byte(r.shape.key); r.shape.master {
		permits = r.permits.count
	}
	indexes := len(r.tasks)
	r.code(w)
	wire.Ints(w, &r.handle, &r.fresh, &indexes, &permits)
	wire.Ints(w, &r.outcome.succeeded, &r.outcome.failed, &r.outcome.cancelled)
	wire.Int(w, &r.serial)
	wire.Int(w, &r.bytes)
	wire.Int(w, &r.accepted)
	wire.Int(w, &r.handicap)
	wire.Bool(w, &r.cancelled)
	wire.Bool(w, &r.overran)
	c.partition(&p)
	wire.Bytes(w, &key)
	c.requestMeta(r)
	if c.extended {
		wire.Int(w, &r.outcome.expired)
	}
	if !c.expect(func() bool { return s.isNew(r, key) && indexes+r.fresh <= r.count }, "a new request") {
		return
	}
	if c.Reading {
		s.addRequest(r, p, key)
		r.tasks = make([]*task, indexes)
		if r.shape.master {
			a.masters = append(a.masters, r)
		}
	}
	if r.gang != nil {
		wire.Bool(w, &r.gang.broken)
		wire.Bool(w, &r.gang.reruns)
		c.record(&r.gang.record)
	}
	waiting := r.fresh + c.tasks(r)
	if c.Reading {
		r.addWaiting(waiting)
		s.waitingChanged(r, waiting)
		for range min(permits, waiting) / r.shape.unit() {
			s.apply(&permitted{request: r})
		}
	}
	c.promise(r)
}

// tasks returns how many of them are requeued.
func (c *codec) tasks(r *request) (requeued int) {
	open := 0
	for _, t := range r.tasks {
		open += oneIf(t != nil)
	}
	index := -1
	for range wire.Length(&c.Codec, open) {
		gap := 1
		for !c.Reading && r.tasks[index+gap] == nil {
			gap++
		}
		wire.Int(&c.Codec, &gap)
		if index += gap; c.Reading {
			r.tasks[index] = &task{request: r, index: index}
		}
		requeued += oneIf(c.wholeTask(r.tasks[index]))
	}
	return requeued
}

func (c *codec) wholeTask(t *task) (requeued bool) {
	s, w, r := c.s, &c.Codec, t.request
	running, hasPast, sinceAccepted := t.node != nil, t.past != nil, t.since-r.accepted
	wire.Int(w, &t.attempt)
	wire.Int(w, &sinceAccepted)
	wire.Bool(w, &running)
	if wire.Bool(w, &hasPast); c.Reading {
		t.name, t.since = containerName(r, t.index, t.attempt), r.accepted+sinceAccepted
	}
	if hasPast {
		requeued = c.past(t)
	}
	if !running {
		return requeued
	}
	charged := slices.Index(r.app.asks, t.ask)
	c.node(&t.node)
	wire.Int(w, &charged)
	wire.Bool(w, &t.slow)
	wire.Bool(w, &t.backfills)
	if wire.String(w, &t.stop); t.stop != "" {
		wire.Int(w, &t.graceEnds)
	}
	if t.attempt == 0 {
		t.waitMS = int64(sinceAccepted)
	} else if c.extended {
		wire.Int(w, &t.waitMS)
	}
	if c.Reading && c.Err == nil {
		t.ask = r.app.asks[charged]
		t.chargeLeaf(s.now, 1)
		s.seat(t)
	}
	return false
}

func (c *codec) past(t *task) (requeued bool) {
	if c.Reading {
		t.past = new(past)
	}
	w, p := &c.Codec, t.past
	requeued = p.entry.Linked()
	wire.Bool(w, &p.lost)
	c.record(&p.record)
	if wire.Bool(w, &requeued); c.Reading && requeued {
		t.requeue()
	}
	return requeued
}

func (c *codec) record(x *record) {
	wire.Ints(&c.Codec, &x.failures, &x.losses)
	known := slices.DeleteFunc(slices.Clone(x.failedOn), func(n *node) bool { return !c.inSnapshot(n) })
	if wire.Slice(&c.Codec, &known, func(_ *wire.Codec, n **node) { c.node(n) }); c.Reading {
		x.failedOn = known
	}
}

func (c *codec) promise(r *request) {
	s, w := c.s, &c.Codec
	reservations := slices.Clone(r.reservations())
	wire.Slice(w, &reservations, func(w *wire.Codec, stored **reservation) {
		res := cmp.Or(*stored, &reservation{request: r})
		wire.Int(w, &res.serial)
		wire.Bool(w, &res.claimed)
		if c.node(&res.node); c.Reading && c.Err == nil {
			(&reserved{res}).applyLeaf(s)
			s.addReservation(res)
		}
	})
	hold, holds := held{request: r}, r.holdsHeadroom()
	if holds {
		hold.queue = r.promise.holdsAt.queue
	}
	if wire.Bool(w, &holds); holds {
		if c.queue(&hold.queue); c.Reading && c.Err == nil {
			s.apply(&hold)
		}
	}
}
