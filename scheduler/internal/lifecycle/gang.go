package lifecycle

import (
	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/schemas"
)

// endMember ends a gang's container. The first that does not succeed decides for them all whether the gang runs again.
func (x *Lifecycle) endMember(r *ledger.Request, c *ledger.Container, how ledger.Ending) {
	l, gang := x.l, x.l.Gang(r)
	breaks := !gang.Broken && how.Status != schemas.StatusSucceeded
	if breaks {
		l.BreakGang(c, x.fateAfter(r, c, how.Status), how.Status == schemas.StatusLost)
	}

	switch {
	case how.Status == schemas.StatusSucceeded:
		how.Fate = ledger.Succeeded
	case r.Cancelled && stoppedByAllot(c):
		how.Fate = ledger.Cancelled
	default:
		how.Fate = ledger.Failed
	}
	l.End(c, how)

	if breaks {
		x.stopGang(r)
	}
	if r.Running == 0 && gang.Reruns && !r.Cancelled {
		x.regroup(r)
	}
}

// blameLoss charges a broken gang for the loss of a member, in place of the end that broke it. When a node
// dies, the members elsewhere fail long before allot can know, so the order of the ends says nothing of the cause.
func (x *Lifecycle) blameLoss(r *ledger.Request, c *ledger.Container) {
	if x.l.Gang(r).Provisional && !r.Cancelled && c.Stop != ledger.StopDeadline {
		x.l.BreakGang(c, x.fateAfter(r, c, schemas.StatusLost), true)
	}
}

func (x *Lifecycle) regroup(r *ledger.Request) {
	failed := x.l.Gang(r).SpentRetry
	x.l.Regroup(r)
	if !failed {
		return
	}
	for member := range x.l.Containers(r) {
		x.delayRetry(member)
	}
}

func (x *Lifecycle) stopGang(r *ledger.Request) {
	for member := range x.l.Containers(r) {
		// The members on a lost node are about to end anyway.
		if member.Running && !x.l.Node(member.Node).Lost {
			x.l.Stop(member, ledger.StopGang)
		}
	}
}
