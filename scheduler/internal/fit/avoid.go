package fit

import (
	"slices"

	"example.com/allot/scheduler/internal/faults"
	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/scheduler/internal/timer"
	"example.com/allot/schemas"
)

// avoidance says which records of failures keep a container off nodes: its user's, its app's and its own.
//
// A record is heeded only while some node that it does not blame could take the container, however busy that is.
// Work that fails everywhere is at fault itself. A node stays blamed while it is being tried again, or such work would be slowed.
type avoidance struct {
	// streaks is nil unless they are heeded. heedsTrials says that those which are not yet full are too.
	streaks     *faults.UserStreaks
	heedsTrials bool
	heedsApp    bool
	// The container keeps off failedOn until returnsAt, since the other nodes may be busy for good.
	failedOn  []*ledger.Node
	returnsAt schemas.Time
	// lastResorts has the nodes where it failed, if it does not keep off them. It takes one only if no other has room.
	lastResorts []*ledger.Node
}

func (f *Filter) heedStreaks(streaks *faults.UserStreaks) {
	f.streaks = streaks
	if !f.CouldFit() {
		f.streaks = nil
		return
	}
	// A full streak on the last node that is left would not be heeded, so there is nothing to hold back for.
	unblamed := 0
	f.ifEmpty = true
	q := f.query(f.Widest)
	f.x.eachLargeEnough(f.x.settled(f.Partition), &q, func(*node) bool {
		unblamed++
		return unblamed < 2
	})
	f.ifEmpty, f.heedsTrials = false, unblamed >= 2
}

// heedFailures follows the container's own record and its app's.
func (f *Filter) heedFailures(w Waiting) {
	f.returnsAt = faults.RetryReturnsAt(w.Since)
	if f.x.l.Now < f.returnsAt {
		f.chooseAvoided(w.FailedOn)
	} else {
		f.chooseAvoided(nil)
	}
	if len(f.failedOn) == 0 {
		f.lastResorts = w.FailedOn
	}
}

// chooseAvoided avoids as much as still leaves the container a node: those that fail its app, those where it failed, or both.
func (f *Filter) chooseAvoided(failedOn []*ledger.Node) {
	l := f.x.l
	f.failedOn = failedOn
	f.heedsApp = slices.ContainsFunc(f.app.Tallies.Blamed, func(n *ledger.Node) bool { return l.Now < l.Avoidance(f.app, n).Expires })
	if len(f.failedOn) > 0 && !f.CouldFit() {
		f.failedOn = nil
	}
	if !f.heedsApp || f.CouldFit() {
		return
	}
	f.heedsApp, f.failedOn = false, failedOn
	if !f.CouldFit() {
		f.failedOn = nil
	}
}

// Avoids reports whether a record of faults has a say in where the container goes.
func (f *Filter) Avoids() bool { return f.streaks != nil || f.heedsApp || len(f.failedOn) > 0 }

// IgnoreFaults has the container avoid no node for its record.
func (f *Filter) IgnoreFaults() { f.avoidance = avoidance{} }

// IgnoreStreaks leaves aside the holds on the container's user, which come and go with each start.
func (f *Filter) IgnoreStreaks() { f.streaks = nil }

func (f *Filter) blameRefusal(n *ledger.Node) Refusal {
	switch {
	case f.streaks != nil && f.failsUser(n):
		return FailsItsUser
	case f.heedsApp && f.failsApp(n):
		return FailsItsApp
	case slices.Contains(f.failedOn, n):
		return FailedItBefore
	}
	return Accepted
}

func (f *Filter) failsUser(n *ledger.Node) bool {
	streak := f.streaks.On(&n.Record)
	if f.ifEmpty {
		return streak.Full()
	}
	return f.x.l.Now < streak.HeldUntil() && (f.heedsTrials || streak.Full())
}

func (f *Filter) failsApp(n *ledger.Node) bool {
	l := f.x.l
	if f.ifEmpty {
		return l.Now < l.Avoidance(f.app, n).Expires
	}
	return l.Now < l.Avoidance(f.app, n).Lapses
}

// avoidanceChangesAt returns when time alone next changes what the container avoids, or timer.Never.
func (f *Filter) avoidanceChangesAt() schemas.Time {
	l, at := f.x.l, timer.Never
	if f.Avoids() {
		// A record ceases to be heeded once it is too late for the other nodes.
		at = f.x.LapsesAt(f.Request)
	}
	if f.streaks != nil {
		at = min(at, f.streaks.NextRelease(l.Now))
	}
	if len(f.failedOn) > 0 {
		at = min(at, f.returnsAt)
	}
	for _, n := range f.app.Tallies.Blamed {
		switch avoided := l.Avoidance(f.app, n); {
		case l.Now < avoided.Lapses:
			at = min(at, avoided.Lapses)
		case l.Now < avoided.Expires:
			at = min(at, avoided.Expires)
		}
	}
	return at
}
