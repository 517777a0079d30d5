package scheduler

import (
	"cmp"
	"maps"
	"slices"

	"example.com/allot/scheduler/faults"
	"example.com/allot/scheduler/share"
	"example.com/allot/scheduler/wire"
	"example.com/allot/schemas"
)

// Each function here writes a thing that exists, or reads one and adds it to the scheduler.

func (x *Snapshot) writeCluster() {
	s, c := x.s, &x.c
	c.tag(tagCluster)
	c.cluster()
	for _, p := range s.partitions {
		c.tag(tagPartition)
		c.wholePartition(p)
	}
	for queues := []*queue{s.root}; len(queues) > 0; queues = append(queues[1:], queues[0].sortedChildren()...) {
		c.tag(tagExtendedQueue)
		c.wholeQueue(queues[0])
	}
	for _, name := range slices.Sorted(maps.Keys(s.drains)) {
		e := drained{node: name}
		e.deadline, e.hasDeadline = s.drains[name].deadline.At()
		c.tag(tagDrain)
		e.code(c)
	}
	for _, o := range s.outages {
		c.tag(tagOutage)
		(&outageEnded{start: o.start, end: o.end}).code(c)
	}
	for n := range s.nodes.all {
		n.snapshot = x.number
		c.tag(tagExtendedNode)
		c.wholeNode(n)
	}
}

// mostHandles is far more than the budgets of a real cluster allow, and keeps damage from taking all memory.
const mostHandles = 1 << 27

func (c *codec) cluster() {
	s := c.s
	wire.Ints(&c.Codec, &s.seq, &s.serial)
	wire.Strings(&c.Codec, (*[]string)(&s.names))
	apps, requests, nodes := len(s.apps.items), len(s.requests.items), len(s.nodes.items)
	wire.Ints(&c.Codec, &apps, &requests, &nodes)
	config := s.config
	c.config(&config)
	if c.expect(func() bool { return max(apps, requests, nodes) <= mostHandles }, "fewer things") && c.Reading {
		s.apps.items, s.requests.items, s.nodes.items = make([]*app, apps), make([]*request, requests), make([]*node, nodes)
		s.configure(config)
	}
}

func (c *codec) config(config **schemas.Config) {
	var text []byte
	if !c.Reading {
		text = (*config).JSON()
	}
	if wire.Bytes(&c.Codec, &text); c.Reading && c.Err == nil {
		var err error
		if *config, err = schemas.ParseStoredConfig(text); err != nil {
			c.Fail(err)
		}
	}
}

func (c *codec) partition(p **partition) {
	var name string
	if !c.Reading {
		name = (*p).name
	}
	if wire.String(&c.Codec, &name); c.Reading {
		*p = c.s.partition(name)
	}
}

func (c *codec) user(u **user) {
	var name string
	if !c.Reading {
		name = (*u).name
	}
	if wire.String(&c.Codec, &name); c.Reading {
		*u = c.s.user(name)
	}
}

func (c *codec) wholePartition(p *partition) {
	c.partition(&p)
	wire.Int(&c.Codec, &p.since)
	wire.Bool(&c.Codec, &p.declared)
}

func (c *codec) wholeQueue(q *queue) {
	var path string
	if !c.Reading {
		path = q.path
	}
	if wire.String(&c.Codec, &path); c.Reading {
		var missing []string
		if q, missing = c.s.findQueue(path); len(missing) > 0 {
			q = newCreatedQueue(q, missing[0])
			c.s.addQueue(q)
		}
	}
	wire.Int(&c.Codec, &q.since)
	if wire.Bool(&c.Codec, &q.removed); q.removed {
		// The configuration no longer has its settings.
		holder := schemas.DefaultConfig()
		holder.Root = *q.settings
		if c.config(&holder); c.Reading && c.Err == nil {
			q.adopt(&holder.Root)
		}
	}
	paidFor := q.creator != nil
	if wire.Bool(&c.Codec, &paidFor); paidFor {
		if c.user(&q.creator); c.Reading {
			c.s.spend(q.creator, schemas.Budgets{CreatedQueues: 1})
		}
	}
	hasHabits := q.habits != nil
	if wire.Bool(&c.Codec, &hasHabits); hasHabits {
		q.habits = cmp.Or(q.habits, new(share.Habits))
		q.habits.Code(&c.Codec)
	}
	idleSince, idle := q.idle.At()
	if wire.Bool(&c.Codec, &idle); idle {
		if wire.Int(&c.Codec, &idleSince); c.Reading {
			c.s.timers.idleQueues.Set(&q.idle, q, idleSince, q.hash)
		}
	}
	visited := slices.DeleteFunc(slices.Clone(c.s.partitions), func(p *partition) bool { return q.lanes[p] == nil || !q.lanes[p].visited })
	wire.Slice(&c.Codec, &visited, func(_ *wire.Codec, p **partition) {
		c.partition(p)
		q.lane(*p).codeCounters(&c.Codec)
		if c.extended {
			wire.Int(&c.Codec, &q.lane(*p).totals.Expired)
		}
	})
}

func (l *lane) codeCounters(c *wire.Codec) {
	l.visited = true
	l.used.CodeSum(c)
	l.history.Code(c)
	l.waits.Code(c)
	t, apps := &l.totals, &l.appTotals
	wire.Ints(c, &t.Allocated, &t.Succeeded, &t.Failed, &t.Killed, &t.Preempted, &t.Lost,
		&apps.Submitted, &apps.Succeeded, &apps.Failed, &apps.Killed,
		&l.locality.Node, &l.locality.Rack, &l.locality.Any, &l.firstWaits.Count, &l.firstWaits.SumMS)
	wire.Slice(c, &l.preemptedMS, wire.Float)
}

func (c *codec) wholeNode(n *node) {
	s, w := c.s, &c.Codec
	wire.Int(w, &n.ID)
	wire.String(w, &n.name)
	c.partition(&n.partition)
	wire.Slice(w, (*[]int64)(&n.Capacity), wire.Int)
	wire.String(w, &n.Rack)
	wire.Map(w, &n.Labels, wire.String)
	wire.String(w, &n.stated)
	wire.String(w, &n.state)
	var lostAt schemas.Time
	if n.lost {
		lostAt, _ = n.silence.At()
	}
	wire.Ints(w, &n.since, &n.stamp, &lostAt)
	for _, flag := range [...]*bool{&n.silent, &n.faulty, &n.doomed, &n.lost} {
		wire.Bool(w, flag)
	}
	faults.CodeTotals(w, &n.totals)
	n.record.Code(w, &s.mood)
	wire.Map(w, &n.listing.disowned, func(*wire.Codec, *struct{}) {})
	if c.extended {
		wire.String(w, &n.worker)
	}
	if c.extended && n.silent {
		wire.Int(w, &n.lastHeard)
	}
	if !c.expect(func() bool { return s.nodes.isFree(n.ID) }, "a new node") || !c.Reading {
		return
	}
	s.nodes.put(n.ID, n)
	s.nodesByName[n.name], n.Barred = n, len(n.listing.disowned) > 0
	s.enter(n, "")
	s.watchEvidence(n)
	if n.lost {
		s.timers.lostNodes.Set(&n.silence, n, lostAt, n.tie())
	}
}
