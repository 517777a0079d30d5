package ledger

import (
	"cmp"
	"iter"
	"maps"
	"slices"

	"example.com/allot/scheduler/internal/recent"
	"example.com/allot/scheduler/internal/terms"
	"example.com/allot/scheduler/internal/wire"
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
	in.Used.CodeSum(&c.Codec)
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
		l.ensurePartitionApp(a, p).Used.CodeSum(w)
	}
	count := wire.Length(w, a.Open)
	if !c.Reading {
		for r := range l.Requests(a) {
			c.writeRequest(r)
		}
		return
	}
	for i := 0; i < count && c.Err == nil; i++ {
		c.readRequest(a)
	}
}

func (c *codec) tallies(t *Tallies, x *Snapshot) {
	var successes map[*Node]int64
	if !c.Reading {
		successes = t.successesOn(x.nodes)
	}
	c.eachNode(maps.Keys(successes), func(n *Node) {
		count := successes[n]
		wire.Int(&c.Codec, &count)
		if c.Reading {
			t.addSuccesses(n, count)
		}
	})
	c.eachNode(maps.Keys(t.Troubles), func(n *Node) {
		tally := t.ensure(n)
		tally.Code(&c.Codec)
		if c.Reading && blames(tally) {
			t.Blamed = append(t.Blamed, n)
		}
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

// storedRequest is a request up to its containers.
type storedRequest struct {
	terms.Request
	row       Request
	permits   int
	partition *Partition
}

func (s *storedRequest) code(c *codec) {
	w, r := &c.Codec, &s.row
	s.Code(w)
	wire.Int(w, &r.ID)
	wire.Int(w, &r.Fresh)
	wire.Int(w, &r.Placed)
	wire.Int(w, &s.permits)
	wire.Int(w, &r.succeeded)
	wire.Int(w, &r.failed)
	wire.Int(w, &r.cancelled)
	wire.Int(w, &r.Serial)
	wire.Int(w, &s.Bytes)
	wire.Int(w, &r.Accepted)
	wire.Int(w, &r.handicapMS)
	wire.Bool(w, &r.Cancelled)
	wire.Bool(w, &r.Overran)
	c.partition(&s.partition)
	wire.View(w, &s.Shape)
	if c.extended {
		c.termsMeta(&s.Terms)
		wire.Int(w, &r.expired)
	}
}

func (c *codec) writeRequest(r *Request) {
	l := c.l
	s := storedRequest{row: *r, permits: l.Permits(r), partition: l.Owner(r).Queue.Partition}
	s.Terms = terms.Terms{
		Name: l.requestName(r), Kind: l.Kind(r), Count: r.Count, Priority: r.Priority, Retries: r.Retries, MaxLosses: r.MaxLosses,
		Gang: r.Gang, Expected: r.Expected(), Digest: r.Digest, Extras: l.Extras(r),
	}
	s.Bytes, s.Shape = r.bytes, l.Shape(r).key
	s.code(c)
	c.containers(r)
	c.holding(r)
}

func (c *codec) readRequest(a *App) {
	l := c.l
	var s storedRequest
	s.code(c)
	s.Key = recent.KeyOf(a.Name, s.Name)
	stored := &s.row
	fits := func() bool { return l.requestIDs.IsFree(stored.ID) && stored.Placed+stored.Fresh <= s.Count }
	if !c.expect(fits, "a free id, and no more containers than its count") || !c.expectNew(a, &s.Request) {
		return
	}
	owner := l.ensurePartitionApp(a, s.partition)
	r := l.addRequest(stored.ID, owner, &s.Request, s.Shape)
	r.Fresh, r.Serial, r.Accepted, r.handicapMS = stored.Fresh, stored.Serial, stored.Accepted, stored.handicapMS
	r.succeeded, r.failed, r.cancelled, r.expired = stored.succeeded, stored.failed, stored.cancelled, stored.expired
	r.Cancelled, r.Overran = stored.Cancelled, stored.Overran
	for range stored.Placed {
		l.addIndex(r)
	}
	waiting := int(r.Fresh) + c.containers(r)
	if waiting > 0 {
		l.addWaiting(r, owner, waiting)
		l.addPermits(r, min(s.permits, waiting))
	}
	l.recount(a)
	c.holding(r)
}

// containers returns how many of them are requeued.
func (c *codec) containers(r *Request) (requeued int) {
	l, w := c.l, &c.Codec
	if r.Gang {
		g := l.Gang(r)
		wire.Bool(w, &g.Broken)
		wire.Bool(w, &g.Reruns)
		c.past(&g.Past)
	}
	count := 0
	if !c.Reading {
		for range l.Containers(r) {
			count++
		}
	}
	// Each index is stored as its distance from the one before.
	index := int32(-1)
	for range wire.Length(w, count) {
		gap := int32(1)
		for !c.Reading && l.ContainerAt(r, index+gap) == nil {
			gap++
		}
		wire.Int(w, &gap)
		index += gap
		if !c.expect(func() bool { return gap > 0 && index < r.Placed }, "an index that was placed") {
			break
		}
		if c.Reading {
			l.addContainer(r, index)
		}
		requeued += oneIf(c.wholeContainer(r, l.ContainerAt(r, index)))
	}
	return requeued
}

func (c *codec) wholeContainer(r *Request, container *Container) (requeued bool) {
	l, w := c.l, &c.Codec
	sinceAccepted := container.Since - r.Accepted
	wire.Int(w, &container.Attempt)
	wire.Int(w, &sinceAccepted)
	container.Since = r.Accepted + sinceAccepted
	wire.Bool(w, &container.Running)
	wire.Bool(w, &container.hasPast)
	if container.hasPast {
		wire.Bool(w, &container.WasLost)
		c.past(l.pasts.At(container.ID))
		requeued = c.present(container.Requeued)
	}
	if c.Reading && requeued {
		l.requeue(r, container)
	}
	if container.Running {
		c.runningContainer(r, container)
	}
	return requeued
}

func (c *codec) runningContainer(r *Request, container *Container) {
	l, w, a := c.l, &c.Codec, c.l.Owner(r).App
	var n *Node
	var charged int
	if !c.Reading {
		n, charged = l.Node(container.Node), slices.Index(a.Partitions, l.PartitionApp(container.Charged))
	}
	c.node(&n)
	wire.Int(w, &charged)
	wire.Bool(w, &container.Slow)
	wire.Bool(w, &container.Backfills)
	c.stop(&container.Stop)
	if container.Stop != 0 {
		wire.Int(w, &container.GraceEnds)
	}
	if container.Attempt == 0 {
		container.WaitMS = int64(container.Since - r.Accepted)
	} else if c.extended {
		wire.Int(w, &container.WaitMS)
	}
	if c.Reading && c.Err == nil {
		container.Node, container.Charged = n.ID, a.Partitions[charged].ID
		l.occupy(r, container, a.Partitions[charged], n)
	}
}

func (c *codec) past(p *Past) {
	wire.Ints(&c.Codec, &p.Failures, &p.Losses)
	known := slices.DeleteFunc(slices.Clone(p.FailedOn), c.wasForgotten)
	wire.Slice(&c.Codec, &known, func(_ *wire.Codec, n **Node) { c.node(n) })
	if c.Reading {
		p.FailedOn = known
	}
}

func (c *codec) holding(r *Request) {
	l, h := c.l, c.l.Holding(r)
	for i := range wire.Length(&c.Codec, len(h.Reservations)) {
		res := &Reservation{Request: r}
		if !c.Reading {
			res = h.Reservations[i]
		}
		wire.Int(&c.Codec, &res.serial)
		wire.Bool(&c.Codec, &res.Claimed)
		c.node(&res.Node)
		if c.Reading && c.Err == nil {
			l.addReservation(res)
		}
	}
	if !c.present(h.HeadroomAt != nil) {
		return
	}
	hold := headroomHeld{request: r}
	if !c.Reading {
		hold.queue = h.HeadroomAt.Queue
	}
	c.queue(&hold.queue)
	if c.Reading && c.Err == nil {
		hold.apply(l)
	}
}
