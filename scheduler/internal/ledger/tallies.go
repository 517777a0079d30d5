package ledger

import (
	"slices"

	"example.com/allot/scheduler/internal/faults"
	"example.com/allot/schemas"
)

// Successes returns how many of an app's containers have succeeded on each node that is still known.
func (l *Ledger) Successes(a *App) map[*Node]int64 { return a.Tallies.Successes(l.nodesBySerial) }

// Avoids reports whether an app keeps off a node, and until when.
func (l *Ledger) Avoids(a *App, n *Node) (until schemas.Time, avoided bool) {
	t := a.Tallies.Troubles[n]
	if t == nil {
		return 0, false
	}
	return t.Avoided(&n.Record, &l.Config.Faults, l.Now)
}

// tally counts a container's end, for its app and for its node.
func (l *Ledger) tally(a *App, n *Node, status schemas.Status, loss schemas.LossReason) {
	if status == schemas.StatusSucceeded {
		a.Tallies.AddSuccesses(n.serial, 1)
	} else {
		l.tallyTrouble(a, n, status, loss)
	}
	if n.Record.Streak() > 0 || faults.Blames(status) {
		l.noteNode(EvidenceChanged, n)
	}
	faults.Count(&n.Totals, status)
	n.Record.Observe(&l.RecentOutcomes, status, a.Serial, n.Faulty, l.Now)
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

// fileTallies reports what an app that ends has seen to the records of the nodes.
func (l *Ledger) fileTallies(a *App, succeeded bool) {
	for _, n := range a.Tallies.Blamed {
		if !n.Forgotten && a.Tallies.Troubles[n].File(&n.Record, succeeded, &l.Config.Faults, l.Now) {
			l.noteNode(EvidenceChanged, n)
		}
	}
}

func (l *Ledger) pardon(n *Node) {
	n.Faulty = false
	n.Record.Pardon(&l.RecentOutcomes)
	l.noteNode(EvidenceChanged, n)
}

// ExpireEvidence drops what a node's record has had for faults.memory.
func (l *Ledger) ExpireEvidence(n *Node) { l.do(opEvidenceExpired, &evidenceExpired{n}) }

type evidenceExpired struct{ node *Node }

func (e *evidenceExpired) code(c *codec) { c.node(&e.node) }

func (e *evidenceExpired) apply(l *Ledger) {
	e.node.Record.Expire(l.Now.Add(-l.Config.Faults.Memory))
	l.noteNode(EvidenceChanged, e.node)
}
