package scheduler

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"example.com/allot/scheduler/faults"
	"example.com/allot/scheduler/nodes"
	"example.com/allot/scheduler/resource"
	"example.com/allot/scheduler/timer"
	"example.com/allot/scheduler/wire"
	"example.com/allot/schemas"
)

// node is a machine that has sent a heartbeat. It is in its partition's pool while it is ready.
type node struct {
	nodes.Node
	name      string
	since     schemas.Time
	partition *partition
	// stated and stamp are the state in its latest heartbeat, and that record's timestamp.
	stated schemas.NodeState
	stamp  schemas.Time
	// worker holds the node, if its heartbeats name one. rivals has when each other claimant was last told so.
	worker string
	rivals map[string]schemas.Time
	// lastHeard is stored only while the node is silent.
	lastHeard schemas.Time
	// doomed is set from a heartbeat that says down until the outcomes sent before it are read.
	silent, faulty, doomed, lost bool
	// state is what was last announced.
	state schemas.NodeState

	tasks []*task
	// byUser counts them, from when the node first nears its limit on containers. tried adds a trial's.
	byUser       map[*user]int
	tried        int
	masters      resource.Vector
	borrowers    int
	reservations []*reservation
	spots        []spot
	totals       schemas.NodeTotals
	record       faults.Record
	// snapshot is the number of the last one that has it.
	snapshot int

	// silence is in the heap of heard, silent or lost nodes.
	silence, doom, doubt, evidence timer.Timer[*node]
	listing                        listing
}

func (n *node) tie() uint64 { return uint64(n.ID) }

func (n *node) sortedTasks() []*task {
	return slices.SortedFunc(slices.Values(n.tasks), func(a, b *task) int { return cmp.Compare(a.tie(), b.tie()) })
}

func byID(set map[*node]struct{}) []*node {
	return slices.SortedFunc(maps.Keys(set), func(a, b *node) int { return cmp.Compare(a.ID, b.ID) })
}

func (s *Scheduler) heartbeat(e *schemas.Heartbeat, input *Input) error {
	n := s.nodesByName[e.Node]
	if n != nil && s.isRival(n, e) {
		return s.refuseRival(n, e)
	}
	// A producer whose clock runs ahead must not outrank its own later heartbeats.
	stamp := min(input.Stamp, s.now)
	if n != nil && stamp < n.stamp && s.mayBeOvertaken(n, input) {
		s.hear(n)
		return nil
	}
	state := cmp.Or(e.State, schemas.NodeReady)
	registers := n == nil || n.lost && state != schemas.NodeDown
	if registers || !s.statesSame(n, e, state) {
		if err := s.checkRoomFor(e); err != nil {
			s.hear(n)
			return err
		}
		stated := &nodeStated{heartbeat: *e, handle: s.nodes.nextHandle(), stamp: stamp}
		stated.heartbeat.State = state
		s.flush()
		s.do(stated)
		n = s.nodesByName[e.Node]
	}
	n.stamp, n.listing.readAt, n.listing.readFrom = stamp, s.now, input.TopicPartition
	s.hear(n)
	s.takeListing(n, e.Running, registers)
	return nil
}

// mayBeOvertaken reports whether a heartbeat can have been sent before the last one that was taken.
// If it cannot, an earlier stamp only means that the node's clock was set back.
func (s *Scheduler) mayBeOvertaken(n *node, input *Input) bool {
	return input.TopicPartition != n.listing.readFrom && n.listing.readAt >= s.liveness.heardUntil
}

// checkRoomFor refuses a heartbeat that would take the cluster past its limit of resources or of partitions.
func (s *Scheduler) checkRoomFor(e *schemas.Heartbeat) error {
	if err := s.checkNewNames(s.names.Unknown(e.Capacity)); err != nil {
		return fmt.Errorf("capacity: %w", err)
	}
	if err := s.checkDeclarable(e.Partition); err != nil {
		return fmt.Errorf("partition: %w", err)
	}
	return nil
}

func (s *Scheduler) statesSame(n *node, e *schemas.Heartbeat, state schemas.NodeState) bool {
	for name, amount := range e.Capacity {
		if amount > 0 && !slices.Contains(s.names, name) {
			return false
		}
	}
	for i, name := range s.names {
		if e.Capacity[name] != n.Capacity.At(i) {
			return false
		}
	}
	return state == n.stated && e.Worker == n.worker && e.Rack == n.Rack && e.Partition == n.partition.name && maps.Equal(e.Labels, n.Labels)
}

// nodeStated registers a node, or changes it to what its heartbeat says.
type nodeStated struct {
	sharedOnly
	heartbeat schemas.Heartbeat
	handle    int // if it is new
	stamp     schemas.Time
}

func (e *nodeStated) code(c *codec) {
	h := &e.heartbeat
	wire.Int(&c.Codec, &e.handle)
	wire.Int(&c.Codec, &e.stamp)
	wire.String(&c.Codec, &h.Node)
	wire.Map(&c.Codec, &h.Capacity, wire.Int)
	wire.String(&c.Codec, &h.Rack)
	wire.String(&c.Codec, &h.Partition)
	wire.Map(&c.Codec, &h.Labels, wire.String)
	wire.String(&c.Codec, &h.State)
	if c.extended {
		wire.String(&c.Codec, &h.Worker)
	}
	c.expect(func() bool {
		return c.s.nodes.isFree(e.handle) && c.s.checkNewNames(c.s.names.Unknown(h.Capacity)) == nil
	}, "room for a node")
}

