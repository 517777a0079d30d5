package order

import (
	"iter"
	"sort"

	"example.com/allot/scheduler/internal/ledger"
)

// The methods here read the order for those that do not search it.

// Requests yields an app's waiting requests in one partition, in their order.
func (x *Order) Requests(of *ledger.PartitionApp) iter.Seq[*ledger.Request] {
	x.CatchUp()
	return func(yield func(*ledger.Request) bool) {
		for e := range x.app(of).requests.All {
			if !yield(x.l.Request(ledger.RequestID(e.ID))) {
				return
			}
		}
	}
}

// WaitingRequests counts those.
func (x *Order) WaitingRequests(of *ledger.PartitionApp) int {
	x.CatchUp()
	return x.app(of).waiting
}

// HeldByMax returns the eligible shapes at or below a queue, and those of them that its own max holds back.
func (x *Order) HeldByMax(of *ledger.PartitionQueue) (eligible, tooLarge ShapeSet) {
	x.settle(of.Partition)
	q := x.queue(of)
	return q.inner.Eligible, q.inner.Eligible &^ q.open
}

// TopPriority returns the highest priority, as far as it counts between apps, of the eligible requests at or below a queue.
func (x *Order) TopPriority(of *ledger.PartitionQueue) int32 {
	x.settle(of.Partition)
	return x.queue(of).demand.topPriority
}

// EachWaitingLeaf visits the queues of a partition whose own apps wait, if anything at or below them is eligible.
func (x *Order) EachWaitingLeaf(p *ledger.Partition, visit func(*ledger.PartitionQueue)) {
	x.settle(p).eachWaitingLeaf(visit)
}

func (q *queue) eachWaitingLeaf(visit func(*ledger.PartitionQueue)) {
	if q.demand.Eligible == 0 {
		return
	}
	if !q.groups.Empty() {
		visit(q.of)
	}
	for child := range q.children.All {
		child.eachWaitingLeaf(visit)
	}
}

// EligibleUsers yields the users who have eligible work in a leaf that limits its users.
func (x *Order) EligibleUsers(of *ledger.PartitionQueue) iter.Seq[*ledger.PartitionUser] {
	x.settle(of.Partition)
	return func(yield func(*ledger.PartitionUser) bool) {
		x.queue(of).groups.Walk(isEligible, func(g *group) bool { return yield(g.user) })
	}
}

func isEligible(d *Demand) bool { return d.Eligible != 0 }

// QueuesBefore returns the first few siblings that are served before a queue, and have eligible work.
func (x *Order) QueuesBefore(of *ledger.PartitionQueue, most int) (before []*ledger.PartitionQueue) {
	x.settle(of.Partition)
	for sibling := range x.queue(of.Parent).children.All {
		if sibling.of == of || len(before) == most {
			break
		}
		if isEligible(&sibling.demand) {
			before = append(before, sibling.of)
		}
	}
	return before
}

// AppsBefore returns, in order, some of the first few apps that are served before one in its leaf, and have eligible work.
func (x *Order) AppsBefore(of *ledger.PartitionApp, most int) (before []*ledger.PartitionApp) {
	x.settle(of.Queue.Partition)
	own, groups := x.app(of), 0
	var found []*app
	own.queue.groups.Walk(isEligible, func(g *group) bool {
		enough := len(found) + most
		g.apps.Walk(isEligible, func(other *app) bool {
			if !other.Before(own) {
				return false
			}
			found = append(found, other)
			return len(found) < enough
		})
		groups++
		return groups < most
	})
	sort.Slice(found, func(i, j int) bool { return found[i].Before(found[j]) })
	for _, a := range found {
		before = append(before, a.of)
	}
	return before
}
