package ledger

import (
	"iter"
	"slices"

	"example.com/allot/internal/wire"
	"example.com/allot/scheduler/internal/history"
	"example.com/allot/scheduler/internal/resource"
	"example.com/allot/scheduler/internal/terms"
	"example.com/allot/scheduler/internal/timer"
	"example.com/allot/schemas"
)

// Container is one index of a request, from its first start on. It is the same row for each attempt.
type Container struct {
	ID             ContainerID
	Request        RequestID
	Index, Attempt int32
	// Node and Charged are those of the latest attempt. Charged differs from the request's Owner if it borrows.
	Node    NodeID
	Charged PartitionAppID
	// Since is when the attempt started, or when the wait for the next one did.
	Since schemas.Time
	// WaitMS is how long the attempt had waited when it started.
	WaitMS int64
	// GraceEnds counts once it has a Stop.
	GraceEnds   schemas.Time
	placeOnNode int32
	// Stop is why allot has told the worker to end it.
	Stop              Stop
	Running, Requeued bool
	// Delayed is set while it pauses before a retry. Since is then when the pause will end.
	Delayed bool
	// Backfills means that it started in room that was reserved for another.
	Backfills bool
	// Slow is set once its worker has said so.
	Slow bool
	// Sight is 0 unless it runs.
	Sight Sight
	// WasLost is set if its last attempt was lost, and so may yet report success.
	WasLost bool
	// hasPast is set once an attempt has ended and the row was kept.
	hasPast bool
}

// Past is what earlier attempts leave behind, for one container or for a whole gang.
type Past struct {
	// Failures and Losses count the attempts that used up one of the request's retries, and one of its max_losses.
	Failures, Losses int32
	FailedOn         []*Node
}

// Stop is the reason for which a container was told to end, or 0.
type Stop uint8

// The reasons for a stop.
const (
	StopCancelled Stop = iota + 1
	StopPreempted
	StopGang
	StopOverran
	StopDeadline
	StopDrained
)

func stopStatuses() []schemas.Status {
	return []schemas.Status{
		"", schemas.StopCancelled, schemas.StopPreempted, schemas.StopGang, schemas.StopOverran, schemas.StopDeadline, schemas.StopDrained,
	}
}

// Status is the reason as records have it.
func (s Stop) Status() schemas.Status { return stopStatuses()[s] }

func (c *codec) stop(s *Stop) {
	status := s.Status()
	wire.String(&c.Codec, &status)
	if c.expect(func() bool { return slices.Contains(stopStatuses(), status) }, "a known reason to stop") && c.Reading {
		*s = Stop(slices.Index(stopStatuses(), status))
	}
}

// Container returns a container by its id. It may have ended in this round.
func (l *Ledger) Container(id ContainerID) *Container { return l.containerRows.Get(id) }

// ContainerAt returns the request's container with an index, or nil if that has yet to start or is over.
func (l *Ledger) ContainerAt(r *Request, index int32) *Container {
	if index < 0 || index >= r.Placed {
		return nil
	}
	id := *l.containerRef(r, index)
	if id == none {
		return nil
	}
	return l.Container(id)
}

func (l *Ledger) containerRef(r *Request, index int32) *ContainerID {
	if r.Count == 1 {
		return &r.only
	}
	return &l.detailsOf(r).containers[index]
}

// Containers yields the request's containers by index, running or not.
func (l *Ledger) Containers(r *Request) iter.Seq[*Container] {
	return func(yield func(*Container) bool) {
		for index := range r.Placed {
			if c := l.ContainerAt(r, index); c != nil && !yield(c) {
				return
			}
		}
	}
}

// FindContainer returns the container whose latest attempt has a name, or nil.
func (l *Ledger) FindContainer(name *terms.ContainerName) *Container {
	r := l.FindRequest(name.Key, schemas.AppName{Source: name.Source, Name: name.App}, name.Request)
	if r == nil {
		return nil
	}
	if c := l.ContainerAt(r, int32(name.Index)); c != nil && int(c.Attempt) == name.Attempt {
		return c
	}
	return nil
}

// RequestOf returns a container's request.
func (l *Ledger) RequestOf(c *Container) *Request { return l.Request(c.Request) }

