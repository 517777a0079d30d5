// Package order keeps the waiting work in the order in which it is served, and searches it. It knows ranks and shapes, and no node.
//
// There are four levels: queues in their parent, groups in a leaf, apps in a group, and requests in
// an app. Each level summarizes what is below it as a Demand, so that a search skips whatever cannot be
// placed. A change marks its path stale, and that path is sorted again before the next search.
package order

import (
	"cmp"

	"example.com/allot/scheduler/internal/btree"
	"example.com/allot/scheduler/internal/fair"
	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/scheduler/internal/ordered"
	"example.com/allot/scheduler/internal/resource"
	"example.com/allot/scheduler/internal/rows"
	"example.com/allot/scheduler/internal/share"
)

// Order is the waiting work of every partition.
type Order struct {
	l      *ledger.Ledger
	shares *fair.Shares
	cursor ledger.Cursor
	// couldFit reports whether a partition's nodes could take a request if they were empty. Its answer changes only with the request or the partition's Version.
	couldFit func(*ledger.Partition, *ledger.Request) bool

	partitions rows.Column[ledger.PartitionID, partition]
	queues     rows.Column[ledger.PartitionQueueID, queue]
	groups     rows.Column[ledger.PartitionUserID, group]
	apps       rows.Column[ledger.PartitionAppID, app]
	// listed has the requests that are in their app's tree. hinted has those with hints, which most never have.
	listed, hinted rows.Set[ledger.RequestID]
	hints          rows.Column[ledger.RequestID, Hints]
	// moved has the keys under which the requests are listed that a failure has put behind others, or an update elsewhere.
	moved map[ledger.RequestID]btree.Key
	timers
}

// New returns the order of a ledger's requests.
func New(l *ledger.Ledger, shares *fair.Shares, couldFit func(*ledger.Partition, *ledger.Request) bool) *Order {
	return &Order{l: l, shares: shares, couldFit: couldFit, moved: map[ledger.RequestID]btree.Key{}}
}

// A row below says which of the ledger's things it is of. When an id has passed to another thing, the row is made anew.

type partition struct {
	of      *ledger.Partition
	version int
	// proportions is the capacity by which work is ranked.
	proportions resource.Vector
}

type queue struct {
	of     *ledger.PartitionQueue
	parent *queue
	// stale is set if anything at or below the queue must be sorted again.
	stale         bool
	staleChildren []*queue
	staleGroups   []*group
	staleApps     []*app

	children ordered.Tree[*queue, Demand]
	groups   ordered.Tree[*group, Demand]
	// next is the first request at or below it.
	next *ledger.Request
	// open has the shapes that fit under its max, and openToHolders those that do if reserved and held room is left aside.
	open, openToHolders ShapeSet
	// inner is the demand of its children and apps, and demand is what its max leaves of that.
	demand, inner Demand
	standing      standing
	entry         ordered.Entry[*queue, Demand]
	// ahead has those of its children and users that are ahead of the rest.
	ahead    ordered.Tree[*standing, btree.Plain]
	everyone group
	// deferred, unless it is nil, is the only user who waits. Its standing is out of date until a second user waits.
	deferred *group
}

// group is the apps that a search can pass over together: one user's in a leaf that is shared between users or limits them, and otherwise all.
type group struct {
	// user is nil for all.
	user  *ledger.PartitionUser
	queue *queue
	stale bool
	// ranked is set if the user's standing counts. Otherwise the group is sorted by its first app.
	ranked bool
	// allowed has the shapes that the user's cap allows, unless a request holds room.
	allowed ShapeSet
	// atUserMax is the user's first request, while the user_max is kept for it.
	atUserMax *ledger.Request
	apps      ordered.Tree[*app, Demand]
	first     *app
	standing  standing
	entry     ordered.Entry[*group, Demand]
}

type app struct {
	of    *ledger.PartitionApp
	queue *queue
	// group is nil while nothing of the app waits.
	group *group
	stale bool
	// next is its first request, and first is the place of that.
	next  *ledger.Request
	first place
	rank  share.Rank
	entry ordered.Entry[*app, Demand]
	// requests are by priority, and then by arrival. waiting counts them.
	requests btree.Tree[Demand]
	waiting  int
}

func (x *Order) queue(of *ledger.PartitionQueue) *queue {
	q := x.queues.At(of.ID)
	if q.of != of {
		*q = queue{of: of, demand: noDemand(), inner: noDemand()}
		q.standing.queue, q.everyone.queue = q, q
		if of.Parent != nil {
			q.parent = x.queue(of.Parent)
		}
	}
	return q
}

