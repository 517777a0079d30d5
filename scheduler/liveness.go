package scheduler

import (
	"iter"

	"example.com/allot/scheduler/timer"
	"example.com/allot/schemas"
)

// massSilenceFrom is the least number of silent nodes that can raise the alarm.
const massSilenceFrom = 3

// liveness holds the timers that measure silence. They fire only as far as allot has
// heard, and none of this is stored: a restart starts them all again.
type liveness struct {
	// heard has when each node that is not silent was last heard.
	heard timer.Heap[*node]
	// silent has that for the others, less the time that alarms had taken by then.
	silent         timer.Heap[*node]
	doomed, doubts timer.Heap[*node]
	listeningSince schemas.Time
	// heardUntil is the latest HeardUntil before this round's events. inheritedAt is the time of the last round before a restart.
	heardUntil, inheritedAt schemas.Time

	alive, silenced int
	alarm           bool
	alarmSince      schemas.Time
	alarmTime       schemas.Duration // of those that have ended
}

func (l *liveness) count(n *node, times int) {
	l.alive += times
	l.silenced += times * oneIf(n.silent)
}

// watchAlarm notes whether so many nodes are silent that the fault is more likely in the path to allot.
func (l *liveness) watchAlarm(now schemas.Time) {
	alarm := l.silenced >= massSilenceFrom && 2*l.silenced > l.alive
	if l.alarm && !alarm {
		l.alarmTime += schemas.Duration(now - l.alarmSince)
	} else if alarm && !l.alarm {
		l.alarmSince = now
	}
	l.alarm = alarm
}

// alarmTimeBy returns how much of the time up to t, which is recent, was spent in alarms.
func (l *liveness) alarmTimeBy(t schemas.Time) schemas.Duration {
	if l.alarm {
		return l.alarmTime + schemas.Duration(max(t-l.alarmSince, 0))
	}
	return l.alarmTime
}

func (l *liveness) next(c *schemas.Config) schemas.Time {
	due := min(l.heard.Next(c.SilentAfter), l.doomed.Next(0), l.doubts.Next(c.MissingTimeout))
	if !l.alarm {
		due = min(due, l.silent.Next(c.NodeTimeout+l.alarmTime))
	}
	return due
}

func (s *Scheduler) silenceHeap(n *node) *timer.Heap[*node] {
	switch {
	case n.lost:
		return &s.timers.lostNodes
	case n.silent:
		return &s.liveness.silent
	}
	return &s.liveness.heard
}

// listenedFrom returns the time from which a timeout counts, if it began at since.
func (s *Scheduler) listenedFrom(since schemas.Time) schemas.Time {
	return s.outages.postponed(max(since, s.liveness.listeningSince))
}

// silenceStart returns a node's time in its silenceHeap.
func (s *Scheduler) silenceStart(n *node) schemas.Time {
	switch {
	case n.lost:
		return s.now
	case n.silent:
		return s.outages.postponed(n.listing.heardAt).Add(-n.listing.alarmTimeThen)
	}
	return s.outages.postponed(n.listing.heardAt)
}

func (s *Scheduler) watchSilence(n *node) {
	s.silenceHeap(n).Set(&n.silence, n, s.silenceStart(n), n.tie())
}

// silentFor yields the nodes of a heap that have not been heard for a timeout, outages aside.
func (s *Scheduler) silentFor(heap *timer.Heap[*node], timeout schemas.Duration, heardUntil schemas.Time) iter.Seq[*node] {
	return func(yield func(*node) bool) {
		for n := range heap.Due(timeout, heardUntil) {
			if s.silenceStart(n).Add(timeout) > heardUntil {
				s.watchSilence(n)
			} else if !yield(n) {
				return
			}
		}
	}
}

// hear notes that a node, which may be nil, still lives. A lost one must state itself anew.
func (s *Scheduler) hear(n *node) {
	if n == nil || n.lost {
		return
	}
	n.lastHeard = s.now
	s.restartSilence(n)
	if n.silent {
		s.flush()
		s.do(&nodeMarked{node: n, mark: markHeard, reason: "heartbeat"})
	}
}

func (s *Scheduler) restartSilence(n *node) {
	n.listing.heardAt, n.listing.alarmTimeThen = s.now, s.liveness.alarmTimeBy(s.now)
	s.watchSilence(n)
}

// relisten starts every timer of silence again, since what was heard up to the last round is not stored.
func (s *Scheduler) relisten(lastRound schemas.Time) {
	l := &s.liveness
	l.listeningSince, l.heardUntil, l.inheritedAt = s.now, lastRound, lastRound
	for n := range s.nodes.all {
		if !n.silent || n.lastHeard == 0 {
			n.lastHeard = lastRound
		}
		// The heartbeats that have waited for this process may come from any partition.
		n.listing.readAt, n.listing.readFrom, n.rivals = s.now, -1, nil
		if !n.lost {
			s.restartSilence(n)
			s.watchDoubts(n)
		}
		if n.doomed {
			s.liveness.doomed.Set(&n.doom, n, s.now, n.tie())
		}
	}
}

func (s *Scheduler) fireSilence(heardUntil schemas.Time) {
	l := &s.liveness
	for n := range l.doomed.Due(0, heardUntil) {
		s.loseNode(n, "down")
		if n.stated != schemas.NodeDown {
			// It has come back since, without its containers.
			s.do(&nodeMarked{node: n, mark: markRevived, reason: "registered"})
		}
	}
	for n := range s.silentFor(&l.heard, s.config.SilentAfter, heardUntil) {
		s.do(&nodeMarked{node: n, mark: markSilent, reason: "no_heartbeat", lastHeard: n.lastHeard})
	}
	if l.watchAlarm(s.now); !l.alarm {
		for n := range s.silentFor(&l.silent, s.config.NodeTimeout+l.alarmTime, heardUntil) {
			s.loseNode(n, "timeout")
		}
	}
	for n := range l.doubts.Due(s.config.MissingTimeout, heardUntil) {
		s.settleDoubts(n, heardUntil.Add(-s.config.MissingTimeout))
	}
}

func (s *Scheduler) loseNode(n *node, reason string) {
	s.do(&nodeMarked{node: n, mark: markLost, reason: reason})
	for len(n.reservations) > 0 {
		s.unreserve(n.reservations[0])
	}
	for _, t := range n.sortedTasks() {
		s.direct.lose(t, schemas.LossNodeLost)
	}
}
