package ledger

import (
	"cmp"
	"maps"
	"slices"

	"example.com/allot/internal/wire"
	"example.com/allot/scheduler/internal/faults"
	"example.com/allot/scheduler/internal/history"
	"example.com/allot/schemas"
)

// Each function here writes a thing that exists, or reads one and adds it to the ledger.

func (x *Snapshot) writeCluster() {
	c, l := &x.c, x.c.l
	c.tag(tagCluster)
	c.cluster()
	if l.Separated {
		c.tag(tagSeparated)
	}
	if l.HasFractions {
		c.tag(tagFractions)
	}
	if l.attemptsSkipped.at != 0 {
		c.tag(tagAttemptsSkipped)
		l.attemptsSkipped.code(c)
	}
	x.writeRouters()
	for _, p := range l.Partitions {
		c.tag(tagPartition)
		c.wholePartition(p)
	}
	for queues := []*Queue{l.Root}; len(queues) > 0; queues = append(queues[1:], queues[0].SortedChildren()...) {
		c.tag(tagExtendedQueue)
		c.wholeQueue(queues[0])
		for _, p := range l.Partitions {
			if in := queues[0].Find(p); in != nil && (in.EverUsed || in.Parent == nil) {
				c.tag(tagQueueAccount)
				c.queueAccount(in)
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(l.drainsByName)) {
		x.writeDrain(l.drainsByName[name])
	}
	for _, o := range l.Outages {
		c.tag(tagOutage)
		(&outageEnded{o.Start, o.End}).code(c)
	}
	for n := range l.nodes.All {
		n.snapshot = x.number
		c.tag(tagNodeWithStreaks)
		c.wholeNode(n)
		c.writeNamedDevices(n)
		if n.Address != "" {
			c.tag(tagAddress)
			(&addressed{n, n.Address}).code(c)
		}
	}
}

// mostIDs is far more than the budgets of a real cluster allow, and keeps damage from taking all memory.
const mostIDs = 1 << 27

func (c *codec) cluster() {
	l := c.l
	apps, requests, nodes, config := l.apps.Len(), l.requestIDs.Len(), l.nodes.Len(), l.Config
	wire.Ints(&c.Codec, &l.Seq, &l.serial)
	wire.Strings(&c.Codec, (*[]string)(&l.Names))
	wire.Ints(&c.Codec, &apps, &requests, &nodes)
	c.config(&config)
	if c.expect(func() bool { return max(apps, requests, nodes) <= mostIDs }, "fewer things") && c.Reading {
		l.findGPU()
		l.apps.Reserve(apps)
		l.requestIDs.Reserve(requests)
		l.requestsByKey.Reserve(requests, l.Seq<<32^l.serial)
		l.nodes.Reserve(nodes)
		l.configure(config)
	}
}

func (c *codec) wholePartition(p *Partition) {
	c.partition(&p)
	wire.Int(&c.Codec, &p.Since)
	wire.Bool(&c.Codec, &p.Declared)
}

func (c *codec) wholeQueue(q *Queue) {
	l, w := c.l, &c.Codec
	if c.Reading {
		q = c.readQueuePath()
	} else {
		c.queue(&q)
	}
	wire.Int(w, &q.Since)
	wire.Bool(w, &q.Removed)
	if q.Removed {
		c.removedSettings(q)
	}
	if c.present(q.creator != nil) {
		c.user(&q.creator)
		if c.Reading {
			l.spend(q.creator, schemas.Budgets{CreatedQueues: 1})
		}
	}
	if c.present(q.Habits != nil) {
		q.Habits = cmp.Or(q.Habits, new(history.Habits))
		q.Habits.Code(w)
	}
	wire.Bool(w, &q.Idle)
	if q.Idle {
		wire.Int(w, &q.IdleSince)
	}
	if c.Reading {
		l.note(QueueChanged, int32(q.ID))
	}
	visited := slices.DeleteFunc(slices.Clone(l.Partitions), func(p *Partition) bool { return q.Find(p) == nil || !q.Find(p).EverUsed })
	wire.Slice(w, &visited, func(_ *wire.Codec, p **Partition) {
		c.partition(p)
		in := l.QueueIn(q, *p)
		in.EverUsed = true
		in.Used.CodeSum(w, l.Names)
		in.Counters.Code(w, l.Names, c.extended)
	})
}

// present codes whether something follows, and returns that.
func (c *codec) present(follows bool) bool {
	wire.Bool(&c.Codec, &follows)
	return follows
}

// readQueuePath adds the queue if the configuration does not list it. Its parent has come before.
func (c *codec) readQueuePath() *Queue {
	var path string
	wire.String(&c.Codec, &path)
	q, missing := c.l.FindQueue(path)
	if len(missing) > 0 {
		q = q.WouldCreate(missing[0])
		c.l.addQueue(q)
	}
	return q
}

// removedSettings codes those of a queue that the configuration no longer has, as the root of another.
func (c *codec) removedSettings(q *Queue) {
	holder := schemas.DefaultConfig()
	holder.Root = *q.Settings
	c.config(&holder)
	if c.Reading && c.Err == nil {
		q.adopt(&holder.Root)
	}
}

func (c *codec) wholeNode(n *Node) {
	l, w := c.l, &c.Codec
	wire.Int(w, &n.ID)
	wire.String(w, &n.Name)
	c.partition(&n.Partition)
	n.Capacity.CodeWhole(w, l.Names)
	wire.String(w, &n.Rack)
	wire.Map(w, &n.Labels, wire.String)
	wire.String(w, &n.Stated)
	wire.String(w, &n.State)
	lostAt := n.LostAt * schemas.Time(oneIf(n.Lost))
	wire.Ints(w, &n.Since, &n.Stamp, &lostAt)
	for _, flag := range [...]*bool{&n.Silent, &n.Faulty, &n.SaidDown, &n.Lost} {
		wire.Bool(w, flag)
	}
	faults.CodeTotals(w, &n.Totals)
	n.Record.Code(w, &l.RecentOutcomes)
	wire.Map(w, &n.Disowned, codeNothing)
	if c.extended {
		wire.String(w, &n.Worker)
	}
	if c.extended && n.Silent {
		wire.Int(w, &n.LastHeard)
	}
	if c.third {
		n.Record.CodeUsers(w, &l.Streaks)
	}
	if !c.expect(func() bool { return l.nodes.IsFree(n.ID) }, "a new node") || !c.Reading {
		return
	}
	n.RunsDisowned = len(n.Disowned) > 0
	l.addNode(n)
	l.countNode(n, "")
	n.LostAt = lostAt
	l.noteNode(EvidenceChanged, n)
}