func (x *Order) group(of *ledger.PartitionUser) *group {
	g := x.groups.At(of.ID)
	if g.user != of {
		*g = group{user: of, queue: x.queue(of.Queue)}
		g.standing.group = g
	}
	return g
}

func (x *Order) app(of *ledger.PartitionApp) *app {
	a := x.apps.At(of.ID)
	if a.of != of {
		*a = app{of: of, queue: x.queue(of.Queue)}
	}
	return a
}

// CatchUp follows the ledger's changes, as far as marking what is stale.
func (x *Order) CatchUp() {
	for _, change := range x.l.Since(&x.cursor) {
		switch change.Kind {
		case ledger.RequestChanged:
			x.relist(x.l.Request(ledger.RequestID(change.ID)))
		case ledger.ContainerStarted, ledger.ContainerEnded:
			x.useChanged(x.app(x.l.PartitionApp(change.Owner)))
		case ledger.AppChanged:
			for _, in := range x.l.App(ledger.AppID(change.ID)).Partitions {
				x.useChanged(x.app(in))
			}
		}
	}
}

// useChanged follows a change to the ranks of an app, its user and its queues.
func (x *Order) useChanged(a *app) {
	if a.group != nil {
		a.markStale()
	} else if g := x.groups.Peek(a.of.User.ID); g != nil && g.user == a.of.User && g.first != nil {
		g.markStale()
	}
	a.queue.markStale()
}

// keyOf returns where a listed request is in its app's tree.
func (x *Order) keyOf(r *ledger.Request) btree.Key {
	key := btree.Key{Major: -int64(x.l.FirstPriority(r)), Minor: int64(r.Serial)}
	if len(x.moved) > 0 {
		return cmp.Or(x.moved[r.ID], key)
	}
	return key
}

// dueKey returns where a request belongs in its app's tree.
func (x *Order) dueKey(r *ledger.Request) btree.Key {
	return btree.Key{Major: -int64(r.Priority), Minor: int64(x.l.Arrival(r).Serial)}
}

// relist follows any change to what a request waits for.
func (x *Order) relist(r *ledger.Request) {
	a := x.app(x.l.Owner(r))
	waits, listed := r.Waiting > 0, x.listed.Has(r.ID)
	switch key := x.keyOf(r); {
	case waits && listed && key == x.dueKey(r):
		a.requests.Replace(key, x.demandOf(r, x.Hints(r)))
		a.markStale()
	case waits && listed:
		x.unlist(a, r)
		x.list(a, r)
	case waits:
		x.list(a, r)
	case listed:
		x.unlist(a, r)
	}
	// What the request holds counts against the max of its queues, and against its user's cap.
	x.useChanged(a)
}

func (x *Order) list(a *app, r *ledger.Request) {
	key := x.dueKey(r)
	if key != x.keyOf(r) {
		x.moved[r.ID] = key
	}
	a.requests.Put(btree.Entry[Demand]{Key: key, ID: int32(r.ID), Summary: x.demandOf(r, x.Hints(r))})
	a.waiting++
	x.listed.Add(r.ID)
	a.markStale()
}

func (x *Order) unlist(a *app, r *ledger.Request) {
	a.requests.Remove(x.keyOf(r))
	a.waiting--
	x.listed.Remove(r.ID)
	delete(x.moved, r.ID)
	a.markStale()
}

// Hints returns what placement has noted of a request.
func (x *Order) Hints(r *ledger.Request) Hints {
	if !x.hinted.Has(r.ID) {
		return 0
	}
	return *x.hints.At(r.ID)
}

// SetHints replaces that. It must not be called during a search. Whoever sets a hint must clear it by the time the request ends.
func (x *Order) SetHints(r *ledger.Request, hints Hints) {
	*x.hints.At(r.ID) = hints
	if hints == 0 {
		x.hinted.Remove(r.ID)
	} else {
		x.hinted.Add(r.ID)
	}
	x.relist(r)
}

func (a *app) markStale() {
	if !a.stale {
		a.stale = true
		a.queue.staleApps = append(a.queue.staleApps, a)
	}
}

func (g *group) markStale() {
	if !g.stale {
		g.stale = true
		g.queue.staleGroups = append(g.queue.staleGroups, g)
	}
}

func (q *queue) markStale() {
	for ; q != nil && !q.stale; q = q.parent {
		q.stale = true
		if q.parent != nil {
			q.parent.staleChildren = append(q.parent.staleChildren, q)
		}
	}
}
