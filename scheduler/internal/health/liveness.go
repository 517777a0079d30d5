package health

import (
	"iter"

	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/scheduler/internal/release"
	"example.com/allot/scheduler/internal/timer"
	"example.com/allot/schemas"
)

// massSilenceFrom is the least number of silent nodes that can raise the alarm.
const massSilenceFrom = 3

// liveness holds the timers that measure silence. They fire only as far as allot has heard.
type liveness struct {
	// Each node is in one of these three. heard has when it was last heard, silent has
	// that less the time that alarms had taken by then, and lost has when it was lost.
	heard, silent, lost timer.Heap[ledger.NodeID]
	// down has the nodes that have said so, until the outcomes that they sent before are read.
	down  timer.Heap[ledger.NodeID]
	alarm alarm
	// heardUntil is the latest time up to which all input had been read, before this round's events.
	heardUntil schemas.Time
	// listeningSince is the first round after a restart, and inheritedAt is the last one before it.
	listeningSince, inheritedAt schemas.Time
	// recovered is set until the first round after stored effects were applied.
	recovered bool
}

// alarm is raised while so many nodes are silent that the fault is more likely in the path to allot. None is lost meanwhile.
type alarm struct {
	raised bool
	since  schemas.Time
	// past is the length of the alarms that have ended.
	past schemas.Duration
}

func (a *alarm) set(raised bool, now schemas.Time) {
	switch {
	case raised && !a.raised:
		a.since = now
	case !raised && a.raised:
		a.past = a.timeBy(now)
	}
	a.raised = raised
}

// timeBy returns how much of the time up to now was spent in alarms.
func (a *alarm) timeBy(now schemas.Time) schemas.Duration {
	if a.raised {
		return a.past + schemas.Duration(now-a.since)
	}
	return a.past
}

// MassSilence reports whether the alarm is raised.
func (x *Health) MassSilence() bool { return x.alarm.raised }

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
	for _, heap := range [...]*timer.Heap[ledger.NodeID]{&x.heard, &x.silent, &x.lost} {
		heap.Clear(of.ID)
	}
	if of.SaidDown {
		x.down.SetNoLaterThan(of.ID, x.l.Now, uint64(of.ID))
	} else {
		x.down.Clear(of.ID)
	}
	if of.Forgotten {
		x.doubts.Clear(of.ID)
		x.nodes.Clear(of.ID)
		return
	}
	x.watchSilence(x.node(of))
}

// silenceTimer returns the heap that a node belongs in, and its time there.
func (x *Health) silenceTimer(n *node) (*timer.Heap[ledger.NodeID], schemas.Time) {
	from := x.l.Outages.Postpone(n.silentFrom)
	switch {
	case n.of.Lost:
		return &x.lost, n.of.LostAt
	case n.of.Silent:
		return &x.silent, from.Add(-n.alarmTimeThen)
	}
	return &x.heard, from
}

func (x *Health) watchSilence(n *node) {
	heap, from := x.silenceTimer(n)
	heap.Set(n.of.ID, from, uint64(n.of.ID))
}

func (x *Health) restartSilence(n *node) {
	n.silentFrom, n.alarmTimeThen = x.l.Now, x.alarm.timeBy(x.l.Now)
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
	if !of.Lost {
		x.restartSilence(n)
		x.watchDoubts(n)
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

	x.alarm.set(l.SilentNodes >= massSilenceFrom && 2*l.SilentNodes > l.AliveNodes, l.Now)
	if !x.alarm.raised {
		for n := range x.silentFor(&x.silent, config.NodeTimeout+x.alarm.past, heardUntil) {
			x.loseNode(n, "timeout")
		}
	}

	x.CatchUp()
	for id := range x.doubts.Due(config.MissingTimeout, heardUntil) {
		x.settleDoubts(x.node(l.Node(id)), heardUntil.Add(-config.MissingTimeout))
	}
}

// silentFor yields the nodes of a heap that have not been heard for a timeout, outages aside.
func (x *Health) silentFor(heap *timer.Heap[ledger.NodeID], timeout schemas.Duration, heardUntil schemas.Time) iter.Seq[*node] {
	return func(yield func(*node) bool) {
		x.CatchUp()
		for id := range heap.Due(timeout, heardUntil) {
			n := x.nodes.At(id)
			if _, from := x.silenceTimer(n); from.Add(timeout) > heardUntil {
				x.watchSilence(n)
			} else if !yield(n) {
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
