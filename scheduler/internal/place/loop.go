package place

import "example.com/allot/scheduler/internal/ledger"

// A round stops placing at any of these budgets, so that its output and its time stay small,
// and other tenants' events get their turn.
const (
	// RoundDecisions is the budget of decisions.
	RoundDecisions = 20_000
	roundBytes     = 4 << 20
	roundPlaces    = 100_000
)

// BudgetSpent reports whether the round must stop placing.
func (x *Placer) BudgetSpent() bool {
	cost := x.l.Cost()
	return cost.Decisions >= RoundDecisions || cost.Bytes >= roundBytes || cost.Places >= roundPlaces
}

// Run places until nothing can start or the round's budget is spent. Where nothing else can be done in a
// partition it calls lastResort, which reports whether it has changed anything.
func (x *Placer) Run(lastResort func(*ledger.Partition) bool) {
	for again := true; again && !x.BudgetSpent(); {
		again = x.placeEverywhere(lastResort)
		for _, p := range x.l.Partitions {
			for p.Lends && !x.BudgetSpent() && x.lend(p) {
				// A borrower that has ceased to wait may have been holding others back.
				again = true
			}
		}
		// Users who have ceased to wait leave a larger master limit to the rest.
		for _, p := range x.l.Partitions {
			again = x.permitMasters(p) || again
		}
		// What is stopping counts as room in a plan to preempt.
		again = again || x.stopOverruns()
	}
}

// placeEverywhere gives each partition a turn, and reports whether they need another.
func (x *Placer) placeEverywhere(lastResort func(*ledger.Partition) bool) (again bool) {
	for _, p := range x.l.Partitions {
		if !p.Declared {
			// Only requests have named it, so it has never had a node.
			continue
		}
		before := x.l.Seq
		permitted := x.permitMasters(p)
		for !x.BudgetSpent() {
			if !x.step(p) && !lastResort(p) {
				break
			}
		}
		// A master's permit or start can free what its app asks of a partition that has had its turn.
		again = again || p.Name != "" && (permitted || x.l.Seq > before)
	}
	return again
}

func (x *Placer) permitMasters(p *ledger.Partition) bool {
	return !x.BudgetSpent() && x.admission.PermitMasters(p)
}
