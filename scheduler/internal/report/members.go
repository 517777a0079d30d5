package report

import (
	"cmp"
	"maps"
	"slices"

	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/scheduler/internal/resource"
	"example.com/allot/schemas"
)

// Members describes every user, app and node, in an order that a restart keeps.
func (x *Reporter) Members() (rollups []schemas.Rollup) {
	byQueueAndName := func(a, b *ledger.PartitionUser) int {
		return cmp.Or(cmp.Compare(a.Queue.Queue.Path, b.Queue.Queue.Path), cmp.Compare(a.Queue.Partition.Name, b.Queue.Partition.Name),
			cmp.Compare(a.User.User.Name, b.User.User.Name))
	}
	for _, u := range slices.SortedFunc(x.l.PartitionUsers().All, byQueueAndName) {
		rollups = append(rollups, x.userRollup(u))
	}
	known := contested{}
	for _, a := range slices.SortedFunc(x.l.Apps().All, func(a, b *ledger.App) int { return cmp.Compare(a.Serial, b.Serial) }) {
		rollups = append(rollups, x.appRollup(a, known))
	}
	for n := range x.l.Nodes().All {
		rollups = append(rollups, x.nodeRollup(n))
	}
	return rollups
}

func (x *Reporter) userRollup(u *ledger.PartitionUser) *schemas.UserRollup {
	leaf := u.Queue
	rollup := &schemas.UserRollup{
		RollupHeader: x.header(u.User.User.Name, u.Since), Source: x.sourceOfUser(u.User),
		Queue: leaf.Queue.Path, Partition: leaf.Partition.Name, Weight: u.User.Weight, Active: u.User.Active(),
		Used: x.named(u.Used.Vector), Reserved: x.named(u.Reserved), Pending: x.pending(u.Pending.Vector(), x.unsized(leaf, u)),
		MasterUsed: x.named(u.MasterUse), RecentShare: x.recentShare(u.Tenant()), Apps: appCounts(u.Apps), ResourceSeconds: x.seconds(&u.Used),
	}
	if leaf.Queue.LimitsUsers {
		limit := x.userLimit(u)
		rollup.Limit, rollup.Headroom = x.named(limit), x.named(x.shares.UserHeadroom(u, limit))
	}
	return rollup
}

// userLimit is nothing in a leaf that does not limit its users.
func (x *Reporter) userLimit(u *ledger.PartitionUser) resource.Vector {
	leaf := u.Queue
	if !leaf.Queue.LimitsUsers {
		return resource.Vector{}
	}
	return x.shares.LimitAmounts(leaf.Partition, x.shares.UserLimit(leaf, false).Limit(u.User.Weight))
}

func (x *Reporter) appRollup(a *ledger.App, known contested) *schemas.AppRollup {
	rollup := &schemas.AppRollup{
		RollupHeader: x.header(a.Name, a.Since), Queue: a.Queue.Path, User: a.User.Name, State: stateOf(a),
		Kinds: x.kinds(a), Waiting: x.waitingByReason(a, known), FaultyNodes: x.faultyNodes(a),
		ResourceSeconds: schemas.ResourceSeconds{}, WaitMS: a.Latest.Summary(),
	}
	rollup.Source, rollup.Inherited = a.Reader("")
	if a.Router != nil {
		rollup.Router = a.Router.Name()
	}
	var pending resource.Vector
	for _, in := range a.Partitions {
		pending.Add(in.Pending.Vector(), 1)
		in.Used.AddSeconds(rollup.ResourceSeconds, x.l.Names, x.l.Now)
	}
	rollup.Used, rollup.Pending = x.named(usedBy(a)), x.pending(pending, x.l.Requests(a))
	return rollup
}

func stateOf(a *ledger.App) string {
	switch {
	case a.Ended != "":
		return string(a.Ended)
	case a.Started:
		return "running"
	}
	return "pending"
}

func (x *Reporter) kinds(a *ledger.App) map[string]schemas.KindCounts {
	l, kinds := x.l, map[string]schemas.KindCounts{}
	for r := range l.Requests(a) {
		counts, slots, reserved := kinds[l.Kind(r)], x.slotsOf(l.Shape(r)), len(l.Reservations(r))
		counts.Running += int(r.Running)
		counts.Pending += int(r.Waiting)
		counts.ReservedNodes += reserved
		counts.SlotsPerTask = max(counts.SlotsPerTask, slots)
		counts.SlotsOccupied += (int64(r.Running) + int64(reserved)) * slots
		counts.SufficientReservations = counts.ReservedNodes >= counts.Pending
		kinds[l.Kind(r)] = counts
	}
	return kinds
}

// slotsOf returns how many times minimum_allocation one container takes, in the resource of which it takes the most.
func (x *Reporter) slotsOf(sh *ledger.Shape) int64 {
	slots := int64(1)
	for name, slot := range x.l.Config.MinimumAllocation {
		if slot > 0 {
			slots = max(slots, (sh.Resources[name]+slot-1)/slot)
		}
	}
	return slots
}

func (x *Reporter) waitingByReason(a *ledger.App, known contested) map[schemas.WaitReason]int {
	waiting := map[schemas.WaitReason]int{}
	if a.Delayed > 0 {
		waiting[schemas.WaitRetryDelay] = a.Delayed
	}
	// A shape belongs to one partition, so the requests of one shape that have nothing else of their own wait for one reason.
	type alike struct {
		shape  *ledger.Shape
		missed schemas.Time
	}
	byShape := map[alike]schemas.WaitReason{}
	for r := range x.l.Requests(a) {
		if kept := x.l.Kept(r); kept > 0 {
			waiting[x.l.Gate(r).Reason()] += kept
		}
		switch sh := x.l.Shape(r); {
		case r.Waiting == 0:
		case r.HasPlaces || r.HoldsRoom || r.NeverStarted < r.Waiting || r.IsMaster():
			waiting[x.waitReason(r, known)] += int(r.Waiting)
		default:
			key := alike{sh, x.missedClosing(r)}
			if byShape[key] == "" {
				byShape[key] = x.waitReason(r, known)
			}
			waiting[byShape[key]] += int(r.Waiting)
		}
	}
	return waiting
}

// faultyNodes names the nodes that an app avoids, and those that died under it and have not come back.
func (x *Reporter) faultyNodes(a *ledger.App) []string {
	names := []string{}
	for _, n := range a.Tallies.Blamed {
		if avoided := x.l.Now < x.l.Avoidance(a, n).Lapses; !n.Forgotten && (avoided || n.Lost && a.Tallies.Troubles[n].Lost > 0) {
			names = append(names, n.Name)
		}
	}
	slices.Sort(names)
	return names
}

func (x *Reporter) nodeRollup(n *ledger.Node) *schemas.NodeRollup {
	return &schemas.NodeRollup{
		RollupHeader: x.header(n.Name, n.Since), State: nodeState(n), Rack: n.Rack, Partition: n.Partition.Name,
		Capacity: x.named(n.Capacity), Used: x.named(n.Used), Reserved: x.named(n.Reserved), Totals: n.Totals,
		Labels: maps.Clone(n.Labels), NamedDevices: namedDevices(n),
	}
}

// nodeState shows as lost a node whose first heartbeat said down.
func nodeState(n *ledger.Node) schemas.NodeState { return cmp.Or(n.State, schemas.NodeLost) }