// Borrows reports whether a running container is on a node that another partition has lent.
func (l *Ledger) Borrows(c *Container) bool { return c.Charged != l.RequestOf(c).Owner }

// SortKey puts containers in a fixed order: by the arrival of their requests, and then by index.
func (l *Ledger) SortKey(c *Container) uint64 {
	return l.RequestOf(c).Serial*schemas.MaxCount + uint64(c.Index)
}

// Past returns what a container's earlier attempts have left behind. For a member of a gang, it is the gang's.
func (l *Ledger) Past(c *Container) Past {
	if r := l.RequestOf(c); r.Gang {
		return l.Gang(r).Past
	}
	if past := l.pasts.Peek(c.ID); past != nil {
		return *past
	}
	return Past{}
}

// addIndex gives the request one more index that has been placed, which has no container yet.
func (l *Ledger) addIndex(r *Request) {
	r.Placed++
	if r.Count > 1 {
		d := l.detailsOf(r)
		d.containers = append(d.containers, none)
	}
}

func (l *Ledger) addContainer(r *Request, index int32) *Container {
	id := l.containerIDs.Next()
	l.containerIDs.Take(id)
	*l.containerRef(r, index) = id
	c := l.containerRows.At(id)
	*c = Container{ID: id, Request: r.ID, Index: index, Since: l.FreshSince(r)}
	return c
}

func (l *Ledger) dropContainer(r *Request, c *Container) {
	*l.containerRef(r, c.Index) = none
	l.containerIDs.Retire(c.ID)
}

// Slot is where a container starts.
type Slot struct {
	Node     *Node
	Locality schemas.Locality
	// Backfills means that it uses room that is reserved for another.
	Backfills bool
}

// Start runs one of a request's waiting containers.
func (l *Ledger) Start(r *Request, index int32, at Slot) {
	e := started{r, index, at}
	e.code(l.write(opStarted))
	e.apply(l)
}

type started struct {
	request *Request
	index   int32
	Slot
}

func (e *started) code(c *codec) {
	c.request(&e.request)
	wire.Int(&c.Codec, &e.index)
	c.node(&e.Node)
	wire.String(&c.Codec, &e.Locality)
	wire.Bool(&c.Codec, &e.Backfills)
	c.expect(func() bool {
		r, again := e.request, c.l.ContainerAt(e.request, e.index)
		return c.l.Shape(r).Sized() && (e.index == r.Placed && r.NeverStarted > 0 || again != nil && again.Requeued)
	}, "a container that waits")
}

func (e *started) apply(l *Ledger) {
	r, n := e.request, e.Node
	owner, sh := l.Owner(r), l.Shape(r)
	a := owner.App
	l.preserve(a)

	c := l.nextAttempt(r, e.index)
	c.Attempt = max(c.Attempt, l.leastAttempt(r))
	charged := owner
	if n.Partition != owner.Queue.Partition {
		charged = l.ensurePartitionApp(a, n.Partition)
	}
	c.Running, c.Node, c.Charged = true, n.ID, charged.ID
	c.WaitMS, c.Since = int64(l.Now-c.Since), l.Now
	c.Slow, c.Backfills, c.Stop = false, e.Backfills, 0
	if l.Config.StartsWithin() != schemas.Never {
		(&sighted{c, Awaited}).apply(l)
	}
	if r.Gang {
		r.succeeded = 0
	}
	if r.hasDetails {
		l.detailsOf(r).firstReserved = timer.Never
	}
	if !a.Started {
		l.markStarted(a)
	}
	l.accountContainer(r, charged, true)
	l.occupy(r, c, charged, n)
	if r.IsMaster() {
		l.addPermits(r, -min(l.Permits(r), 1))
	}
	l.addWaiting(r, owner, -1)
	l.countStart(r, c, charged, e.Locality)
	n.Totals.Launched++
	l.Streaks.Start(&n.Record, a.User.Name, l.Now)
	l.addCost(r, sh)

	d := l.output.Allocates.Next()
	d.Container, d.Request = l.containerNames(a, r, c)
	d.App, d.Queue, d.User, d.Kind = a.Name, a.Queue.Path, a.User.Name, l.Kind(r)
	d.Source, d.Inherited = a.Reader(d.Request)
	d.Index, d.Attempt, d.WaitMS = int(c.Index), int(c.Attempt), c.WaitMS
	d.Node, d.Worker, d.Resources, d.Locality = n.Name, n.Worker, sh.Resources, e.Locality
	if r.Gang {
		d.GangLeader = l.Node(l.ContainerAt(r, 0).Node).Name
		d.Gang = l.Gang(r).Meeting.introduce(c.Index)
	}
	if r.hasExtras {
		extras := l.copyExtras(r)
		d.Payload, d.Meta = extras.Payload, extras.Meta
	}
	l.decide(d)
}

