package order

import (
	"cmp"

	"example.com/allot/scheduler/internal/btree"
	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/scheduler/internal/ordered"
	"example.com/allot/scheduler/internal/resource"
	"example.com/allot/scheduler/internal/share"
	"example.com/allot/scheduler/internal/usage"
	"example.com/allot/schemas"
)

// standing is where a queue stands among its siblings, or a user in a leaf.
type standing struct {
	usage.Standing
	rank share.Rank
	// changedAt and arrival break a tie, so that no name does.
	changedAt schemas.Time
	arrival   uint64

	// One of these two is its owner.
	queue *queue
	group *group
	// entry is in its rivals' tree of those who are ahead.
	entry ordered.Entry[*standing, btree.Plain]
}

// precedes reports whether s is served before a rival. Remembered use has no say while a min is owed, except on a tie.
func (s *standing) precedes(rival *standing) bool {
	order := s.rank.CompareTiers(&rival.rank)
	if order == 0 && !s.rank.Needy() {
		order = cmp.Or(cmp.Compare(s.Level, rival.Level), s.Turn.Compare(rival.Turn))
	}
	if order == 0 {
		order = cmp.Or(s.rank.Compare(&rival.rank), s.Turn.Compare(rival.Turn), cmp.Compare(s.changedAt, rival.changedAt), cmp.Compare(s.arrival, rival.arrival))
	}
	return order < 0
}

// Before orders those who are ahead by which will first cease to be.
func (s *standing) Before(other *standing) bool {
	return cmp.Or(s.AheadUntil.Compare(other.AheadUntil), cmp.Compare(s.arrival, other.arrival)) < 0
}

// Before orders sibling queues.
func (q *queue) Before(other *queue) bool { return q.standing.precedes(&other.standing) }

// Before orders groups by their first requests.
func (g *group) Before(other *group) bool { return g.first.first.before(&other.first.first) }

// Before orders a group's apps by their first requests.
func (a *app) Before(other *app) bool { return a.first.before(&other.first) }

// place is where a request stands in its leaf.
type place struct {
	app *app
	// priority is as far as it counts between apps.
	priority int32
	// overdue is set in a leaf that is shared between users, once it has waited so long that none of its user's later work may go first.
	overdue bool
	// arrival is the request's in such a leaf. Elsewhere it is the app's, unless a failure has sent the request back.
	arrival uint64
}

// before orders the requests of different apps: by priority, by user, and then by the leaf's policy.
func (p *place) before(other *place) bool {
	if p.priority != other.priority {
		return p.priority > other.priority
	}
	if g, rival := p.app.group, other.app.group; g != rival && (g.ranked || rival.ranked) {
		// Only one of them is ranked while a reload is being followed.
		return !rival.ranked || g.ranked && g.standing.precedes(&rival.standing)
	}
	if p.overdue != other.overdue {
		return p.overdue
	}
	if byRank := p.app.rank.Compare(&other.app.rank); byRank != 0 && !p.overdue {
		return byRank < 0
	}
	return p.arrival < other.arrival
}

// placeOf returns the place of a request, if it were its app's first.
func (x *Order) placeOf(a *app, r *ledger.Request) place {
	leaf, arrival := a.of.App.Queue, x.l.Arrival(r)
	p := place{app: a, priority: PriorityIn(leaf, r), arrival: arrival.Serial}
	switch {
	case leaf.BetweenUsers:
		p.overdue = arrival.At.Add(usage.Patience) <= x.l.Now
	case arrival.Serial == r.Serial:
		p.arrival = a.of.App.Serial
	}
	return p
}

// placeInApp returns the place of any request of an app that is sorted. Each goes by its own arrival, so that a first
// request which cannot start does not lend its age to later ones. Those that the app ranks by priorities of its own go by the first's.
func (x *Order) placeInApp(a *app, r *ledger.Request) place {
	own := x.placeOf(a, r)
	if !a.of.App.Queue.BetweenUsers || a.next.Priority > a.first.priority && own.priority == a.first.priority {
		own.overdue, own.arrival = a.first.overdue, a.first.arrival
	}
	return own
}

// PriorityIn returns what a request's priority counts for between the apps of its leaf.
func PriorityIn(leaf *ledger.Queue, r *ledger.Request) int32 {
	if r.Priority <= 0 {
		return r.Priority
	}
	return min(r.Priority, int32(leaf.Settings.MaxPriority))
}

// Precedes reports whether a search would come to one waiting request before another of its partition.
func (x *Order) Precedes(r, other *ledger.Request) bool {
	mine, theirs := x.l.Owner(r), x.l.Owner(other)
	x.settle(mine.Queue.Partition)
	if mine == theirs {
		return x.keyOf(r).Before(x.keyOf(other))
	}
	if mine.Queue != theirs.Queue {
		return x.leafPrecedes(mine.Queue, theirs.Queue)
	}
	if own, rival := x.shares.Verdict(mine.User), x.shares.Verdict(theirs.User); own != rival {
		return own < rival
	}
	first, second := x.placeInApp(x.app(mine), r), x.placeInApp(x.app(theirs), other)
	return first.before(&second)
}

func (x *Order) leafPrecedes(leaf, other *ledger.PartitionQueue) bool {
	p := x.partitions.At(leaf.Partition.ID)
	switch mine, theirs := Branches(leaf, other); {
	case mine == nil:
		return x.queue(leaf).ownAppsPrecede(x.queue(theirs), p)
	case theirs == nil:
		return !x.queue(other).ownAppsPrecede(x.queue(mine), p)
	default:
		return x.queue(mine).Before(x.queue(theirs))
	}
}

// Branches returns the siblings that two queues are at or below. Each is nil if its queue is at or above the other.
func Branches(a, b *ledger.PartitionQueue) (aboveA, aboveB *ledger.PartitionQueue) {
	for a != b {
		if a.Queue.Depth >= b.Queue.Depth {
			aboveA, a = a, a.Parent
		} else {
			aboveB, b = b, b.Parent
		}
	}
	return aboveA, aboveB
}

// ownAppsPrecede ranks the apps that a reload has left in a parent as one more child. No use of theirs is remembered.
func (q *queue) ownAppsPrecede(child *queue, p *partition) bool {
	own := share.Standing{Weight: schemas.One, MemoryDemand: resource.Unbounded}
	for _, u := range q.of.Users {
		own.Used.Add(u.Used.Vector, 1)
	}
	var rank share.Rank
	rank.Set(q.of.Queue.ChildPolicy(), &own, p.proportions)
	return rank.Compare(&child.standing.rank) <= 0
}
