// Package routed is the cell's side of a router. It finds the forwarded events that are repeats, and decides when a lease holds.
package routed

import (
	"fmt"

	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/scheduler/internal/router"
	"example.com/allot/scheduler/internal/timer"
	"example.com/allot/schemas"
)

// mostRouters bounds those that a route may add, since any submitter can write one. A lease may always add its own.
const mostRouters = 100

// Routers knows which leases the present leader may honour.
type Routers struct {
	l *ledger.Ledger
	// ledSince is the time of this leader's first round.
	ledSince schemas.Time
	// FullRollups counts the leases that have asked for one, or that came while none of their router held.
	FullRollups int64
}

// New returns the routers of a ledger.
func New(l *ledger.Ledger) *Routers { return &Routers{l: l} }

// Of returns the router of a forwarded event, and adds it if need be.
func (x *Routers) Of(route *schemas.Route) (*router.Router, error) {
	if r := x.l.FindRouter(route.Router); r != nil {
		return r, nil
	}
	if len(x.l.Routers) >= mostRouters {
		return nil, fmt.Errorf("route: this cell knows %d routers, so another must first send a lease", len(x.l.Routers))
	}
	return x.l.MeetRouter(route.Router), nil
}

// TakeLead ends every lease. The cell's clock may have stood still since the last leader, while the router's went on.
func (x *Routers) TakeLead() {
	x.ledSince = x.l.Now
	x.endLeases(timer.Never)
}

// Lease begins or lengthens one. It passes over one that is late, or that was not counted from a rollup of this leader's.
func (x *Routers) Lease(e *schemas.Lease) {
	l := x.l
	if e.RollUp {
		x.FullRollups++
	}
	if e.From < x.ledSince || e.From > l.Now || e.Until <= l.Now {
		return
	}
	r := l.FindRouter(e.Router)
	if r == nil {
		r = l.MeetRouter(e.Router)
	}
	if !r.Holds() {
		x.FullRollups++
	}
	if e.Until > r.Until {
		l.Lease(r, e.Until)
	}
}

// FireTimers ends the leases that have run out.
func (x *Routers) FireTimers() { x.endLeases(x.l.Now) }

func (x *Routers) endLeases(upTo schemas.Time) {
	for _, r := range x.l.Routers {
		if r.Holds() && r.Until <= upTo {
			x.l.Lease(r, 0)
		}
	}
}

// NextDue returns when the next lease ends, or timer.Never.
func (x *Routers) NextDue() schemas.Time {
	due := timer.Never
	for _, r := range x.l.Routers {
		if r.Holds() {
			due = min(due, r.Until)
		}
	}
	return due
}

// AssumeRenewals makes the leases that hold endless, for a copy to which no event comes.
func (x *Routers) AssumeRenewals() {
	for _, r := range x.l.Routers {
		if r.Holds() {
			x.l.Lease(r, timer.Never)
		}
	}
}
