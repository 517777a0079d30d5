package ledger

import (
	"cmp"
	"iter"
	"slices"

	"example.com/allot/internal/wire"
	"example.com/allot/scheduler/internal/devices"
	"example.com/allot/scheduler/internal/faults"
	"example.com/allot/scheduler/internal/resource"
	"example.com/allot/scheduler/internal/rows"
	"example.com/allot/schemas"
)

// Node is a machine that has sent a heartbeat.
type Node struct {
	Used, Capacity, Reserved resource.Vector
	Containers               []ContainerID
	ID                       NodeID
	// serial is never used again for another node, as an ID is.
	serial uint32
	// Ready means that its State is ready, and that it has not said down.
	Ready bool
	// RunsDisowned is set while it runs containers that it was told to kill.
	RunsDisowned bool
	// SaidDown is set from a heartbeat that says down until the outcomes sent before it are read.
	Silent, Faulty, SaidDown, Lost bool
	// Forgotten is set only on a node that has gone in this round, or that is still in some container's past.
	Forgotten bool

	// Devices is nil until the node first names some.
	Devices *devices.Table[ContainerID]
	// ClosesAt is when a planned drain of it begins, or 0.
	ClosesAt schemas.Time

	Partition *Partition
	Name      string
	// Worker holds the node, if its heartbeats name one.
	Worker string
	// Reservations are oldest first.
	Reservations []*Reservation
	Totals       schemas.NodeTotals
	Record       faults.Record
	Rack         string
	Labels       map[string]string
	// Address is where others reach it, if its heartbeats say.
	Address string
	// Masters and Stopping are parts of Used. Borrowers counts the containers of other partitions.
	Masters, Stopping resource.Vector
	Borrowers         int
	// Unseen counts its containers with that Sight.
	Unseen int

	// Stated and Stamp are the state in the last heartbeat that changed anything, and that record's timestamp.
	Stated schemas.NodeState
	Stamp  schemas.Time
	// State is what was last announced.
	State schemas.NodeState
	// LastHeard counts while it is Silent, and LostAt while it is Lost.
	Since, LastHeard, LostAt schemas.Time
	// Disowned has the containers that it lists, that allot does not hold, and that it was told to kill.
	Disowned map[string]struct{}
	// snapshot is the number of the last one that has it.
	snapshot int
}

// Open reports whether the node may be given work at all.
func (n *Node) Open() bool { return n.Ready && !n.RunsDisowned && n.Used.Fits(n.Capacity) }

// Free is the room that no container uses, reserved or not.
func (n *Node) Free() resource.Vector { return n.Capacity.Minus(n.Used) }

// FindNode returns a node by its name, or nil.
func (l *Ledger) FindNode(name string) *Node { return l.nodesByName[name] }

// Node returns a node by its id. It may have been forgotten in this round.
func (l *Ledger) Node(id NodeID) *Node { return l.nodes.Get(id) }

// Nodes has them all by id. Only read it.
func (l *Ledger) Nodes() *rows.Registry[NodeID, Node] { return &l.nodes }

// NodeCount counts the nodes, lost ones too.
func (l *Ledger) NodeCount() int { return len(l.nodesByName) }

// RunningOn yields a node's containers, in no particular order. None may end meanwhile.
func (l *Ledger) RunningOn(n *Node) iter.Seq[*Container] {
	return func(yield func(*Container) bool) {
		for _, id := range n.Containers {
			if !yield(l.Container(id)) {
				return
			}
		}
	}
}

// SortedOn returns a node's containers by their SortKey.
func (l *Ledger) SortedOn(n *Node) []*Container {
	return slices.SortedFunc(l.RunningOn(n), func(a, b *Container) int { return cmp.Compare(l.SortKey(a), l.SortKey(b)) })
}

// uncountNode takes a node out of every count, so that it can be changed. countNode puts it back.
func (l *Ledger) uncountNode(n *Node) { l.addToCounts(n, -1) }

// countNode also announces the node's state, if that has changed.
func (l *Ledger) countNode(n *Node, reason string) {
	if state := l.stateOf(n); state != n.State && !n.SaidDown {
		n.State = state
		l.announce(n, reason)
	}
	n.ClosesAt = l.FindDrain(n.Name).closesAt()
	n.Ready = n.State == schemas.NodeReady && !n.SaidDown
	if n.Lost {
		n.LostAt = l.Now
	}
	l.addToCounts(n, 1)
}

