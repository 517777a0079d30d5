package admit

import (
	"cmp"
	"maps"
	"slices"

	"example.com/allot/scheduler/internal/btree"
	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/scheduler/internal/order"
	"example.com/allot/scheduler/internal/resource"
)

// masters has the master requests that have permits, and those that wait for one.
type masters struct {
	permitted map[ledger.RequestID]struct{}
	// leaves has those in which some wait, by partition. applied is the set of all that wait.
	leaves  map[*ledger.Partition]*waitingLeaves
	applied map[ledger.RequestID]struct{}
}

// waitingLeaves has the leaves of one partition in which masters wait.
type waitingLeaves struct {
	all map[*ledger.PartitionQueue]*applicants
	// scaled has those with bounds of their own, whose limits follow what all others use.
	scaled map[*ledger.PartitionQueue]*applicants
	// changed has those whose applicants are not the ones that were last tried. The rest were tried at this version.
	changed map[*ledger.PartitionQueue]*applicants
	version int
	// freed says that some masters have given room back since then.
	freed bool
}

// applicants has the waiting masters of one leaf, oldest first.
type applicants struct {
	all    btree.Tree[order.Floor]
	byUser map[*ledger.PartitionUser]*btree.Tree[order.Floor]
	// None could be let through under this limit, with so many users asking.
	limit  int64
	asking int
}

func newMasters() masters {
	return masters{
		permitted: map[ledger.RequestID]struct{}{}, applied: map[ledger.RequestID]struct{}{}, leaves: map[*ledger.Partition]*waitingLeaves{},
	}
}

func (x *Admission) masterChanged(r *ledger.Request) {
	l, owner := x.l, x.l.Owner(r)
	delete(x.permitted, r.ID)
	if l.Permits(r) > 0 {
		x.permitted[r.ID] = struct{}{}
		x.watchLapse(r)
		// An update may have made its time limit too long for the nodes that close.
		x.nodesChanged = x.nodesChanged || x.index.AnyCloses()
	}
	if _, applied := x.applied[r.ID]; applied {
		x.withdraw(r, owner)
	}
	appMayStart := owner.App.Blocks&(ledger.NotAdmitted|ledger.Suspended) == 0
	if appMayStart && l.NeedsPermits(r) && int(r.Waiting) > l.Permits(r) {
		x.apply(r, owner)
	}
	freed := x.sumMasters(owner.Queue)
	leaves := x.leaves[owner.Queue.Partition]
	if leaves == nil {
		return
	}
	leaves.freed = leaves.freed || freed
	if leaves.all[owner.Queue] != nil {
		leaves.changed[owner.Queue] = leaves.all[owner.Queue]
	}
}

func (x *Admission) apply(r *ledger.Request, owner *ledger.PartitionApp) {
	q := owner.Queue
	leaves := x.leaves[q.Partition]
	if leaves == nil {
		type set = map[*ledger.PartitionQueue]*applicants
		leaves = &waitingLeaves{all: set{}, scaled: set{}, changed: set{}}
		x.leaves[q.Partition] = leaves
	}
	waiting := leaves.all[q]
	if waiting == nil {
		waiting = &applicants{byUser: map[*ledger.PartitionUser]*btree.Tree[order.Floor]{}}
		leaves.all[q] = waiting
	}
	if waiting.byUser[owner.User] == nil {
		waiting.byUser[owner.User] = new(btree.Tree[order.Floor])
	}
	entry := btree.Entry[order.Floor]{Key: keyOf(r.Serial), ID: int32(r.ID), Summary: order.FloorOf(x.l.Shape(r).Size)}
	waiting.all.Put(entry)
	waiting.byUser[owner.User].Put(entry)
	x.applied[r.ID] = struct{}{}
}

func (x *Admission) withdraw(r *ledger.Request, owner *ledger.PartitionApp) {
	delete(x.applied, r.ID)
	q, leaves := owner.Queue, x.leaves[owner.Queue.Partition]
	waiting := leaves.all[q]
	waiting.all.Remove(keyOf(r.Serial))
	waiting.byUser[owner.User].Remove(keyOf(r.Serial))
	if waiting.byUser[owner.User].Empty() {
		delete(waiting.byUser, owner.User)
	}
	if waiting.all.Empty() {
		delete(leaves.all, q)
		delete(leaves.scaled, q)
		delete(leaves.changed, q)
	}
	if len(leaves.all) == 0 {
		delete(x.leaves, q.Partition)
	}
}

