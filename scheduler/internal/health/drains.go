package health

import (
	"github.com/cespare/xxhash/v2"

	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/scheduler/internal/timer"
)

// watchDrain sets a drain's timer to the first of its beginning, its deadline and its end.
func (x *Health) watchDrain(d *ledger.Drain) {
	next := timer.Never
	if d.Until != 0 {
		next = d.Until
	}
	if d.HasDeadline {
		next = min(next, d.Deadline)
	}
	if d.Planned {
		next = d.At
	}
	if next == timer.Never || x.l.FindDrain(d.Node) != d {
		x.drains.Clear(d.ID)
		return
	}
	x.drains.Set(d.ID, next, xxhash.Sum64String(d.Node))
}

// advanceDrain does all that is due for a drain. If its whole window has passed while allot was away, nothing is stopped.
func (x *Health) advanceDrain(d ledger.Drain) {
	l := x.l
	if d.Until != 0 && d.Until <= l.Now {
		l.Resume(d.Node)
		return
	}
	expired := d.HasDeadline && d.Deadline <= l.Now
	if expired {
		d.HasDeadline, d.Deadline = false, 0
	}
	d.Planned = false
	l.SetDrain(d)
	if n := l.FindNode(d.Node); expired && n != nil {
		for _, c := range l.SortedOn(n) {
			l.Stop(c, ledger.StopDrained)
		}
	}
}
