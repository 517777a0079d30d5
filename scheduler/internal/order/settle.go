package order

import (
	"example.com/allot/scheduler/internal/fair"
	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/scheduler/internal/resource"
	"example.com/allot/scheduler/internal/share"
	"example.com/allot/scheduler/internal/timer"
	"example.com/allot/scheduler/internal/usage"
	"example.com/allot/schemas"
)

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
	if x.firedAt != x.l.Now {
		x.fireTimers()
	}
	p, root := x.partitions.At(of.ID), x.queue(of.Root)
	if p.of != of || p.version != of.Version {
		// Apps keep their order while nodes of one kind come and go.
		proportions := of.Capacity.Proportions()
		root.markResized(!proportions.Equal(p.proportions))
		*p = partition{of, of.Version, proportions}
	}
	if root.stale {
		x.settleQueue(root, p)
	}
	return root
}

// markResized marks what depends on the capacity of its partition. What is stale already may have yet to say so.
func (q *queue) markResized(appsToo bool) {
	q.markStale()
	scales := func(d *Demand) bool { return d.Notes&scaled != 0 }
	q.children.Walk(scales, func(child *queue) bool {
		child.markStale()
		return true
	})
	for _, child := range q.staleChildren {
		child.markResized(appsToo)
	}
	q.groups.Walk(scales, func(g *group) bool {
		g.markStale()
		if appsToo {
			g.apps.Walk(scales, func(a *app) bool {
				a.markStale()
				return true
			})
		}
		return true
	})
}

func (x *Order) settleQueue(q *queue, p *partition) {
	q.markRivals()
	q.stale = false
	for _, a := range q.staleApps {
		x.settleApp(a, p)
	}
	q.staleApps = q.staleApps[:0]
	for _, g := range q.staleGroups {
		if g.stale {
			x.settleGroup(g, p)
		}
	}
	q.staleGroups = q.staleGroups[:0]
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
		q.parent.ahead.Remove(&q.standing.entry)
	default:
		x.rankQueue(q, p)
		q.parent.children.Put(&q.entry, q, q.demand)
	}
}

func (x *Order) rankQueue(q *queue, p *partition) {
	of, b, t := q.of, x.shares.Bounds(q.of), q.of.Tenant()
	q.standing.rank.Set(t.Policy, &share.Standing{
		// Borrowers would never give way to each other if what they borrow did not count.
		Used: t.Held, Min: b.Min, Next: x.l.Shape(q.next).Size, Weight: t.Weight,
		MemoryDemand: min(of.Used.At(resource.Memory)+of.Pending.At(resource.Memory), b.Ceiling.At(resource.Memory)),
	}, p.proportions)
	x.setStanding(&q.standing, &t, q.next, q.parent)
	if at := q.standing.ChangesAt; at != timer.Never {
		x.queueTimers.SetNoLaterThan(of.ID, at, 0)
	}
	if b.Scaled || !t.Held.IsZero() {
		q.demand.Notes |= scaled
	}
}

func (x *Order) settleApp(a *app, p *partition) {
	a.stale = false
	of, leaf := a.of, a.of.App.Queue
	home := &a.queue.everyone
	if leaf.BetweenUsers || leaf.LimitsUsers || leaf.HasUserMax() {
		home = x.group(of.User)
	}
	if left := a.group; left != nil && (left != home || a.waiting == 0) {
		left.apps.Remove(&a.entry)
		a.group = nil
		x.settleGroup(left, p)
	}
	if a.waiting == 0 {
		return
	}
	next, held := x.l.Request(ledger.RequestID(a.requests.First().ID)), of.Used.Plus(of.Borrowed)
	a.group, a.next, a.first = home, next, x.placeOf(a, next)
	if leaf.BetweenUsers && !a.first.overdue {
		x.appTimers.SetNoLaterThan(of.ID, x.l.Arrival(next).At.Add(usage.Patience), 0)
	}
	a.rank.Set(leaf.Policy, &share.Standing{
		Used: held, Weight: schemas.One, Due: next.WaitingSince.Add(next.Handicap()),
		MemoryDemand: of.Used.At(resource.Memory) + of.Pending.At(resource.Memory),
	}, p.proportions)
	demand := *a.requests.Summary()
	if of.App.Blocks != 0 {
		demand = noDemand()
	}
	if !held.IsZero() {
		demand.Notes |= scaled
	}
	home.apps.Put(&a.entry, a, demand)
	x.settleGroup(home, p)
}

