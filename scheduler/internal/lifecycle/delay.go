package lifecycle

import (
	"example.com/allot/scheduler/internal/faults"
	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/scheduler/internal/terms"
)

// delayRetry pauses a container that has just been queued again for a failure, unless that was its first.
// The members of a gang have one past, so they pause together.
func (x *Lifecycle) delayRetry(c *ledger.Container) {
	l := x.l
	failures, first := int(l.Past(c).Failures), terms.RetryDelay(l.Extras(l.RequestOf(c)))
	if failures > 1 && first > 0 {
		l.Delay(c, l.Now.Add(faults.Backoff(first, failures-2)))
	}
}

func (x *Lifecycle) watchDelay(c *ledger.Container) {
	if c.Delayed {
		x.delays.Set(c.ID, c.Since, x.l.SortKey(c))
	} else {
		x.delays.Clear(c.ID)
	}
}

// endDueDelays has the containers whose pause is over wait again.
func (x *Lifecycle) endDueDelays() {
	for id := range x.delays.Due(0, x.l.Now) {
		x.l.EndDelay(x.l.Container(id))
	}
}

// endDelaysOf lets a cancel find all of a request's containers that do not run among those that wait.
func (x *Lifecycle) endDelaysOf(r *ledger.Request) {
	for c := range x.l.Containers(r) {
		if c.Delayed {
			x.l.EndDelay(c)
		}
	}
}
