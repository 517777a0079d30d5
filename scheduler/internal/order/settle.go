package order

import (
	"example.com/allot/scheduler/internal/fair"
	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/scheduler/internal/resource"
	"example.com/allot/scheduler/internal/share"
	"example.com/allot/schemas"
)

// Before orders sibling queues by their parent's policy, and then by name.
func (q *queue) Before(other *queue) bool {
	byRank := q.rank.Compare(&other.rank)
	return byRank < 0 || byRank == 0 && q.of.Queue.Name < other.of.Queue.Name
}

// Before orders groups by their first apps.
func (g *group) Before(other *group) bool { return g.first.Before(other.first) }

// Before orders a leaf's apps by priority, then by the leaf's policy, and then by arrival.
func (a *app) Before(other *app) bool { return a.beforeAt(a.priority, other, other.priority) }

// beforeAt is Before if the two had these priorities.
func (a *app) beforeAt(priority int32, other *app, otherPriority int32) bool {
	if priority != otherPriority {
		return priority > otherPriority
	}
	if byRank := a.rank.Compare(&other.rank); byRank != 0 {
		return byRank < 0
	}
	return a.serial < other.serial
}

// priorityOf is what a request's priority counts for between apps.
func (a *app) priorityOf(r *ledger.Request) int32 {
	if r.Priority <= 0 {
		return r.Priority
	}
	return min(r.Priority, int32(a.of.App.Queue.Settings.MaxPriority))
}

// SettleAll brings the order of every partition up to date.
func (x *Order) SettleAll() {
	x.CatchUp()
	for _, p := range x.l.Partitions {
		x.settle(p)
	}
	x.dropDeparted()
}

// dropDeparted lets go of the apps and users that have ended, since their ids may not be used again for long.
func (x *Order) dropDeparted() {
	for _, departed := range x.l.Departed {
		switch gone := departed.(type) {
		case *ledger.App:
			for _, in := range gone.Partitions {
				x.apps.Clear(in.ID)
			}
		case *ledger.PartitionUser:
			x.groups.Clear(gone.ID)
		}
	}
}

// settle brings a partition's order up to date, and returns its root.
func (x *Order) settle(of *ledger.Partition) *queue {
	x.CatchUp()
	p, root := x.partitions.At(of.ID), x.queue(of.Root)
	if p.of != of || p.version != of.Version {
		// Apps keep their order while nodes of one kind come and go.
		proportions := of.Capacity.Proportions()
		root.markAllStale(!proportions.Equal(p.proportions))
		*p = partition{of, of.Version, proportions}
	}
	if root.stale {
		x.settleQueue(root, p)
	}
	return root
}

func (q *queue) markAllStale(appsToo bool) {
	q.markStale()
	for child := range q.children.All {
		child.markStale()
	}
	// These include the queues whose first requests have just come, and that have yet to be sorted.
	for _, child := range q.staleChildren {
		child.markAllStale(appsToo)
	}
	if !appsToo {
		return
	}
	for g := range q.groups.All {
		for a := range g.apps.All {
			if !a.of.Used.IsZero() || !a.of.Borrowed.IsZero() {
				a.markStale()
			}
		}
	}
}

func (x *Order) settleQueue(q *queue, p *partition) {
	q.stale = false
	for _, a := range q.staleApps {
		x.settleApp(a, p)
	}
	q.staleApps = q.staleApps[:0]
	for _, child := range q.staleChildren {
		x.settleQueue(child, p)
	}
	q.staleChildren = q.staleChildren[:0]
	if q.next == nil && q.children.Empty() && q.groups.Empty() {
		// Nothing waited here before, and nothing does now.
		return
	}
	x.summarize(q, p)
	switch {
	case q.parent == nil:
	case q.next == nil:
		q.parent.children.Remove(&q.entry)
	default:
		of, b := q.of, x.shares.Bounds(q.of)
		q.rank.Set(q.parent.of.Queue.ChildPolicy(), &share.Standing{
			// Borrowers would never give way to each other if what they borrow did not count.
			Used: of.Used.Plus(of.Borrowed), Min: b.Min, Next: x.l.Shape(q.next).Size, Weight: of.Queue.Weight,
			MemoryDemand: min(of.Used.At(resource.Memory)+of.Pending.At(resource.Memory), b.Ceiling.At(resource.Memory)),
		}, p.proportions)
		q.parent.children.Put(&q.entry, q, q.demand)
	}
}

