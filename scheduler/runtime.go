package scheduler

import "example.com/allot/schemas"

// A container holds its room from its allocate to its end, but may have run for much less:
// its outcome may have waited out an outage, or its node may have died long before it was lost.

// reportedRunMS returns how long a container ran, by its worker's outcome.
func (s *Scheduler) reportedRunMS(t *task, e *schemas.Outcome, stamp schemas.Time) int64 {
	if e.RunMS != nil {
		return min(*e.RunMS, int64(s.now-t.since))
	}
	if stamp == 0 {
		return s.runMSUntil(t, s.now)
	}
	// Whatever the worker's clock says, an outcome that was sent before heardUntil would have come in an earlier round.
	return s.runMSUntil(t, max(stamp, s.liveness.heardUntil))
}

// lastHeardRunMS returns how long a lost container is known to have run.
func (s *Scheduler) lastHeardRunMS(t *task) int64 {
	l := &t.node.listing
	switch {
	case !l.lists || t.sighting.read == l.reads:
		return s.runMSUntil(t, t.node.lastHeard)
	case t.sighting.read > 0:
		return s.runMSUntil(t, t.sighting.listedAt)
	}
	// This process has never seen it listed, but the one before may have.
	return s.runMSUntil(t, s.liveness.inheritedAt)
}

func (s *Scheduler) runMSUntil(t *task, until schemas.Time) int64 {
	return max(int64(min(until, s.now)-t.since), 0)
}
