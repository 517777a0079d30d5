// Package release gives up the room that is held for a request: its reservations, or its headroom under a max.
// Several rooms have cause to, and this keeps them agreed on which goes first.
package release

import (
	"slices"

	"example.com/allot/scheduler/internal/ledger"
)

// One gives up one container's worth. That is the request's oldest reservation on a node, which may be nil.
// Otherwise it is the newest, and last of all one for which containers were stopped.
func One(l *ledger.Ledger, r *ledger.Request, on *ledger.Node) {
	if l.HoldsHeadroom(r) {
		l.ReleaseHeadroom(r)
		return
	}
	if on != nil {
		at := slices.IndexFunc(on.Reservations, func(res *ledger.Reservation) bool { return res.Request == r })
		if at >= 0 {
			l.Unreserve(on.Reservations[at])
			return
		}
	}
	holding := l.Holding(r)
	at := len(holding.Reservations) - 1
	for holding.Unclaimed() > 0 && holding.Reservations[at].Claimed {
		at--
	}
	l.Unreserve(holding.Reservations[at])
}

// All gives up whatever is held for a request.
func All(l *ledger.Ledger, r *ledger.Request) {
	for r.HoldsRoom {
		One(l, r, nil)
	}
}

// Surplus gives up what is held for more containers than still wait.
func Surplus(l *ledger.Ledger, r *ledger.Request) {
	for r.HoldsRoom && max(len(l.Reservations(r)), 1) > l.Permitted(r) {
		One(l, r, nil)
	}
}

// Reservation ends a reservation, unless it has ended. Those of a gang all end together.
func Reservation(l *ledger.Ledger, res *ledger.Reservation) {
	switch {
	case res.Ended:
	case res.Request.Gang:
		All(l, res.Request)
	default:
		l.Unreserve(res)
	}
}
