package lifecycle

import (
	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/scheduler/internal/release"
	"example.com/allot/schemas"
)

// Outcome takes a worker's report on a container, which is nil if the ledger has none by that name.
// Unless the report says how long the container ran, it counts as having run until sentAt.
func (x *Lifecycle) Outcome(c *ledger.Container, e *schemas.Outcome, sentAt schemas.Time) {
	l := x.l
	switch {
	case c == nil || x.IsOfNamesake(c, e):
		x.StrayOutcomes++
	case !c.Running && c.WasLost && e.Status == schemas.StatusSucceeded:
		r := l.RequestOf(c)
		l.SucceedLate(c)
		release.Surplus(l, r)
		x.retireIfOver(r)
	case !c.Running:
		x.StrayOutcomes++
	case e.Status == schemas.StatusStarted:
	case e.Status == schemas.StatusSlow:
		if !c.Slow {
			l.MarkSlow(c)
		}
	default:
		x.end(c, x.reportedEnding(c, e, sentAt))
	}
}

// IsOfNamesake reports whether an outcome is about an earlier request that had the same names.
func (x *Lifecycle) IsOfNamesake(c *ledger.Container, e *schemas.Outcome) bool {
	return e.AllocatedAt != nil && *e.AllocatedAt < x.l.RequestOf(c).Accepted
}

func (x *Lifecycle) reportedEnding(c *ledger.Container, e *schemas.Outcome, sentAt schemas.Time) ledger.Ending {
	how := ledger.Ending{Status: e.Status, Message: e.Message, RunMS: x.runMSUntil(c, sentAt), Exit: e.Exit}
	if c.Stop != 0 && e.Status != schemas.StatusSucceeded {
		how.Status = c.Stop.Status()
	}
	if e.RunMS != nil {
		how.RunMS = min(*e.RunMS, int64(x.l.Now-c.Since))
	}
	return how
}

// Loss is why allot gives up on a running container.
type Loss struct {
	Reason  schemas.LossReason
	Message string
	// LastHeard is when it was last known to run.
	LastHeard schemas.Time
	// Vanished is false if it may only have ignored a stop, on a node that is still heard.
	Vanished bool
}

// Lose gives up on a running container.
func (x *Lifecycle) Lose(c *ledger.Container, loss Loss) {
	if r := x.l.RequestOf(c); r.Gang && loss.Vanished {
		x.blameLoss(r, c)
	}
	x.end(c, ledger.Ending{Status: schemas.StatusLost, Message: loss.Message, Loss: loss.Reason, RunMS: x.runMSUntil(c, loss.LastHeard)})
}

// runMSUntil may be much less than the time for which the container held its room: its outcome
// may have waited out an outage, or its node may have died long before it was lost.
func (x *Lifecycle) runMSUntil(c *ledger.Container, until schemas.Time) int64 {
	return max(int64(min(until, x.l.Now)-c.Since), 0)
}

func (x *Lifecycle) end(c *ledger.Container, how ledger.Ending) {
	r := x.l.RequestOf(c)
	if r.Gang {
		x.endMember(r, c, how)
	} else {
		how.Fate = x.fateAfter(r, c, how.Status)
		x.l.End(c, how)
	}
	if how.Fate == ledger.Retried && how.Status != schemas.StatusLost {
		x.delayRetry(c)
	}
	x.retireIfOver(r)
}

// fateAfter says whether a container's index runs again after an attempt that ended with a status.
func (x *Lifecycle) fateAfter(r *ledger.Request, c *ledger.Container, status schemas.Status) ledger.Fate {
	if status == schemas.StatusSucceeded {
		return ledger.Succeeded
	}
	past, lost := x.l.Past(c), status == schemas.StatusLost
	switch {
	case x.l.IsCancelled(c) && stoppedByAllot(c):
		return ledger.Cancelled
	case x.l.IsCancelled(c):
		return ledger.Failed
	case lost && past.Losses >= r.MaxLosses:
		// It may still be running, so max_losses holds even if allot had stopped it.
		return ledger.Failed
	case lost && c.Stop != ledger.StopDeadline:
		return ledger.RetriedAfterLoss
	case stoppedByAllot(c) && r.MaxLosses == 0:
		// It was promised that only its own failure makes it run again.
		return ledger.Failed
	case stoppedByAllot(c):
		return ledger.RetriedForFree
	case past.Failures < r.Retries:
		return ledger.Retried
	}
	return ledger.Failed
}

// stoppedByAllot leaves out a stop at max_run_seconds, which is the container's own failure.
func stoppedByAllot(c *ledger.Container) bool { return c.Stop != 0 && c.Stop != ledger.StopDeadline }

// Cancel drops what a request waits for, and stops what it runs unless that is to keep running.
func (x *Lifecycle) Cancel(r *ledger.Request, keepRunning bool) {
	l := x.l
	if !r.Cancelled {
		x.endDelaysOf(r)
		l.Withdraw(r)
		release.Surplus(l, r)
	}
	for c := range l.Containers(r) {
		if c.Running && !keepRunning {
			l.Stop(c, ledger.StopCancelled)
		}
	}
	x.retireIfOver(r)
}

func (x *Lifecycle) retireIfOver(r *ledger.Request) {
	if x.l.IsOver(r) {
		x.l.Retire(r)
	}
}
