package demand

import (
	"slices"
	"sort"

	"example.com/allot/scheduler/internal/fair"
	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/scheduler/internal/resource"
)

// A limit that is a part of the partition is taken as it stands. In a resource of which the partition has none, that
// would keep the first node from ever being asked for. So such a limit lets one container, or one gang, through.

// granted is what the requests counted so far would take of their limits.
type granted struct {
	underMax map[*ledger.PartitionQueue]resource.Vector
	// closed has the queues under whose max nothing more is counted.
	closed map[*ledger.PartitionQueue]bool
	byUser map[*ledger.PartitionUser]resource.Vector
	// admitted has the apps that would take the places.
	admitted map[*ledger.App]bool
	places   map[*ledger.AppLimit]int
	// permitted has the partitions in which a master without a permit is counted.
	permitted map[*ledger.Partition]bool
}

func newGranted() granted {
	return granted{
		underMax: map[*ledger.PartitionQueue]resource.Vector{}, closed: map[*ledger.PartitionQueue]bool{},
		byUser: map[*ledger.PartitionUser]resource.Vector{}, admitted: map[*ledger.App]bool{},
		places: map[*ledger.AppLimit]int{}, permitted: map[*ledger.Partition]bool{},
	}
}

func capsUsers(leaf *ledger.PartitionQueue) bool {
	return leaf.Queue.HasUserMax() || fair.FactorCaps(leaf)
}

func (x *Count) isLimited(r *ledger.Request) bool {
	owner := x.l.Owner(r)
	if !owner.App.Admitted || x.l.NeedsPermits(r) || capsUsers(owner.Queue) {
		return true
	}
	for q := owner.Queue; q != nil; q = q.Parent {
		if x.shares.Bounds(q).Capped {
			return true
		}
	}
	return false
}

// grant returns how many of a request's containers its limits would let start, and takes that much of them.
// The work in between counts starts, each of one container or of a whole gang.
func (x *Count) grant(r *ledger.Request) (containers int) {
	owner, sh := x.l.Owner(r), x.l.Shape(r)
	if !x.fitsEveryMax(owner.Queue, sh) || !x.admit(owner.App) {
		return 0
	}
	wanted := x.permit(r) / sh.Together()
	if r.HasPlaces && x.isPinned(r) {
		// It is no demand, but it will reserve its nodes before later work starts.
		wanted = min(wanted, len(x.l.Extras(r).Nodes)) * oneIf(x.index.CouldRun(r))
	}
	held := min(x.startsHeld(r), wanted)
	further := x.withinCap(owner.User, sh, wanted-held)
	further = x.takeHeadroom(owner.Queue, sh, further)
	if further > 0 && capsUsers(owner.Queue) {
		taken := x.byUser[owner.User]
		taken.Add(sh.Total, further)
		x.byUser[owner.User] = taken
	}
	return (held + further) * sh.Together()
}

func (x *Count) isPinned(r *ledger.Request) bool {
	asked := x.l.Extras(r)
	return asked.Strict && len(asked.Nodes) > 0 && len(asked.Racks) == 0
}

func oneIf(condition bool) int {
	if condition {
		return 1
	}
	return 0
}

// admit reports whether an app has a place under every max_running_apps, or would get one.
func (x *Count) admit(a *ledger.App) bool {
	if a.Admitted || x.admitted[a] {
		return true
	}
	for limit := range a.Limits {
		if limit.Most != nil && limit.Admitted+x.places[limit] >= *limit.Most {
			return false
		}
	}
	for limit := range a.Limits {
		x.places[limit]++
	}
	x.admitted[a] = true
	return true
}

// permit returns how many of a request's containers max_master_share has let through, or would with a node for them.
// That limit moves with each node and each master, so only one such master is counted in a partition.
func (x *Count) permit(r *ledger.Request) int {
	permitted, owner := x.l.Permitted(r), x.l.Owner(r)
	p := owner.Queue.Partition
	if permitted > 0 || x.permitted[p] || !x.admission.WouldPermit(r) {
		return permitted
	}
	x.effort += x.l.Shape(r).Members
	if x.index.CouldRun(r) {
		return 0
	}
	x.permitted[p] = true
	return x.l.Shape(r).Together()
}

