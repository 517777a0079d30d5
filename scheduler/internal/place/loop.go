package place

import "example.com/allot/scheduler/internal/ledger"

// A round stops placing at any of these budgets, so that its output and its time stay small,
// and other tenants' events get their turn.
const (
	// RoundDecisions is the budget of decisions.
	RoundDecisions = 20_000
	roundBytes     = 4 << 20
	roundPlaces    = 100_000
	// roundCompared bounds the nodes that gangs may have compared, since one that starts can look at its whole partition.
	roundCompared = 500_000
)

// BudgetSpent reports whether the round must stop placing.
func (x *Placer) BudgetSpent() bool {
	cost := x.l.Cost()
	return cost.Decisions >= RoundDecisions || cost.Bytes >= roundBytes || cost.Places >= roundPlaces || x.compared >= roundCompared
}

// Preempter makes room in a partition. Each method reports whether it has changed anything.
type Preempter interface {
	// MakeRoomFirst is called before anything starts, so that nothing starts in room that is about to be claimed.
	MakeRoomFirst(*ledger.Partition) bool
	// MakeRoom is called when nothing else can be done.
	MakeRoom(*ledger.Partition) bool
}

// Run places until nothing can start or the round's budget is spent.
func (x *Placer) Run(preempter Preempter) {
	for again := true; again && !x.BudgetSpent(); {
		again = x.placeEverywhere(preempter)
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
func (x *Placer) placeEverywhere(preempter Preempter) (again bool) {
	for _, p := range x.l.Partitions {
		if !p.Declared {
			// Only requests have named it, so it has never had a node.
			continue
		}
		before := x.l.Seq
		permitted := x.permitMasters(p)
		x.repeat(func() bool { return preempter.MakeRoomFirst(p) })
		x.repeat(func() bool { return x.step(p) || preempter.MakeRoom(p) })
		// A master's permit or start can free what its app asks of a partition that has had its turn.
		again = again || p.Name != "" && (permitted || x.l.Seq > before)
	}
	return again
}

// repeat calls do until that reports that it has done nothing, or the budget is spent.
func (x *Placer) repeat(do func() bool) {
	for again := true; again && !x.BudgetSpent(); {
		again = do()
	}
}

// CanStart reports whether a request could start a container now, if it were first. It may be called during a search.
func (x *Placer) CanStart(r *ledger.Request, overLimit bool) bool {
	p := x.l.Owner(r).Queue.Partition
	s := seeker{Placer: x, partition: p, inVain: x.partitions.At(p.ID)}
	can := s.Try(r, overLimit)
	// Nothing may be parked during a search.
	x.passedOver = x.passedOver[:0]
	return can
}

func (x *Placer) permitMasters(p *ledger.Partition) bool {
	return !x.BudgetSpent() && x.admission.PermitMasters(p)
}
