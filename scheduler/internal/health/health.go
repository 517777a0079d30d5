// Package health judges the nodes: which are alive, which worker holds each, whether they
// have seen and still run what they were given, which are faulty, and which are being drained.
//
// What it has heard is not stored, so a restart starts every timer of silence again.
package health

import (
	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/scheduler/internal/lifecycle"
	"example.com/allot/scheduler/internal/rows"
	"example.com/allot/scheduler/internal/timer"
	"example.com/allot/schemas"
)

// Health holds what has been heard from the nodes, and the timers that follow from that.
type Health struct {
	l      *ledger.Ledger
	work   *lifecycle.Lifecycle
	cursor ledger.Cursor
	nodes  rows.Column[ledger.NodeID, node]

	liveness
	// unread has the nodes whose lists of containers have come in this round.
	unread    []*node
	sightings rows.Column[ledger.ContainerID, sighting]
	// doubts has, for each node, since when the oldest of its containers has been in doubt.
	doubts timer.Heap[ledger.NodeID]
	starts

	// evidence has the time of the oldest evidence against each node. suspects are faulty, or have enough against them.
	evidence        timer.Heap[ledger.NodeID]
	suspects        map[ledger.NodeID]struct{}
	evidenceChanged bool

	// drains has when each next begins, reaches its deadline or ends.
	drains timer.Heap[ledger.DrainID]
}

// node is what has been heard from one.
type node struct {
	of *ledger.Node
	// lastHeard is when a heartbeat last came. Its silence counts from silentFrom, which a restart moves too.
	lastHeard, silentFrom schemas.Time
	// These are how much time each alarm had taken by silentFrom.
	mostSilentThen, noneHeardThen schemas.Duration
	// These are the timestamp of the last heartbeat that was taken, when it was, and from which partition of the topic.
	stamp, readAt schemas.Time
	readFrom      int
	// rivals has when each other worker that claims the node was last told so.
	rivals map[string]schemas.Time
	listing
}

// New returns the health of a ledger's nodes.
func New(l *ledger.Ledger, work *lifecycle.Lifecycle) *Health {
	x := &Health{l: l, work: work, suspects: map[ledger.NodeID]struct{}{}}
	x.departed = map[ledger.NodeID]struct{}{}
	x.startTimeout = l.Config.StartsWithin()
	return x
}

func (x *Health) node(of *ledger.Node) *node {
	n := x.nodes.At(of.ID)
	if n.of != of {
		*n = node{of: of}
	}
	return n
}

// CatchUp follows the ledger's changes.
func (x *Health) CatchUp() {
	l := x.l
	for _, change := range l.Since(&x.cursor) {
		switch change.Kind {
		case ledger.ContainerStarted:
			x.sightings.Clear(ledger.ContainerID(change.ID))
			x.watchStart(ledger.ContainerID(change.ID), change.Node)
		case ledger.ContainerStopping:
			x.doubtFrom(change.Node, l.Container(ledger.ContainerID(change.ID)).GraceEnds)
		case ledger.ContainerEnded:
			// A success elsewhere can be what shows a streak of failures to be one node's doing.
			x.evidenceChanged = true
		case ledger.NodeChanged:
			x.watchLiveness(l.Node(change.Node))
			x.evidenceChanged = true
		case ledger.EvidenceChanged:
			x.watchEvidence(l.Node(change.Node))
		case ledger.DrainChanged:
			x.watchDrain(l.Drain(ledger.DrainID(change.ID)))
		case ledger.Configured:
			x.watchStartTimeout()
			for n := range l.Nodes().All {
				x.watchEvidence(n)
			}
		case ledger.Recovered:
			x.recovered, x.evidenceChanged = true, true
		}
	}
}

// NextDue returns when the next timer fires, or timer.Never.
func (x *Health) NextDue() schemas.Time {
	x.CatchUp()
	config := x.l.Config
	return min(x.heard.Next(config.SilentAfter), x.mostSilent.next(config.NodeTimeout), x.noneHeard.next(x.longTimeout()),
		x.down.Next(0), x.lost.Next(config.DedupeWindow), x.doubts.Next(config.MissingTimeout),
		x.awaited.Next(config.StartsWithin()), x.late.Next(config.MissingTimeout), x.evidence.Next(config.Faults.Memory), x.drains.Next(0))
}

// FireTimers acts on what falls due by the clock alone: drains, old evidence, and nodes that have long been lost.
func (x *Health) FireTimers() {
	l := x.l
	x.CatchUp()
	for id := range x.drains.Due(0, l.Now) {
		x.advanceDrain(*l.Drain(id))
	}
	for id := range x.evidence.Due(l.Config.Faults.Memory, l.Now) {
		l.ExpireEvidence(l.Node(id))
	}
	for id := range x.lost.Due(l.Config.DedupeWindow, l.Now) {
		l.ForgetNode(l.Node(id))
	}
}
