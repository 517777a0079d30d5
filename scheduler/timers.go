package scheduler

import (
	"example.com/allot/scheduler/timer"
	"example.com/allot/schemas"
)

// timers holds what falls due by the clock alone; liveness has those that measure silence.
// A heap whose delay is a setting holds starting times, so that a reload moves them all.
type timers struct {
	overruns   timer.Heap[*task]
	backfills  timer.Heap[*task]
	waits      timer.Heap[*request]
	drains     timer.Heap[*drain]
	wakes      timer.Heap[*request]
	evidence   timer.Heap[*node]
	idleApps   timer.Heap[*app]
	idleQueues timer.Heap[*queue]
	lostNodes  timer.Heap[*node]
}

// NextDue returns the earliest time at which a round without events would do something.
// A timer that measures silence also needs Batch.HeardUntil to reach that time.
func (s *Scheduler) NextDue() (schemas.Time, bool) {
	t, c := &s.timers, s.config
	due := min(t.overruns.Next(0), t.backfills.Next(0), t.waits.Next(0), t.drains.Next(0), t.wakes.Next(0),
		t.evidence.Next(c.Faults.Memory), t.idleApps.Next(c.AppIdleTimeout), t.idleQueues.Next(c.RollupInterval),
		t.lostNodes.Next(c.DedupeWindow), s.liveness.next(c))
	for _, p := range s.partitions {
		due = min(due, p.preemptAt)
	}
	return due, due < never
}

func (s *Scheduler) fireTimers(heardUntil schemas.Time) {
	t := &s.timers
	s.fireSilence(heardUntil)
	for overrunning := range t.overruns.Due(0, s.now) {
		if !overrunning.request.app.setAside {
			s.direct.stop(overrunning, schemas.StopDeadline)
		}
	}
	for late := range t.backfills.Due(0, s.now) {
		s.overrunning[late], s.pending.placing = struct{}{}, true
	}
	for _, p := range s.partitions {
		if p.preemptAt <= s.now {
			p.preemptAt, s.pending.placing = never, true
		}
	}
	s.giveUpOverdue()
	for d := range t.drains.Due(0, s.now) {
		s.expireDrain(d)
	}
	for r := range t.wakes.Due(0, s.now) {
		s.wake(r)
	}
	for n := range t.evidence.Due(s.config.Faults.Memory, s.now) {
		s.do(&evidenceExpired{node: n})
	}
	for n := range t.lostNodes.Due(s.config.DedupeWindow, s.now) {
		s.do(&nodeForgotten{node: n})
	}
}

// mostIdleApps bounds the apps that have no open request, which no budget counts.
// Ending the oldest early loses no work: its next request starts it again.
const mostIdleApps = 1_000_000

// retireIdle ends the apps and created queues that have had nothing to do for long enough.
func (s *Scheduler) retireIdle() {
	for a := range s.timers.idleApps.Due(s.config.AppIdleTimeout, s.now) {
		s.endApp(a)
	}
	for s.timers.idleApps.Len() > mostIdleApps {
		s.endApp(s.timers.idleApps.First())
	}
	// A created queue stays for one rollup, so that a run of short apps does not make it anew for each.
	for q := range s.timers.idleQueues.Due(s.config.RollupInterval, s.now) {
		s.do(&queueRemoved{queue: q})
	}
}
