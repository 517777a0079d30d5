package admit

import (
	"maps"
	"slices"
	"strings"

	"example.com/allot/scheduler/internal/btree"
	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/scheduler/internal/order"
	"example.com/allot/scheduler/internal/resource"
)

// masters has the master requests that have permits, and those that wait for one.
type masters struct {
	permitted map[ledger.RequestID]struct{}
	// applicants has the waiting ones by leaf and user, oldest first. applied is the set of them all.
	applicants map[*ledger.PartitionQueue]map[*ledger.PartitionUser]*btree.Tree[order.Floor]
	applied    map[ledger.RequestID]struct{}
}

func newMasters() masters {
	return masters{
		permitted:  map[ledger.RequestID]struct{}{},
		applicants: map[*ledger.PartitionQueue]map[*ledger.PartitionUser]*btree.Tree[order.Floor]{},
		applied:    map[ledger.RequestID]struct{}{},
	}
}

func (x *Admission) masterChanged(r *ledger.Request) {
	l, owner := x.l, x.l.Owner(r)
	delete(x.permitted, r.ID)
	if l.Permits(r) > 0 {
		x.permitted[r.ID] = struct{}{}
	}
	if _, applied := x.applied[r.ID]; applied {
		x.withdraw(r, owner)
	}
	appMayStart := owner.App.Blocks&(ledger.NotAdmitted|ledger.SetAside) == 0
	if appMayStart && l.NeedsPermits(r) && int(r.Waiting) > l.Permits(r) {
		x.apply(r, owner)
	}
}

func (x *Admission) apply(r *ledger.Request, owner *ledger.PartitionApp) {
	users := x.applicants[owner.Queue]
	if users == nil {
		users = map[*ledger.PartitionUser]*btree.Tree[order.Floor]{}
		x.applicants[owner.Queue] = users
	}
	if users[owner.User] == nil {
		users[owner.User] = new(btree.Tree[order.Floor])
	}
	users[owner.User].Put(btree.Entry[order.Floor]{Key: keyOf(r.Serial), ID: int32(r.ID), Summary: order.FloorOf(x.l.Shape(r).Size)})
	x.applied[r.ID] = struct{}{}
}

func (x *Admission) withdraw(r *ledger.Request, owner *ledger.PartitionApp) {
	delete(x.applied, r.ID)
	users := x.applicants[owner.Queue]
	users[owner.User].Remove(keyOf(r.Serial))
	if users[owner.User].Empty() {
		delete(users, owner.User)
	}
	if len(users) == 0 {
		delete(x.applicants, owner.Queue)
	}
}

// PermitMasters lets a partition's waiting masters through, oldest first, and reports whether it let any.
func (x *Admission) PermitMasters(p *ledger.Partition) (permittedAny bool) {
	x.CatchUp()
	var leaves []*ledger.PartitionQueue
	for q := range x.applicants {
		if q.Partition == p {
			leaves = append(leaves, q)
		}
	}
	slices.SortFunc(leaves, func(a, b *ledger.PartitionQueue) int { return strings.Compare(a.Queue.Path, b.Queue.Path) })
	for _, q := range leaves {
		for r := x.nextMaster(q); r != nil; r = x.nextMaster(q) {
			x.l.Permit(r)
			permittedAny = true
		}
	}
	return permittedAny
}

// nextMaster returns a leaf's oldest master that fits both its limit and its user's. One that does not fit blocks none behind it.
func (x *Admission) nextMaster(q *ledger.PartitionQueue) (oldest *ledger.Request) {
	x.CatchUp()
	if len(x.applicants[q]) == 0 {
		return nil
	}
	most, gauge := x.shares.MasterLimits(q), x.shares.Gauge(q.Partition)
	for u, requests := range x.applicants[q] {
		ofUser := most.Of(u.User)
		fits := func(size resource.Vector) bool {
			// A leaf may always run one master, or a small one could run nothing.
			return q.MasterUse.IsZero() || gauge.Measure(q.MasterUse.Plus(size)) <= most.All && gauge.Measure(u.MasterUse.Plus(size)) <= ofUser
		}
		requests.Walk(func(floor *order.Floor) bool { return fits(floor.Size()) }, func(e *btree.Entry[order.Floor]) bool {
			r := x.l.Request(ledger.RequestID(e.ID))
			if oldest != nil && oldest.Serial < r.Serial {
				return false
			}
			if fits(x.l.Shape(r).Total) && x.CouldStart(r) {
				oldest = r
			}
			return oldest != r
		})
	}
	return oldest
}

// ReviewPermits takes back the permits that a change of the nodes or the configuration
// has made useless. They would keep other masters waiting for good.
func (x *Admission) ReviewPermits() {
	x.CatchUp()
	if !x.nodesChanged {
		return
	}
	for _, r := range x.l.BySerial(maps.Keys(x.permitted)) {
		if !x.CouldStart(r) {
			x.l.Revoke(r)
		}
	}
}