func (x *Order) settleGroup(g *group, p *partition) {
	q := g.queue
	g.stale, g.first, g.atUserMax = false, g.apps.First(), nil
	if g.first == nil {
		q.groups.Remove(&g.entry)
		q.ahead.Remove(&g.standing.entry)
		if q.deferred == g {
			q.deferred = nil
		}
		return
	}
	demand := g.apps.Summary()
	g.ranked, g.allowed = g.user != nil && q.of.Queue.BetweenUsers, AllShapes
	if g.ranked {
		x.rankUserIfRivalled(g, p)
	}
	if leaf := q.of.Queue; g.user != nil && (leaf.Settings.UserLimitFactor != nil || leaf.HasUserMax()) {
		x.applyCap(g, &demand)
	}
	if g.user != nil && !g.user.Held().Plus(g.user.Borrowed).IsZero() {
		demand.Notes |= scaled
	}
	q.groups.Put(&g.entry, g, demand)
}

// rankUserIfRivalled puts off the standing of the only user who waits in a leaf, since it is compared with nobody's.
func (x *Order) rankUserIfRivalled(g *group, p *partition) {
	q := g.queue
	if q.groups.Empty() || q.groups.Single() && g.entry.Linked() {
		q.deferred = g
		return
	}
	if q.deferred != nil && q.deferred != g {
		x.rankUser(q.deferred, p)
	}
	q.deferred = nil
	x.rankUser(g, p)
}

func (x *Order) rankUser(g *group, p *partition) {
	u, t := g.user, g.user.Tenant()
	g.standing.rank.Set(t.Policy, &share.Standing{
		Used: t.Held, Weight: t.Weight, MemoryDemand: u.Used.At(resource.Memory) + u.Pending.At(resource.Memory),
	}, p.proportions)
	x.setStanding(&g.standing, &t, g.first.next, g.queue)
	if at := g.standing.ChangesAt; at != timer.Never {
		x.userTimers.SetNoLaterThan(u.ID, at, 0)
	}
}

// applyCap leaves out of a user's demand what their user_limit_factor or user_max holds back. Room that is held for them is theirs all the same.
func (x *Order) applyCap(g *group, d *Demand) {
	held := g.user.Held()
	g.atUserMax = x.firstAtUserMax(g)
	g.allowed = d.Eligible.Where(g.queue.of.Partition, func(sh *ledger.Shape) bool {
		if sh.Members > 1 {
			d.Notes |= scaled
		}
		return x.shares.WithinCap(g.user, held, sh) && x.leavesUserMax(g, sh.Total)
	})
	if g.allowed&Shared != 0 && (!x.shares.WithinUserMax(g.queue.of, held, d.Floor.Size()) || !x.leavesUserMax(g, d.Floor.Size())) {
		g.allowed &^= Shared
	}
	if x.shares.PastCap(g.user, held) {
		g.allowed = 0
	}
	d.Plain &= g.allowed
	d.Reserving &= g.allowed
	if d.Notes&holder == 0 {
		d.Allowed &= g.allowed
		d.Timed &= g.allowed
	}
}

func (x *Order) summarize(q *queue, p *partition) {
	switch first := q.children.First(); {
	case first == nil && q.groups.Empty():
		q.inner, q.next = noDemand(), nil
	case first == nil:
		q.inner, q.next = q.groups.Summary(), q.groups.First().first.next
	case q.groups.Empty():
		q.inner, q.next = q.children.Summary(), first.next
	default:
		q.inner, q.next = q.children.Summary().Join(q.groups.Summary()), first.next
		if q.ownAppsPrecede(first, p) {
			q.next = q.groups.First().first.next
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
		q.demand.Notes = q.inner.Notes & scaled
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