// nextAttempt returns the container of an index that is about to start, and takes it from those that wait.
func (l *Ledger) nextAttempt(r *Request, index int32) *Container {
	if index == r.Placed {
		r.NeverStarted--
		l.addIndex(r)
		return l.addContainer(r, index)
	}
	c := l.ContainerAt(r, index)
	l.unqueue(r, c)
	c.Attempt++
	return c
}

func (l *Ledger) countStart(r *Request, c *Container, charged *PartitionApp, locality schemas.Locality) {
	// A request that is tied to its places may wait for reasons of its own, so it says nothing of what others can expect.
	typical := !r.HasPlaces || !l.Extras(r).Strict
	entry := history.Entry{At: l.Now, WaitMS: c.WaitMS}
	if typical {
		charged.App.Latest.Add(entry)
		l.Shape(r).Latest.Add(entry)
	}
	for q := charged.Queue; q != nil; q = q.Parent {
		q.Counters.CountStart(locality, c.WaitMS)
		if typical {
			q.Counters.Latest.Add(entry)
		}
	}
}

// occupy puts a running container on its node, and into every sum.
func (l *Ledger) occupy(r *Request, c *Container, charged *PartitionApp, n *Node) {
	c.placeOnNode = int32(len(n.Containers))
	n.Containers = append(n.Containers, c.ID)
	l.charge(r, c, charged, n, 1)
	l.noteContainer(ContainerStarted, r, c)
}

// vacate undoes occupy.
func (l *Ledger) vacate(r *Request, c *Container, charged *PartitionApp, n *Node) {
	if c.Sight != 0 {
		(&sighted{c, 0}).apply(l)
	}
	last := len(n.Containers) - 1
	moved := n.Containers[last]
	n.Containers[c.placeOnNode] = moved
	l.Container(moved).placeOnNode = c.placeOnNode
	n.Containers = n.Containers[:last]
	if n.Devices != nil {
		n.Devices.TakeBack(c.ID)
	}
	l.charge(r, c, charged, n, -1)
	l.noteContainer(ContainerEnded, r, c)
}

// charge counts a running container, or with times -1 ceases to.
func (l *Ledger) charge(r *Request, c *Container, charged *PartitionApp, n *Node, times int) {
	a, size := charged.App, l.Shape(r).Size
	r.Running += int32(times)
	a.Running += times
	n.Used.Add(size, times)
	charged.Used.Change(l.Now, size, times)
	charged.User.Used.Change(l.Now, size, times)
	l.noteLimited(a.Queue, charged.User)
	for q := charged.Queue; q != nil; q = q.Parent {
		q.Used.Change(l.Now, size, times)
		q.Containers.Running += times
	}
	if c.Stop != 0 {
		charged.Queue.addStopping(n, size, times)
	}
	if r.IsMaster() {
		charged.holdMasters(size, times)
		n.Masters.Add(size, times)
		for q := charged.Queue; q != nil; q = q.Parent {
			q.Masters.Add(size, times)
		}
	}
	if charged.ID != r.Owner {
		l.chargeBorrower(l.Owner(r), n, size, times)
	}
}

func (l *Ledger) chargeBorrower(owner *PartitionApp, n *Node, size resource.Vector, times int) {
	owner.Borrowed.Add(size, times)
	owner.User.Borrowed.Add(size, times)
	for q := owner.Queue; q != nil; q = q.Parent {
		q.Borrowed.Add(size, times)
	}
	n.countLent(-1)
	n.Borrowers += times
	n.countLent(1)
	l.note(AppChanged, int32(owner.App.ID))
}

func (q *PartitionQueue) addStopping(n *Node, size resource.Vector, times int) {
	n.Stopping.Add(size, times)
	for ; q != nil; q = q.Parent {
		q.Stopping.Add(size, times)
	}
}