func (l *Ledger) announce(n *Node, reason string) {
	l.decide(&schemas.NodeChange{Node: n.Name, State: n.State, Reason: reason, Worker: n.Worker})
}

func (l *Ledger) addToCounts(n *Node, times int) {
	p := n.Partition
	p.Nodes += times
	p.States[n.State] += times
	if p.States[n.State] == 0 {
		delete(p.States, n.State)
	}
	delete(p.Faulty, n)
	if times > 0 && n.State == schemas.NodeFaulty {
		p.Faulty[n] = struct{}{}
	}
	n.countLent(times)
	if !n.Lost {
		p.Alive += times
		p.Capacity.Add(n.Capacity, times)
		p.Version++
		l.AliveNodes += times
		l.SilentNodes += times * oneIf(n.Silent)
	}
	l.noteNode(NodeChanged, n)
}

// countLent leaves out a node that has moved to the default partition, where its borrowers are at home.
func (n *Node) countLent(times int) {
	if n.Borrowers > 0 && n.Partition.Name != "" {
		n.Partition.LentNodes += times
	}
}

func (l *Ledger) stateOf(n *Node) schemas.NodeState {
	switch d := l.FindDrain(n.Name); {
	case n.Lost:
		return schemas.NodeLost
	case n.Silent:
		return schemas.NodeSilent
	case n.Stated == schemas.NodeDraining || d != nil && !d.Planned:
		return schemas.NodeDraining
	case n.Faulty:
		return schemas.NodeFaulty
	}
	return schemas.NodeReady
}

func (l *Ledger) addNode(n *Node) {
	l.nodeSerial++
	n.serial = l.nodeSerial
	l.nodes.Put(n.ID, n)
	l.nodesByName[n.Name] = n
	l.nodesBySerial[n.serial] = n
}

// StateNode registers a node, or changes it to what its heartbeat says. The cluster must have room for its resource names.
func (l *Ledger) StateNode(h *schemas.Heartbeat, stamp schemas.Time) *Node {
	e := &nodeStated{Heartbeat: *h, id: l.nodes.Next(), stamp: stamp}
	e.State = cmp.Or(h.State, schemas.NodeReady)
	l.do(extendedIf(h.Worker != "", opNodeStated, opNodeStatedWithWorker), e)
	if n := l.FindNode(h.Node); n.Address != h.Address {
		l.do(opAddressed, &addressed{n, h.Address})
	}
	return l.FindNode(h.Node)
}

type nodeStated struct {
	schemas.Heartbeat
	// id is used only if the node is new.
	id    NodeID
	stamp schemas.Time
}

func (e *nodeStated) code(c *codec) {
	codeNewID(c, &c.l.nodes.IDs, &e.id)
	wire.Int(&c.Codec, &e.stamp)
	wire.String(&c.Codec, &e.Node)
	wire.Map(&c.Codec, &e.Capacity, wire.Int)
	wire.String(&c.Codec, &e.Rack)
	wire.String(&c.Codec, &e.Partition)
	wire.Map(&c.Codec, &e.Labels, wire.String)
	wire.String(&c.Codec, &e.State)
	if c.extended {
		wire.String(&c.Codec, &e.Worker)
	}
	c.expect(func() bool { return c.l.Names.CheckRoom(c.l.Names.Unknown(e.Capacity)) == nil }, "room for a node's resources")
}

func (e *nodeStated) apply(l *Ledger) {
	l.addResourceNames(l.Names.Unknown(e.Capacity))
	n, reason := l.FindNode(e.Node), "heartbeat"
	if n == nil {
		n, reason = &Node{ID: e.id, Name: e.Node, Since: l.Now}, "registered"
		l.addNode(n)
	} else {
		l.uncountNode(n)
	}
	left, announced, handedOver := n.Partition, n.State, e.Worker != n.Worker
	n.Partition = l.ensurePartition(e.Partition)
	n.Partition.Declared = true
	n.Capacity, n.Rack, n.Labels, n.Worker = l.Names.Vector(e.Capacity), e.Rack, e.Labels, e.Worker
	n.Stated, n.Stamp, n.Silent = e.State, e.stamp, false
	switch {
	case e.State == schemas.NodeDown && !n.Lost:
		n.SaidDown = true
	case e.State != schemas.NodeDown && n.Lost:
		n.Lost, reason = false, "registered"
	}
	l.countNode(n, reason)
	if handedOver && n.State == announced && n.State != "" {
		l.announce(n, "worker_changed")
	}
	if left != nil {
		l.removePartitionIfUnused(left)
	}
}

