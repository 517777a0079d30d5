package ledger

import (
	"cmp"
	"iter"
	"maps"
	"slices"

	"example.com/allot/internal/wire"
	"example.com/allot/scheduler/internal/faults"
)

// Each function here writes a thing that exists, or reads one and adds it to the ledger.

func (c *codec) partitionUser(in *PartitionUser) {
	var q *Queue
	var u *User
	var p *Partition
	if !c.Reading {
		q, u, p = in.User.Queue, in.User.User, in.Queue.Partition
	}
	c.queue(&q)
	c.user(&u)
	c.partition(&p)
	if c.Reading {
		in = c.l.ensurePartitionUser(c.l.ensureQueueUser(q, u), c.l.QueueIn(q, p))
	}
	wire.Int(&c.Codec, &in.Since)
	in.Used.CodeSum(&c.Codec, c.l.Names)
	if c.extended {
		in.Account.Code(&c.Codec)
	}
}

// wholeApp is given the snapshot that is being written, or nil.
func (c *codec) wholeApp(a *App, x *Snapshot) {
	l, w := c.l, &c.Codec
	wire.Int(w, &a.ID)
	wire.Int(w, &a.Serial)
	wire.String(w, &a.Name)
	c.user(&a.User)
	c.queue(&a.Queue)
	wire.Int(w, &a.Since)
	wire.String(w, &a.Finish)
	wire.Bool(w, &a.Started)
	wire.Bool(w, &a.Failed)
	admitted := c.present(a.Admitted)
	if !c.expect(func() bool { return l.apps.IsFree(a.ID) }, "a new app") {
		return
	}
	if c.Reading {
		l.addApp(a)
		l.StartedApps += oneIf(a.Started)
		l.setAdmitted(a, admitted)
		l.recount(a)
		l.note(AppChanged, int32(a.ID))
	}
	wire.Int(w, &a.IdleSince)
	a.Latest.Code(w)
	c.tallies(&a.Tallies, x)
	for i := range wire.Length(w, len(a.Partitions)) {
		var p *Partition
		if !c.Reading {
			p = a.Partitions[i].Queue.Partition
		}
		c.partition(&p)
		l.ensurePartitionApp(a, p).Used.CodeSum(w, l.Names)
	}
	if count := wire.Length(w, a.Open); c.Reading {
		c.readRequests(a, count)
	} else {
		c.writeRequests(a)
	}
}

func (c *codec) tallies(t *faults.Tallies[*Node], x *Snapshot) {
	var successes map[*Node]int64
	if !c.Reading {
		successes = t.Successes(x.nodes)
	}
	c.eachNode(maps.Keys(successes), func(n *Node) {
		count := successes[n]
		wire.Int(&c.Codec, &count)
		if c.Reading {
			t.AddSuccesses(n.serial, count)
		}
	})
	c.eachNode(maps.Keys(t.Troubles), func(n *Node) {
		t.Change(n, func(tally *faults.Tally) { tally.Code(&c.Codec) })
	})
}

// wasForgotten reports whether a node went before the snapshot began, so that nothing in it may name the node.
func (c *codec) wasForgotten(n *Node) bool { return n.snapshot != c.l.snapshots }

// eachNode codes a set of nodes, each followed by whatever code adds.
func (c *codec) eachNode(set iter.Seq[*Node], code func(*Node)) {
	nodes := slices.DeleteFunc(slices.Collect(set), c.wasForgotten)
	slices.SortFunc(nodes, func(a, b *Node) int { return cmp.Compare(a.ID, b.ID) })
	wire.Slice(&c.Codec, &nodes, func(_ *wire.Codec, n **Node) {
		c.node(n)
		if c.Err == nil {
			code(*n)
		}
	})
}