// startsHeld counts the starts for which a request holds room. Those count against its limits already.
func (x *Count) startsHeld(r *ledger.Request) int {
	switch {
	case !r.HoldsRoom || x.shares.BlockingRequest(r) != nil:
		return 0
	case r.Gang || x.l.HoldsHeadroom(r):
		return 1
	}
	return len(x.l.Reservations(r))
}

// withinCap returns how many of some starts a user's cap allows.
func (x *Count) withinCap(u *ledger.PartitionUser, sh *ledger.Shape, starts int) int {
	if !capsUsers(u.Queue) {
		return starts
	}
	taken, counted := x.byUser[u]
	ofNothing := !sh.Sized() || sh.Size.Named()&^u.Queue.Partition.Capacity.Named() != 0
	if ofNothing && fair.FactorCaps(u.Queue) {
		return min(starts, oneIf(!counted && x.shares.WithinUserMax(u.Queue, u.Held(), sh.Total)))
	}
	return sort.Search(starts, func(before int) bool {
		held := u.Held().Plus(taken)
		held.Add(sh.Total, before)
		return x.shares.PastCap(u, held) || !x.shares.WithinCap(u, held, sh)
	})
}

// maxFor returns a queue's own max. That has no bound where it is a part of nothing, and ofNothing says so.
func (x *Count) maxFor(q *ledger.PartitionQueue, sh *ledger.Shape) (most resource.Vector, ofNothing bool) {
	most = x.shares.Bounds(q).Max
	for i, name := range x.l.Names {
		if sh.Size.At(i) > 0 && q.Partition.Capacity.At(i) == 0 && fair.MaxGrows(q, name) {
			most.Set(i, resource.Unbounded)
			ofNothing = true
		}
	}
	return most, ofNothing || slices.ContainsFunc(x.unknownIn(sh), func(name string) bool { return fair.MaxGrows(q, name) })
}

// fitsEveryMax reports whether one start would fit if nothing ran.
func (x *Count) fitsEveryMax(leaf *ledger.PartitionQueue, sh *ledger.Shape) bool {
	for q := leaf; q != nil; q = q.Parent {
		if most, _ := x.maxFor(q, sh); !sh.Total.Fits(most) {
			return false
		}
	}
	return x.shares.WithinUserMax(leaf, resource.Vector{}, sh.Total)
}

// takeHeadroom returns how many of some starts fit under every max, and takes that headroom.
func (x *Count) takeHeadroom(leaf *ledger.PartitionQueue, sh *ledger.Shape, starts int) int {
	var full *ledger.PartitionQueue
	for q := leaf; q != nil && starts > 0; q = q.Parent {
		if !x.shares.Bounds(q).Capped {
			continue
		}
		if fit := x.startsUnder(q, sh); fit < starts {
			starts, full = fit, q
		}
	}
	if full != nil {
		// The first request that a max keeps waiting holds what headroom is left, so no later one gets it.
		x.closed[full] = true
	}
	for q := leaf; q != nil && starts > 0; q = q.Parent {
		if x.shares.Bounds(q).Capped {
			taken := x.underMax[q]
			taken.Add(sh.Total, starts)
			x.underMax[q] = taken
		}
	}
	return starts
}

func (x *Count) startsUnder(q *ledger.PartitionQueue, sh *ledger.Shape) int {
	taken, counted := x.underMax[q]
	most, ofNothing := x.maxFor(q, sh)
	starts := max(sh.Total.Times(most.Minus(fair.Taken(q, fair.AfterAll)).Minus(taken)), 0)
	switch {
	case x.closed[q]:
		return 0
	case ofNothing:
		return min(starts, oneIf(!counted))
	}
	return starts
}