// PermitMasters lets a partition's waiting masters through, and reports whether it let any.
// The leaves take turns, since the masters of each leave less to the others.
func (x *Admission) PermitMasters(p *ledger.Partition) (permittedAny bool) {
	x.CatchUp()
	leaves := x.leavesToTry(p)
	for len(leaves) > 0 {
		leaves = slices.DeleteFunc(leaves, func(q *ledger.PartitionQueue) bool {
			r := x.nextMaster(q)
			if r != nil {
				x.l.Permit(r)
				permittedAny = true
			}
			return r == nil
		})
	}
	if waiting := x.leaves[p]; waiting != nil {
		waiting.version, waiting.freed = p.Version, false
	}
	return permittedAny
}

// leavesToTry returns those in which something has changed that could let a master through, in the order of their turns.
func (x *Admission) leavesToTry(p *ledger.Partition) (leaves []*ledger.PartitionQueue) {
	waiting := x.leaves[p]
	if waiting == nil {
		return nil
	}
	if waiting.version != p.Version || waiting.freed {
		maps.Copy(waiting.changed, waiting.all)
	}
	for q, tried := range waiting.scaled {
		if tried.asking != q.Queue.AskingUsers || tried.limit != x.shares.MasterLimits(q).All {
			waiting.changed[q] = tried
		}
	}
	if len(waiting.changed) == 0 {
		return nil
	}
	gauge := x.shares.Gauge(p)
	return slices.SortedFunc(maps.Keys(waiting.changed), func(a, b *ledger.PartitionQueue) int {
		return cmp.Or(cmp.Compare(gauge.Measure(a.MasterUse), gauge.Measure(b.MasterUse)),
			cmp.Compare(waiting.all[a].all.First().Key.Major, waiting.all[b].all.First().Key.Major))
	})
}

// nextMaster returns the master of a leaf that is next to be let through, or nil. One that does not fit the limits blocks none behind it.
func (x *Admission) nextMaster(q *ledger.PartitionQueue) (next *ledger.Request) {
	x.CatchUp()
	leaves := x.leaves[q.Partition]
	if leaves == nil || leaves.all[q] == nil {
		return nil
	}
	waiting, most := leaves.all[q], x.masterLimits(q)
	if most.allowInLeaf(waiting.all.Summary().Size()) {
		for u, requests := range waiting.byUser {
			r := x.oldestThatFits(requests, func(size resource.Vector) bool { return most.allow(u, size) })
			if r != nil && (next == nil || x.compareMasters(r, next) < 0) {
				next = r
			}
		}
	}
	delete(leaves.changed, q)
	if x.shares.Bounds(q).Scaled {
		leaves.scaled[q] = waiting
	}
	waiting.limit, waiting.asking = most.All, q.Queue.AskingUsers
	return next
}

func (x *Admission) oldestThatFits(requests *btree.Tree[order.Floor], fits func(resource.Vector) bool) (oldest *ledger.Request) {
	requests.Walk(func(floor *order.Floor) bool { return fits(floor.Size()) }, func(e *btree.Entry[order.Floor]) bool {
		if r := x.l.Request(ledger.RequestID(e.ID)); fits(x.l.Shape(r).Total) && x.couldUsePermit(r) {
			oldest = r
		}
		return oldest == nil
	})
	return oldest
}

func (x *Admission) couldUsePermit(r *ledger.Request) bool {
	return !x.l.Owner(r).App.Queue.Paused && x.CouldStart(r)
}

// compareMasters puts the older of two users' masters first. Where a leaf is shared between users, so are its masters:
// first is the user whose masters hold least, and then the one whose turn is earliest.
func (x *Admission) compareMasters(a, b *ledger.Request) int {
	byAge, mine, theirs := cmp.Compare(a.Serial, b.Serial), x.l.Owner(a).User, x.l.Owner(b).User
	if !mine.Queue.Queue.BetweenUsers {
		return byAge
	}
	gauge := x.shares.Gauge(mine.Queue.Partition)
	held := func(u *ledger.PartitionUser) resource.Ratio {
		return resource.Ratio{Part: gauge.Measure(u.MasterUse), Of: max(int64(u.User.Weight), 1)}
	}
	return cmp.Or(held(mine).Compare(held(theirs)), mine.Account.Turn().Compare(theirs.Account.Turn()), byAge)
}

// ReviewPermits takes back the permits that a change of the nodes or the configuration
// has made useless. They would keep other masters waiting for good.
func (x *Admission) ReviewPermits() {
	x.CatchUp()
	x.fireLapse()
	if !x.nodesChanged {
		return
	}
	for _, r := range x.l.BySerial(maps.Keys(x.permitted)) {
		if x.couldUsePermit(r) {
			x.watchLapse(r)
		} else {
			x.l.Revoke(r)
		}
	}
}
