package health

import (
	"iter"

	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/scheduler/internal/release"
	"example.com/allot/scheduler/internal/timer"
	"example.com/allot/schemas"
)

// liveness holds the timers that measure silence. They fire only as far as allot has heard.
type liveness struct {
	// heard has when each node was last heard, and lost when it was lost. The silent ones are with the alarms.
	heard, lost timer.Heap[ledger.NodeID]
	// down has the nodes that have said so, until the outcomes that they sent before are read.
	down timer.Heap[ledger.NodeID]
	alarms
	// heardUntil is the latest time up to which all input had been read, before this round's events.
	heardUntil schemas.Time
	// listeningSince is the first round after a restart, and inheritedAt is the last one before it.
	listeningSince, inheritedAt schemas.Time
	// recovered is set until the first round after stored effects were applied.
	recovered bool
}

// SentAt returns when an outcome counts as sent, given its record's timestamp or 0.
func (x *Health) SentAt(stamp schemas.Time) schemas.Time {
	if stamp == 0 {
		return x.l.Now
	}
	// Whatever the worker's clock says, an outcome that was sent before heardUntil would have come in an earlier round.
	return max(stamp, x.heardUntil)
}

// watchLiveness follows a change to a node's state.
func (x *Health) watchLiveness(of *ledger.Node) {
	for _, heap := range [...]*timer.Heap[ledger.NodeID]{&x.heard, &x.mostSilent.silent, &x.noneHeard.silent, &x.lost} {
		heap.Clear(of.ID)
	}
	x.watchDeparture(of)
	if of.SaidDown {
		x.down.SetNoLaterThan(of.ID, x.l.Now, uint64(of.ID))
	} else {
		x.down.Clear(of.ID)
	}
	if of.Forgotten {
		x.doubts.Clear(of.ID)
		x.forgetStarts(of.ID)
		x.nodes.Clear(of.ID)
		return
	}
	x.watchSilence(x.node(of))
}

// watchSilence sets the timers that a node's state calls for.
func (x *Health) watchSilence(n *node) {
	id, from := n.of.ID, x.l.Outages.Postpone(n.silentFrom)
	switch {
	case n.of.Lost:
		x.lost.Set(id, n.of.LostAt, uint64(id))
	case n.of.Silent:
		x.mostSilent.silent.Set(id, from.Add(-n.mostSilentThen), uint64(id))
		x.noneHeard.silent.Set(id, from.Add(-n.noneHeardThen), uint64(id))
	default:
		x.heard.Set(id, from, uint64(id))
	}
}

func (x *Health) restartSilence(n *node) {
	now := x.l.Now
	n.silentFrom, n.mostSilentThen, n.noneHeardThen = now, x.mostSilent.timeBy(now), x.noneHeard.timeBy(now)
	x.watchSilence(n)
}

// hear notes that a node, which may be nil, still lives. A lost one must state itself anew.
func (x *Health) hear(of *ledger.Node) {
	if of == nil || of.Lost {
		return
	}
	n := x.node(of)
	n.lastHeard = x.l.Now
	x.restartSilence(n)
	if of.Silent {
		x.l.MarkNode(of, ledger.MarkHeard, "heartbeat")
	}
}

// BeginRound starts every timer of silence again after a restart, since what was heard up to the last round is not stored.
func (x *Health) BeginRound(lastRound schemas.Time, restarted bool) {
	x.CatchUp()
	if !restarted && !x.recovered {
		return
	}
	x.listeningSince, x.heardUntil, x.inheritedAt = x.l.Now, lastRound, lastRound
	x.followedFrom = max(x.l.Now, lastRound+1)
	for of := range x.l.Nodes().All {
		x.relisten(x.node(of), lastRound)
	}
	x.recovered = false
}

func (x *Health) relisten(n *node, lastRound schemas.Time) {
	of := n.of
	n.lastHeard = lastRound
	if of.Silent && of.LastHeard != 0 {
		n.lastHeard = of.LastHeard
	}
	if x.recovered {
		n.stamp = of.Stamp
	}
	// The heartbeats that have waited for this process may come from any partition.
	n.readAt, n.readFrom, n.rivals = x.l.Now, -1, nil
	x.forgetStarts(of.ID)
	if !of.Lost {
		x.restartSilence(n)
		x.watchDoubts(n)
		x.watchStarts(of)
	}
	if of.SaidDown {
		x.down.Set(of.ID, x.l.Now, uint64(of.ID))
	}
}

// JudgeSilence acts on what has not been heard, given that all input up to a time has been read.
func (x *Health) JudgeSilence(heardUntil schemas.Time) {
	l, config := x.l, x.l.Config
	x.heardUntil = max(x.heardUntil, heardUntil)

	x.CatchUp()
	for id := range x.down.Due(0, heardUntil) {
		n := x.node(l.Node(id))
		x.loseNode(n, "down")
		if n.of.Stated != schemas.NodeDown {
			// It has come back since, without its containers.
			l.MarkNode(n.of, ledger.MarkRevived, "registered")
		}
	}

	for n := range x.silentFor(&x.heard, config.SilentAfter, heardUntil) {
		l.MarkSilent(n.of, n.lastHeard)
	}
	x.loseSilentNodes(heardUntil)

	x.CatchUp()
	for id := range x.doubts.Due(config.MissingTimeout, heardUntil) {
		x.settleDoubts(x.node(l.Node(id)), heardUntil.Add(-config.MissingTimeout))
	}
	x.judgeStarts(heardUntil)
}

// silentFor yields the nodes of a heap that have not been heard for a timeout, outages aside.
func (x *Health) silentFor(heap *timer.Heap[ledger.NodeID], timeout schemas.Duration, heardUntil schemas.Time) iter.Seq[*node] {
	return func(yield func(*node) bool) {
		x.CatchUp()
		for id := range heap.Due(timeout, heardUntil) {
			n := x.nodes.At(id)
			// An outage may have put the timer off since it was set.
			x.watchSilence(n)
			if from, _ := heap.At(id); from.Add(timeout) > heardUntil {
				continue
			}
			heap.Clear(id)
			if !yield(n) {
				return
			}
		}
	}
}

func (x *Health) loseNode(n *node, reason string) {
	l, of := x.l, n.of
	l.MarkNode(of, ledger.MarkLost, reason)
	n.strays = nil
	for len(of.Reservations) > 0 {
		release.Reservation(l, of.Reservations[0])
	}
	for _, c := range l.SortedOn(of) {
		x.lose(n, c, schemas.LossNodeLost)
	}
}
