package ledger

import (
	"iter"
	"slices"

	"example.com/allot/scheduler/internal/faults"
	"example.com/allot/schemas"
)

// Successes returns how many of an app's containers have succeeded on each node that is still known.
func (l *Ledger) Successes(a *App) map[*Node]int64 { return a.Tallies.Successes(l.nodesBySerial) }

// Avoidance says what an app's failures on a node lead to.
func (l *Ledger) Avoidance(a *App, n *Node) faults.Avoidance {
	return a.Tallies.Avoidance(n, n.serial, &n.Record, &l.Config.Faults)
}

// tally counts a container's end, for its app and for its node.
func (l *Ledger) tally(a *App, n *Node, status schemas.Status, loss schemas.LossReason) {
	if status == schemas.StatusSucceeded {
		a.Tallies.AddSuccesses(n.serial, 1)
	} else {
		l.tallyTrouble(a, n, status, loss)
	}
	if n.Record.HasStreak() || faults.Fails(status, loss) {
		l.noteNode(EvidenceChanged, n)
	}
	faults.Count(&n.Totals, status)
	n.Record.Observe(&l.RecentOutcomes, status, a.Serial, a.User.Name, n.Faulty, l.Now)
}

func (l *Ledger) tallyTrouble(a *App, n *Node, status schemas.Status, loss schemas.LossReason) {
	a.Tallies.Change(n, func(t *faults.Tally) {
		t.Launched++
		t.Add(status, &n.Record, &l.Config.Faults, l.Now)
		t.Lost += int64(oneIf(loss == schemas.LossNodeLost))
	})
	ownReservation := func(res *Reservation) bool { return l.Owner(res.Request).App == a }
	if faults.Blames(status) && slices.ContainsFunc(n.Reservations, ownReservation) {
		l.noteNode(FailedBesideReservation, n)
	}
}

// followStreak adds the end of a container that is still on its node to its user's streak there, or clears that.
func (l *Ledger) followStreak(c *Container, u *User, n *Node, status schemas.Status, loss schemas.LossReason) {
	changed := false
	switch {
	case status == schemas.StatusSucceeded:
		changed = l.Streaks.Clear(&n.Record, u.Name)
	case faults.Fails(status, loss):
		changed = l.Streaks.Fail(&n.Record, u.Name, schemas.Duration(l.Now-c.Since), l.startsBeside(c, u, n), l.Now)
	}
	if changed {
		l.noteNode(NodeChanged, n)
	}
}

// startsBeside yields when a user's other containers on a node started, but for those that end with the one given.
func (l *Ledger) startsBeside(c *Container, u *User, n *Node) iter.Seq[schemas.Time] {
	return func(yield func(schemas.Time) bool) {
		for other := range l.RunningOn(n) {
			endsToo := other == c || other.Request == c.Request && l.RequestOf(c).Gang
			if !endsToo && l.PartitionApp(other.Charged).App.User == u && !yield(other.Since) {
				return
			}
		}
	}
}

// fileTallies reports what an app that ends has seen to the records of the nodes.
func (l *Ledger) fileTallies(a *App, succeeded bool) {
	for _, n := range a.Tallies.Blamed {
		if !n.Forgotten && a.Tallies.Troubles[n].File(&n.Record, a.User.Name, succeeded, &l.Config.Faults, l.Now) {
			l.noteNode(EvidenceChanged, n)
		}
	}
}

func (l *Ledger) pardon(n *Node) {
	n.Faulty = false
	n.Record.Pardon(&l.RecentOutcomes, &l.Streaks)
	l.noteNode(EvidenceChanged, n)
}

// ExpireEvidence drops what a node's record has had for faults.memory.
func (l *Ledger) ExpireEvidence(n *Node) { l.do(opEvidenceExpired, &evidenceExpired{n}) }

type evidenceExpired struct{ node *Node }

func (e *evidenceExpired) code(c *codec) { c.node(&e.node) }

func (e *evidenceExpired) apply(l *Ledger) {
	cutoff := l.Now.Add(-l.Config.Faults.Memory)
	e.node.Record.Expire(cutoff)
	released := l.Streaks.Expire(&e.node.Record, cutoff)
	if released {
		l.noteNode(NodeChanged, e.node)
	}
	l.noteNode(EvidenceChanged, e.node)
}
