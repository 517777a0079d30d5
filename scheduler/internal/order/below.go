package order

import (
	"iter"

	"example.com/allot/scheduler/internal/ledger"
)

// EligibleApps yields the apps at or below a queue that have eligible work.
func (x *Order) EligibleApps(of *ledger.PartitionQueue) iter.Seq[*ledger.PartitionApp] {
	x.settle(of.Partition)
	return func(yield func(*ledger.PartitionApp) bool) { x.queue(of).eachEligibleApp(yield) }
}

func (q *queue) eachEligibleApp(yield func(*ledger.PartitionApp) bool) (goOn bool) {
	goOn = true
	q.groups.Walk(isEligible, func(g *group) bool {
		g.apps.Walk(isEligible, func(a *app) bool {
			goOn = yield(a.of)
			return goOn
		})
		return goOn
	})
	q.children.Walk(isEligible, func(child *queue) bool {
		goOn = goOn && child.eachEligibleApp(yield)
		return goOn
	})
	return goOn
}
