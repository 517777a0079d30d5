package report

import (
	"maps"

	"example.com/allot/scheduler/internal/history"
	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/scheduler/internal/resource"
	"example.com/allot/schemas"
)

// Clusters describes every partition.
func (x *Reporter) Clusters() (rollups []*schemas.ClusterRollup) {
	for _, p := range x.l.Partitions {
		rollups = append(rollups, x.clusterRollup(p))
	}
	return rollups
}

func (x *Reporter) clusterRollup(p *ledger.Partition) *schemas.ClusterRollup {
	rollup := &schemas.ClusterRollup{
		RollupHeader: x.header(p.Name, p.Since), Partition: p.Name, Nodes: maps.Clone(p.States),
		Capacity: x.named(p.Capacity), Used: x.named(p.Root.Used.Vector), Reserved: x.named(p.Root.Reserved),
		Pending: x.pending(p.Root.Pending.Vector(), x.unsized(p.Root, nil)), Lends: p.Lends,
	}
	if p.Name == "" {
		x.addForRouters(rollup)
	}
	// A node whose first heartbeat says down has no state until it is lost.
	delete(rollup.Nodes, "")
	return rollup
}

// Queues describes every queue in every partition that it may use or has used, parents first.
func (x *Reporter) Queues() (rollups []*schemas.QueueRollup) {
	for _, p := range x.l.Partitions {
		fairShares, steadyShares := x.shares.FairShares(p), x.shares.SteadyShares(p)
		var describe func(*ledger.PartitionQueue) *schemas.QueueRollup
		describe = func(q *ledger.PartitionQueue) *schemas.QueueRollup {
			rollup := x.queueRollup(q)
			rollup.FairShare, rollup.SteadyFairShare = x.named(fairShares[q]), x.named(steadyShares[q])
			rollups = append(rollups, rollup)
			for _, child := range x.shares.ShownChildren(q) {
				addChild(rollup, describe(child))
			}
			return rollup
		}
		describe(p.Root)
	}
	return rollups
}

// Queue describes a queue in each partition that it may use or has used, or returns nil.
func (x *Reporter) Queue(path string) (details []schemas.QueueDetail) {
	q, missing := x.l.FindQueue(path)
	if len(missing) > 0 {
		return nil
	}
	for _, rollup := range x.Queues() {
		if rollup.Name == q.Path {
			latest := &q.Find(x.l.FindPartition(rollup.Partition)).Counters.Latest
			details = append(details, schemas.QueueDetail{QueueRollup: *rollup, History: allocations(latest)})
		}
	}
	return details
}

func allocations(h *history.History) []schemas.Allocation {
	list := []schemas.Allocation{}
	for _, e := range h.Entries() {
		list = append(list, schemas.Allocation{Time: e.At, WaitMS: e.WaitMS})
	}
	return list
}

// queueRollup leaves out the fair shares, and what addChild adds.
func (x *Reporter) queueRollup(in *ledger.PartitionQueue) *schemas.QueueRollup {
	q, p, bounds := in.Queue, in.Partition, x.shares.Bounds(in)
	most := bounds.Ceiling
	for i := range x.l.Names {
		if most.At(i) == resource.Unbounded {
			most.Set(i, p.Capacity.At(i))
		}
	}
	rollup := &schemas.QueueRollup{
		RollupHeader: x.header(q.Path, max(q.Since, p.Since)), Source: x.sourceOfQueue(q),
		Partition: p.Name, Leaf: len(q.Children) == 0 && !q.Settings.IsParent(), Policy: q.Policy, Weight: q.Weight,
		Used: x.named(in.Used.Vector), Reserved: x.named(in.Reserved), Pending: x.pending(in.Pending.Vector(), x.unsized(in, nil)),
		MinShare: x.named(bounds.Min), MaxShare: x.named(most), FairShare: schemas.Resources{}, SteadyFairShare: schemas.Resources{},
		RecentShare: x.recentShare(in.Tenant()), Containers: in.Containers, Totals: in.Counters.Containers,
		Apps: appCounts(in.Apps), Users: schemas.UserCounts{Active: in.ActiveUsers, All: len(in.Users)},
		ResourceSeconds: x.seconds(&in.Used), WaitMS: in.Counters.Latest.Summary(), WaitBuckets: in.Counters.Waits.Cumulative(),
		QueueActivity: x.queueActivity(in),
	}
	if since, waits := in.WaitingSince.Earliest(); waits {
		rollup.OldestWaitMS = int64(x.l.Now - since)
	}
	return rollup
}

