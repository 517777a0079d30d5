package order

import (
	"math"

	"example.com/allot/scheduler/internal/btree"
	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/scheduler/internal/limits"
	"example.com/allot/scheduler/internal/resource"
)

// Seeker says what a search looks for.
type Seeker interface {
	// Admits is false only if nothing that a demand summarizes can be chosen.
	Admits(*Demand, Scope) bool
	// Try reports whether something can be done for a request. A search may yet prefer another that it tries later.
	Try(r *ledger.Request, overLimit bool) bool
}

// Scope is what the way down to a queue has ruled out.
type Scope struct {
	Queue *ledger.PartitionQueue
	// Open has the shapes that fit under every max so far, and OpenToHolders those that do for a request that holds room.
	Open, OpenToHolders ShapeSet
	// OverLimit is set for a user past the user_limit_factor, who may only use room that is held for them.
	OverLimit bool
	// allowed has the shapes that the user's cap allows, and leastPriority is the lowest that a sweep wants.
	allowed       ShapeSet
	leastPriority int32
}

// First returns the first request of a partition, in the order of the queues' policies, for which a seeker can do something, or nil.
func (x *Order) First(p *ledger.Partition, seeker Seeker) *ledger.Request {
	s := search{Order: x, seeker: seeker}
	return s.from(x.settle(p))
}

// RootDemand returns the demand of a whole partition, and the scope that its root leaves.
func (x *Order) RootDemand(p *ledger.Partition) (*Demand, Scope) {
	root := x.settle(p)
	return &root.demand, Scope{Queue: root.of, Open: root.open, OpenToHolders: root.openToHolders}
}

// Sweep is a search for one of the rarer purposes. It tries every eligible request of the shapes that it wants.
type Sweep struct {
	// Under is where it starts.
	Under *ledger.PartitionQueue
	// Narrow, unless it is nil, says which of some shapes it wants in a queue.
	Narrow func(*ledger.PartitionQueue, ShapeSet) ShapeSet
	// Try is as for a Seeker. It may add shapes to Hopeless, which are then passed over.
	Try      func(r *ledger.Request, overLimit bool) bool
	Hopeless ShapeSet
	// Yields passes over the requests that would have no room even if every reservation gave way.
	Yields bool
	// Lender, unless it is nil, is the partition whose user limits apply.
	Lender *ledger.Partition
	// PastCaps also tries the requests that their user's cap holds back. Otherwise it tries only some of those.
	PastCaps bool
	// Gangs passes over all other requests.
	Gangs bool
	// Claimable passes over requests for all of whose containers victims have been stopped.
	Claimable bool
	// LeastPriority, unless it is nil, returns the lowest priority that it wants in a leaf.
	LeastPriority func(*ledger.PartitionQueue) int32
}

// Sweep returns the first request for which a sweep can do something, or nil.
func (x *Order) Sweep(sweep *Sweep) *ledger.Request {
	x.settle(sweep.Under.Partition)
	s := search{Order: x, seeker: sweeper{sweep}, sweep: sweep}
	return s.from(x.queue(sweep.Under))
}

type sweeper struct{ *Sweep }

func (s sweeper) Admits(d *Demand, scope Scope) bool {
	wanted := d.Allowed
	switch {
	case s.Lender != nil:
		wanted = d.Borrowing
	case s.PastCaps:
		wanted = d.Eligible
	case d.Notes&holder == 0:
		wanted &= scope.allowed
	}
	if s.Yields {
		wanted &= d.Yielding
	}
	if s.Claimable && d.Notes&unclaimed == 0 || s.Gangs && d.Notes&gang == 0 {
		return false
	}
	return wanted&scope.Open&^s.Hopeless != 0 && d.topPriority >= scope.leastPriority
}

func (s sweeper) Try(r *ledger.Request, overLimit bool) bool { return s.Sweep.Try(r, overLimit) }

type search struct {
	*Order
	seeker Seeker
	// sweep is nil unless the seeker is one.
	sweep *Sweep
}

func (s *search) from(q *queue) *ledger.Request {
	scope := Scope{Queue: q.of, Open: AllShapes, OpenToHolders: AllShapes, allowed: AllShapes, leastPriority: math.MinInt32}
	if !s.seeker.Admits(&q.demand, scope) {
		return nil
	}
	return s.inQueue(q, scope)
}

