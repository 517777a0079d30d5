package health

import (
	"maps"
	"slices"

	"example.com/allot/scheduler/internal/faults"
	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/scheduler/internal/resource"
	"example.com/allot/schemas"
)

// watchEvidence follows any change to a node's record of faults.
func (x *Health) watchEvidence(n *ledger.Node) {
	if oldest, found := n.Record.Oldest(); found {
		x.evidence.Set(n.ID, oldest, uint64(n.ID))
	} else {
		x.evidence.Clear(n.ID)
	}
	delete(x.suspects, n.ID)
	if !n.Forgotten && (n.Faulty || n.Record.Suspect(&x.l.Config.Faults)) {
		x.suspects[n.ID] = struct{}{}
	}
	x.evidenceChanged = true
}

// accused is a node with a reason to call it faulty.
type accused struct {
	node *ledger.Node
	faults.Charge
}

// ReviewFaults makes faulty the nodes with the worst evidence, as far as max_faulty allows, and clears the rest.
func (x *Health) ReviewFaults() {
	x.CatchUp()
	if !x.evidenceChanged || len(x.suspects) == 0 {
		return
	}
	for _, worst := range x.withinMaxFaulty(x.accuse()) {
		if !worst.node.Faulty {
			x.l.MarkNode(worst.node, ledger.MarkFaulty, worst.Reason)
		}
	}
	// These marks are no new evidence.
	x.CatchUp()
	x.evidenceChanged = false
}

// accuse returns the nodes that have enough evidence against them, the worst first. It clears those that no longer have.
func (x *Health) accuse() (all []accused) {
	l := x.l
	for _, id := range slices.Sorted(maps.Keys(x.suspects)) {
		n := l.Node(id)
		switch charge, charged := n.Record.Charge(&l.RecentOutcomes, &l.Config.Faults, n.Faulty); {
		case n.Lost:
		case charged:
			all = append(all, accused{n, charge})
		case n.Faulty:
			l.MarkNode(n, ledger.MarkSound, "evidence_expired")
		}
	}
	slices.SortStableFunc(all, func(a, b accused) int {
		// On a tie the node that is faulty already stays so.
		switch byWeight := b.Weight.Compare(a.Weight); {
		case byWeight != 0 || a.node.Faulty == b.node.Faulty:
			return byWeight
		case a.node.Faulty:
			return -1
		}
		return 1
	})
	return all
}

// withinMaxFaulty returns the first of the accused, as many as may be faulty without taking a partition's last node. It clears the rest.
func (x *Health) withinMaxFaulty(worstFirst []accused) (chosen []accused) {
	most := max(resource.PercentOf(x.l.Config.Faults.MaxFaulty, x.l.AliveNodes), 1)
	// usable counts a partition's nodes that would be ready if none were faulty.
	usable := map[*ledger.Partition]int{}
	for _, next := range worstFirst {
		n, p := next.node, next.node.Partition
		if _, counted := usable[p]; !counted {
			usable[p] = p.States[schemas.NodeReady] + p.States[schemas.NodeFaulty]
		}
		left := usable[p]
		if n.State == schemas.NodeReady || n.State == schemas.NodeFaulty {
			left--
		}
		if len(chosen) < most && left > 0 {
			chosen = append(chosen, next)
			usable[p] = left
		} else if n.Faulty {
			x.l.MarkNode(n, ledger.MarkSound, "max_faulty")
		}
	}
	return chosen
}