func appCounts(apps ledger.AppCounts) schemas.AppCounts {
	return schemas.AppCounts{Running: int(apps.Started), Pending: int(apps.All - apps.Started)}
}

func (x *Reporter) queueActivity(in *ledger.PartitionQueue) schemas.QueueActivity {
	q, counters := in.Queue, &in.Counters
	activity := schemas.QueueActivity{
		AppTotals: counters.Apps, Locality: counters.Locality, FirstWait: counters.FirstWaits, WaitingApps: int(in.Apps.Asking),
		PreemptedResourceSeconds: schemas.ResourceSeconds{}, MasterUsed: x.named(in.Masters), RunningAppsByAge: in.StartedApps.At(x.l.Now),
		Preemptable: !q.Preemption.Protected, MaximumAllocation: x.maximumAllocation(q),
		CreateQueues: q.Settings.CreateQueues && !q.Removed, State: queueState(q), Partitions: usablePartitions(q),
		MaxRunSeconds: limitInSeconds(q.MaxRun), DefaultMaxRunSeconds: limitInSeconds(q.DefaultMaxRun()), UserMax: maps.Clone(q.UserMax),
	}
	if most := q.Settings.MaxRunningApps; most != nil {
		activity.MaxRunningApps = new(*most)
	}
	for i, ms := range counters.PreemptedMS {
		if ms > 0 {
			activity.PreemptedResourceSeconds[x.l.Names[i]] = ms / float64(1000*x.l.Names.Unit(i))
		}
	}
	if q.LimitsMasters && !q.Settings.IsParent() {
		activity.MasterLimit = x.named(x.shares.LimitAmounts(in.Partition, x.shares.MasterLimits(in).All))
	}
	return activity
}

// limitInSeconds returns 0 for no limit.
func limitInSeconds(limit schemas.Duration) int64 {
	if limit == schemas.Never {
		return 0
	}
	return int64(limit / schemas.Second)
}

// maximumAllocation returns the lowest that covers a queue, in each resource. It is nil if none does.
func (x *Reporter) maximumAllocation(q *ledger.Queue) (lowest schemas.Resources) {
	lower := func(limits schemas.Resources) {
		for name, amount := range limits {
			if lowest == nil {
				lowest = schemas.Resources{}
			}
			if current, named := lowest[name]; !named || amount < current {
				lowest[name] = amount
			}
		}
	}
	lower(x.l.Config.MaximumAllocation)
	for ; q != nil; q = q.Parent {
		lower(q.Settings.MaximumAllocation)
	}
	return lowest
}

// addChild adds the gauges that only leaves keep.
func addChild(parent, child *schemas.QueueRollup) {
	parent.Apps.Running += child.Apps.Running
	parent.Apps.Pending += child.Apps.Pending
	parent.Users.Active += child.Users.Active
	parent.Users.All += child.Users.All
	parent.WaitingApps += child.WaitingApps
	parent.OldestWaitMS = max(parent.OldestWaitMS, child.OldestWaitMS)
	parent.RunningAppsByAge.From0 += child.RunningAppsByAge.From0
	parent.RunningAppsByAge.From60 += child.RunningAppsByAge.From60
	parent.RunningAppsByAge.From300 += child.RunningAppsByAge.From300
	parent.RunningAppsByAge.From1440 += child.RunningAppsByAge.From1440
}