// Mark is a change in what allot makes of a node.
type Mark uint8

// These numbers are stored.
const (
	markSilent Mark = iota
	MarkHeard
	MarkFaulty
	MarkSound
	MarkLost
	MarkRevived
)

// MarkNode changes a node's state for a reason other than what it says of itself.
func (l *Ledger) MarkNode(n *Node, mark Mark, reason string) {
	l.do(opNodeMarked, &nodeMarked{node: n, mark: mark, reason: reason})
}

// MarkSilent is MarkNode for a node whose heartbeats have stopped.
func (l *Ledger) MarkSilent(n *Node, lastHeard schemas.Time) {
	l.do(opNodeMarkedWithLastHeard, &nodeMarked{n, markSilent, "no_heartbeat", lastHeard})
}

type nodeMarked struct {
	node      *Node
	mark      Mark
	reason    string
	lastHeard schemas.Time
}

func (e *nodeMarked) code(c *codec) {
	c.node(&e.node)
	wire.Int(&c.Codec, &e.mark)
	wire.String(&c.Codec, &e.reason)
	if c.extended {
		wire.Int(&c.Codec, &e.lastHeard)
	} else {
		e.lastHeard = c.l.Now
	}
}

func (e *nodeMarked) apply(l *Ledger) {
	n := e.node
	l.uncountNode(n)
	switch e.mark {
	case markSilent:
		n.Silent, n.LastHeard = true, e.lastHeard
	case MarkHeard:
		n.Silent = false
	case MarkFaulty, MarkSound:
		n.Faulty = e.mark == MarkFaulty
	case MarkLost, MarkRevived:
		n.Lost, n.SaidDown, n.Silent = e.mark == MarkLost, false, false
		n.Disowned, n.RunsDisowned = nil, false
	}
	l.countNode(n, e.reason)
	l.noteNode(EvidenceChanged, n)
}

// ForgetNode drops a node that has been lost for long.
func (l *Ledger) ForgetNode(n *Node) { l.do(opNodeForgotten, &nodeForgotten{n}) }

type nodeForgotten struct{ node *Node }

func (e *nodeForgotten) code(c *codec) {
	c.node(&e.node)
	c.expect(func() bool { return e.node.Lost && len(e.node.Containers)+len(e.node.Reservations) == 0 }, "an empty, lost node")
}

func (e *nodeForgotten) apply(l *Ledger) {
	n := e.node
	l.Departed = append(l.Departed, n)
	l.uncountNode(n)
	l.pardon(n)
	n.Forgotten = true
	l.nodes.Retire(n.ID)
	delete(l.nodesByName, n.Name)
	delete(l.nodesBySerial, n.serial)
	l.removePartitionIfUnused(n.Partition)
}

// Disown tells a node to kill a container that allot does not hold. With disowned false, it notes that the container is gone.
func (l *Ledger) Disown(n *Node, container string, disowned bool) {
	l.do(opStrayMarked, &strayMarked{n, container, disowned})
}

type strayMarked struct {
	node      *Node
	container string
	disowned  bool
}

func (e *strayMarked) code(c *codec) {
	c.node(&e.node)
	wire.String(&c.Codec, &e.container)
	wire.Bool(&c.Codec, &e.disowned)
}

func (e *strayMarked) apply(l *Ledger) {
	n := e.node
	delete(n.Disowned, e.container)
	if e.disowned {
		if n.Disowned == nil {
			n.Disowned = map[string]struct{}{}
		}
		n.Disowned[e.container] = struct{}{}
		l.decide(&schemas.Lost{Container: e.container, Node: n.Name, Reason: schemas.LossUnknown})
	}
	n.RunsDisowned = len(n.Disowned) > 0
	l.noteNode(NodeChanged, n)
}

// RefuseRival announces a node again, with another worker that claims it.
func (l *Ledger) RefuseRival(n *Node, worker string) { l.do(opRivalRefused, &rivalRefused{n, worker}) }

type rivalRefused struct {
	node   *Node
	worker string
}

func (e *rivalRefused) code(c *codec) {
	c.node(&e.node)
	wire.String(&c.Codec, &e.worker)
}

func (e *rivalRefused) apply(l *Ledger) {
	n := e.node
	l.decide(&schemas.NodeChange{Node: n.Name, State: n.State, Reason: "worker_refused", Worker: n.Worker, RefusedWorker: e.worker})
}
