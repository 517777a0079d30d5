package ledger

import (
	"math"
	"slices"

	"example.com/allot/scheduler/internal/faults"
	"example.com/allot/scheduler/internal/hashed"
	"example.com/allot/schemas"
)

// Tallies is what has become of an app's containers on each node. Those that still run are not in it.
type Tallies struct {
	// successes counts by the node's serial. Most containers succeed, so those are kept apart, in a tenth of the memory.
	successes hashed.Table[uint32]
	// Blamed has the nodes with evidence against them, or that were lost under the app.
	Blamed   []*Node
	Troubles map[*Node]*faults.Tally
}

func (x *Tallies) ensure(n *Node) *faults.Tally {
	t := x.Troubles[n]
	if t == nil {
		if x.Troubles == nil {
			x.Troubles = map[*Node]*faults.Tally{}
		}
		t = new(faults.Tally)
		x.Troubles[n] = t
	}
	return t
}

func (x *Tallies) addSuccesses(n *Node, count int64) {
	found := x.successes.Find(n.serial, func(uint32) bool { return true })
	if found == nil {
		x.successes.Add(n.serial, uint32(min(count, math.MaxUint32)))
	} else {
		*found = uint32(min(int64(*found)+count, math.MaxUint32))
	}
}

// Successes returns how many of an app's containers have succeeded on each node that is still known.
func (l *Ledger) Successes(a *App) map[*Node]int64 { return a.Tallies.successesOn(l.nodesBySerial) }

func (x *Tallies) successesOn(bySerial map[uint32]*Node) map[*Node]int64 {
	counts := make(map[*Node]int64, x.successes.Len())
	for serial, count := range x.successes.All {
		if n := bySerial[serial]; n != nil {
			counts[n] = int64(count)
		}
	}
	return counts
}

func blames(t *faults.Tally) bool { return t.Failed+t.ConnectionErrors+t.Lost > 0 }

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
		a.Tallies.addSuccesses(n, 1)
	} else {
		l.tallyTrouble(a, n, status, loss)
	}
	if n.Record.HasStreak() || faults.Blames(status) {
		l.noteNode(EvidenceChanged, n)
	}
	faults.Count(&n.Totals, status)
	n.Record.Observe(&l.RecentOutcomes, status, a.Serial, n.Faulty, l.Now)
}

func (l *Ledger) tallyTrouble(a *App, n *Node, status schemas.Status, loss schemas.LossReason) {
	t := a.Tallies.ensure(n)
	wasBlamed := blames(t)
	t.Launched++
	t.Add(status, &n.Record, &l.Config.Faults, l.Now)
	t.Lost += int64(oneIf(loss == schemas.LossNodeLost))
	if !wasBlamed && blames(t) {
		a.Tallies.Blamed = append(a.Tallies.Blamed, n)
	}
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
