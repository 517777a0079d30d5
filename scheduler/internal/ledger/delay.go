package ledger

import (
	"example.com/allot/internal/wire"
	"example.com/allot/schemas"
)

// Delayed counts the request's containers that pause before a retry. They are no part of what waits.
func (l *Ledger) Delayed(r *Request) int {
	if !r.hasDetails {
		return 0
	}
	return l.detailsOf(r).delayed
}

// Delay has a container that waits to run again pause until a time.
func (l *Ledger) Delay(c *Container, until schemas.Time) { l.do(opDelayed, &delayed{c, until}) }

// EndDelay has it wait again, behind the work that is waiting by then.
func (l *Ledger) EndDelay(c *Container) { l.do(opDelayed, &delayed{c, l.Now}) }

// delayed starts a pause or ends one, and says from when the container waits.
type delayed struct {
	container *Container
	since     schemas.Time
}

func (e *delayed) code(c *codec) {
	c.container(&e.container, false)
	wire.Int(&c.Codec, &e.since)
	c.expect(func() bool { return e.container.Requeued || e.container.Delayed }, "a container that is to run again")
}

func (e *delayed) apply(l *Ledger) {
	c, r := e.container, l.RequestOf(e.container)
	l.preserve(l.Owner(r).App)
	c.Since, c.Delayed = e.since, !c.Delayed
	times := 1
	if c.Delayed {
		l.unqueue(r, c)
	} else {
		l.requeue(r, c)
		l.sendBackIfFailed(r, Retried)
		times = -1
	}
	l.countDelayed(r, c, times)
	l.addWaiting(r, l.Owner(r), -times)
}

func (l *Ledger) countDelayed(r *Request, c *Container, times int) {
	a := l.Owner(r).App
	l.ensureDetails(r).delayed += times
	a.Delayed += times
	// Its app's other containers must not take its room while it pauses.
	a.MastersWaiting += times * oneIf(r.IsMaster())
	l.noteContainer(DelayChanged, r, c)
}