func (x *Order) firstOf(a *app) *ledger.Request {
	return x.l.Request(ledger.RequestID(a.requests.First().ID))
}

func (x *Order) settleApp(a *app, p *partition) {
	a.stale = false
	q, of := a.queue, a.of
	home := &q.everyone
	if of.App.Queue.LimitsUsers {
		home = x.group(of.User)
	}
	if a.group != nil && (a.group != home || a.waiting == 0) {
		a.group.apps.Remove(&a.entry)
		a.group.settle(q)
		a.group = nil
	}
	if a.waiting == 0 {
		return
	}
	next := x.firstOf(a)
	a.group, a.priority = home, a.priorityOf(next)
	a.rank.Set(of.App.Queue.Policy, &share.Standing{
		Used: of.Used.Plus(of.Borrowed), Weight: schemas.One, Due: next.WaitingSince.Add(next.Handicap()),
		MemoryDemand: of.Used.At(resource.Memory) + of.Pending.At(resource.Memory),
	}, p.proportions)
	if of.App.Blocks == 0 {
		home.apps.Put(&a.entry, a, *a.requests.Summary())
	} else {
		home.apps.Put(&a.entry, a, noDemand())
	}
	home.settle(q)
}

func (g *group) settle(q *queue) {
	g.first = g.apps.First()
	if g.first == nil {
		q.groups.Remove(&g.entry)
	} else {
		q.groups.Put(&g.entry, g, g.apps.Summary())
	}
}

func (x *Order) summarize(q *queue, p *partition) {
	switch first := q.children.First(); {
	case first == nil && q.groups.Empty():
		q.inner, q.next = noDemand(), nil
	case first == nil:
		q.inner, q.next = q.groups.Summary(), x.firstOf(q.groups.First().first)
	case q.groups.Empty():
		q.inner, q.next = q.children.Summary(), first.next
	default:
		q.inner, q.next = q.children.Summary().Join(q.groups.Summary()), first.next
		if q.ownAppsPrecede(first, p) {
			q.next = x.firstOf(q.groups.First().first)
		}
	}
	q.demand, q.open, q.openToHolders = q.inner, AllShapes, AllShapes
	if q.next == nil {
		return
	}
	b := x.shares.Bounds(q.of)
	if b.Capped {
		x.applyMax(q)
	}
	if b.Guaranteed && !b.Min.Fits(q.of.Used.Vector) {
		q.demand.Notes |= BelowMin
	}
	if q.of.Queue.Blocks() != 0 {
		q.demand = noDemand()
	}
}

// applyMax leaves out of a queue's demand what its max holds back.
func (x *Order) applyMax(q *queue) {
	d, of := &q.demand, q.of
	fitting := func(set ShapeSet, precedence fair.Precedence) ShapeSet {
		set = set.Where(of.Partition, func(sh *ledger.Shape) bool { return x.shares.HasHeadroom(of, sh.Total, precedence) })
		if set&Shared != 0 && !x.shares.HasHeadroom(of, d.Floor.Size(), precedence) {
			set &^= Shared
		}
		return set
	}
	q.open, q.openToHolders = fitting(d.Eligible, fair.AfterAll), fitting(d.Holding, fair.AfterNone)
	d.Plain &= q.open
	d.Reserving &= q.open
	d.Holding &= q.openToHolders
	if of.Holder != nil && of.Holds == 1 && !x.shares.HasHeadroom(of, x.l.Shape(of.Holder).Total, fair.AfterReservations) {
		d.Notes &^= HoldsHeadroom
	}
}

// ownAppsPrecede ranks the apps that a reload has left in a parent as one more child.
func (q *queue) ownAppsPrecede(child *queue, p *partition) bool {
	own := share.Standing{Weight: schemas.One, MemoryDemand: resource.Unbounded}
	for _, u := range q.of.Users {
		own.Used.Add(u.Used.Vector, 1)
	}
	var rank share.Rank
	rank.Set(q.of.Queue.ChildPolicy(), &own, p.proportions)
	return rank.Compare(&child.rank) <= 0
}