func (e *nodeStated) applyShared(s *Scheduler) {
	h := &e.heartbeat
	s.introduce(s.names.Unknown(h.Capacity))
	n, reason := s.nodesByName[h.Node], "heartbeat"
	if n == nil {
		n, reason = &node{Node: nodes.Node{ID: e.handle}, name: h.Node, since: s.now}, "registered"
		s.nodes.put(n.ID, n)
		s.nodesByName[n.name] = n
	} else {
		s.leave(n)
	}
	left, announced, handedOver := n.partition, n.state, h.Worker != n.worker
	if handedOver {
		n.worker, n.rivals = h.Worker, nil
	}
	n.partition, n.Capacity, n.Rack, n.Labels = s.partition(h.Partition), s.names.Vector(h.Capacity), h.Rack, h.Labels
	n.partition.declared = true
	n.stated, n.stamp, n.silent = h.State, e.stamp, false
	switch {
	case h.State == schemas.NodeDown && !n.lost && !n.doomed:
		n.doomed = true
		s.liveness.doomed.Set(&n.doom, n, s.now, n.tie())
	case h.State != schemas.NodeDown && n.lost:
		n.lost, reason = false, "registered"
	}
	s.enter(n, reason)
	if handedOver && n.state == announced && n.state != "" {
		s.decide(&schemas.NodeChange{Node: n.name, State: n.state, Reason: "worker_changed", Worker: n.worker})
	}
	if left != nil {
		s.removeIfUnused(left)
	}
}

// mark is a change in what allot makes of a node.
type mark uint8

// These numbers are stored.
const (
	markSilent mark = iota
	markHeard
	markFaulty
	markSound
	markLost
	markRevived
)

// nodeMarked changes a node's state for a reason other than what it says of itself.
type nodeMarked struct {
	sharedOnly
	node   *node
	mark   mark
	reason string
	// lastHeard goes with markSilent.
	lastHeard schemas.Time
}

func (e *nodeMarked) code(c *codec) {
	c.node(&e.node)
	wire.Int(&c.Codec, &e.mark)
	wire.String(&c.Codec, &e.reason)
	if c.extended {
		wire.Int(&c.Codec, &e.lastHeard)
	} else if c.Reading {
		e.lastHeard = c.s.now
	}
}

func (e *nodeMarked) applyShared(s *Scheduler) {
	n := e.node
	s.leave(n)
	switch e.mark {
	case markSilent:
		n.silent, n.lastHeard = true, e.lastHeard
	case markHeard:
		n.silent = false
	case markFaulty, markSound:
		n.faulty = e.mark == markFaulty
	case markLost, markRevived:
		n.lost, n.doomed, n.silent = e.mark == markLost, false, false
		s.liveness.doomed.Clear(&n.doom)
		n.listing.disowned, n.listing.strays, n.Barred = nil, nil, false
	}
	s.enter(n, e.reason)
	s.watchEvidence(n)
}

// leave takes a node out of every count and index, so that it can be changed. enter puts it back.
func (s *Scheduler) leave(n *node) {
	p := n.partition
	s.wakeFor(n)
	p.pool.Remove(&n.Node)
	n.listAsBorrowed(false)
	p.nodes--
	if p.states[n.state]--; p.states[n.state] == 0 {
		delete(p.states, n.state)
	}
	s.silenceHeap(n).Clear(&n.silence)
	if !n.lost {
		p.resize(n.Capacity, -1)
		s.liveness.count(n, -1)
	}
	s.pending.fleet, s.pending.evidence = true, true
}

// enter also announces the node's state, if that has changed.
func (s *Scheduler) enter(n *node, reason string) {
	p := n.partition
	if state := s.stateOf(n); state != n.state && !n.doomed {
		n.state = state
		s.decide(&schemas.NodeChange{Node: n.name, State: state, Reason: reason, Worker: n.worker})
	}
	n.listSpots()
	p.nodes++
	p.states[n.state]++
	n.listAsBorrowed(true)
	if !n.lost {
		p.resize(n.Capacity, 1)
		s.liveness.count(n, 1)
	}
	if n.state == schemas.NodeReady && !n.doomed {
		p.pool.Add(&n.Node)
	}
	s.watchSilence(n)
	s.roomChanged(n, true)
	s.pending.fleet, s.pending.evidence = true, true
}

func (s *Scheduler) stateOf(n *node) schemas.NodeState {
	switch {
	case n.lost:
		return schemas.NodeLost
	case n.silent:
		return schemas.NodeSilent
	case n.stated == schemas.NodeDraining || s.drains[n.name] != nil:
		return schemas.NodeDraining
	case n.faulty:
		return schemas.NodeFaulty
	}
	return schemas.NodeReady
}

// roomChanged follows any change to what a node has free.
func (s *Scheduler) roomChanged(n *node, gained bool) {
	n.partition.pool.Changed(&n.Node)
	n.partition.filling = filling{}
	s.changes.nodes.add(n.ID)
	for _, res := range n.reservations {
		s.ripen(res)
	}
	if gained {
		s.wakeFor(n)
	}
}

// nodeForgotten drops a node that has been lost for long.
type nodeForgotten struct {
	sharedOnly
	node *node
}

func (e *nodeForgotten) code(c *codec) {
	c.node(&e.node)
	c.expect(func() bool { return e.node.lost && len(e.node.tasks)+len(e.node.reservations) == 0 }, "an empty, lost node")
}

func (e *nodeForgotten) applyShared(s *Scheduler) {
	n := e.node
	s.finish(s.nodeRollup(n))
	s.leave(n)
	n.record.Pardon(&s.mood)
	n.faulty = false
	s.watchEvidence(n)
	s.liveness.doubts.Clear(&n.doubt)
	s.nodes.remove(n.ID)
	delete(s.nodesByName, n.name)
	s.removeIfUnused(n.partition)
}