func (s *search) inQueue(q *queue, scope Scope) (found *ledger.Request) {
	scope.Queue = q.of
	switch {
	case s.sweep == nil:
		scope.Open &= q.open
		scope.OpenToHolders &= q.openToHolders
	case s.sweep.Narrow != nil:
		scope.Open = s.sweep.Narrow(q.of, scope.Open&q.demand.Eligible&^s.sweep.Hopeless)
	}
	if q.children.Empty() {
		return s.inLeaf(q, scope)
	}
	ownAppsUntried := !q.groups.Empty()
	// The place of its own apps must not depend on which children a search passes over.
	hasOwnApps := ownAppsUntried
	q.children.Walk(func(d *Demand) bool { return hasOwnApps || s.seeker.Admits(d, scope) }, func(child *queue) bool {
		if ownAppsUntried && q.ownAppsPrecede(child, s.partitions.At(q.of.Partition.ID)) {
			found, ownAppsUntried = s.inLeaf(q, scope), false
		}
		if found == nil && (!hasOwnApps || s.seeker.Admits(&child.demand, scope)) {
			found = s.inQueue(child, scope)
		}
		return found == nil
	})
	if found == nil && ownAppsUntried {
		found = s.inLeaf(q, scope)
	}
	return found
}

// inLeaf serves the users who are within their limit first, so that the percentage
// holds a user back only while another could use the room.
func (s *search) inLeaf(q *queue, scope Scope) (found *ledger.Request) {
	if s.sweep != nil && s.sweep.LeastPriority != nil {
		scope.leastPriority = s.sweep.LeastPriority(q.of)
	}
	// The percentage cannot hold back the only user who waits.
	settings := q.of.Queue
	if !settings.LimitsUsers || q.groups.Empty() || q.groups.Single() && settings.Settings.UserLimitFactor == nil {
		return s.amongGroups(q, scope, nil)
	}
	charged := q.of
	if s.sweep != nil && s.sweep.Lender != nil {
		charged = s.l.QueueIn(settings, s.sweep.Lender)
	}
	limit, worst := s.shares.UserLimit(charged, charged != q.of), limits.Within
	for verdict := limits.Within; found == nil && verdict <= worst; verdict++ {
		scope.OverLimit = verdict == limits.OverFactor
		found = s.amongGroups(q, scope, func(g *group) bool {
			own := limit.Judge(heldIn(charged, g.user), g.user.User.Weight)
			worst = max(worst, own)
			return own == verdict
		})
	}
	return found
}

// heldIn returns what a user holds of a leaf, which may be in another partition.
func heldIn(q *ledger.PartitionQueue, u *ledger.PartitionUser) resource.Vector {
	if u.Queue != q {
		u = q.Users[u.User]
	}
	if u == nil {
		return resource.Vector{}
	}
	return u.Held()
}

// amongGroups returns the first request that can be served in the groups that includes accepts. An app is
// sorted by its first request, so a later one stands only once every app that sorts before that has been tried.
func (s *search) amongGroups(q *queue, scope Scope, includes func(*group) bool) (best *ledger.Request) {
	var bestPlace place
	beats := func(p *place) bool { return best == nil || p.before(&bestPlace) }
	q.groups.Walk(func(d *Demand) bool { return s.seeker.Admits(d, scope) }, func(g *group) bool {
		if !beats(&g.first.first) {
			return false
		}
		if includes != nil && !includes(g) {
			return true
		}
		inGroup := scope
		inGroup.allowed = g.allowed
		if s.sweep == nil {
			inGroup.Open &= g.allowed
		}
		g.apps.Walk(func(d *Demand) bool { return s.seeker.Admits(d, inGroup) }, func(a *app) bool {
			if !beats(&a.first) {
				return false
			}
			r := s.inApp(a, inGroup)
			if r == nil {
				return true
			}
			found := s.placeInApp(a, r)
			if beats(&found) {
				best, bestPlace = r, found
			}
			return found != a.first
		})
		return true
	})
	return best
}

func (s *search) inApp(a *app, scope Scope) (found *ledger.Request) {
	a.requests.Walk(func(d *Demand) bool { return s.seeker.Admits(d, scope) }, func(e *btree.Entry[Demand]) bool {
		if r := s.l.Request(ledger.RequestID(e.ID)); s.try(r, a, scope.OverLimit) {
			found = r
		}
		return found == nil
	})
	return found
}

// try passes over a request that would take what its user runs past their cap, even if room is held for it.
func (s *search) try(r *ledger.Request, a *app, overLimit bool) bool {
	u := a.of.User
	if !r.Gang && !u.Queue.Queue.HasUserMax() || s.sweep != nil && s.sweep.Lender != nil {
		return s.seeker.Try(r, overLimit)
	}
	sh := s.l.Shape(r)
	overLimit = overLimit || !s.shares.WithinCap(u, u.Held(), sh) || !s.leavesUserMax(a.group, sh.Total)
	return s.shares.WithinCap(u, u.Used.Vector, sh) && s.seeker.Try(r, overLimit)
}
