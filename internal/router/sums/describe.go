package sums

import (
	"cmp"
	"maps"
	"slices"

	"example.com/allot/internal/resourcemap"
	"example.com/allot/schemas"
)

// describe makes the fleet's set, after the finals of the rows that have ended.
func (s *Sums) describe(at, next schemas.Time, cells []Cell, ended []*row) (rollups []schemas.Rollup) {
	for _, r := range ended {
		final := r.rollup(at, cells)
		final.Final = true
		rollups = append(rollups, final)
	}
	keys := slices.SortedFunc(maps.Keys(s.rows), key.compare)
	partitions := map[string]*schemas.ClusterRollup{"": s.partition("", at, cells)}
	for _, k := range keys {
		if partitions[k.partition] == nil {
			partitions[k.partition] = s.partition(k.partition, at, cells)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(partitions)) {
		partitions[name].SetSize, partitions[name].NextTime = len(partitions)+len(keys), next
		rollups = append(rollups, partitions[name])
	}
	for _, k := range keys {
		q := s.rows[k].rollup(at, cells)
		s.addGauges(q, cells, partitions[k.partition].Capacity)
		rollups = append(rollups, q)
	}
	return rollups
}

func (s *Sums) partition(name string, at schemas.Time, cells []Cell) *schemas.ClusterRollup {
	p := &schemas.ClusterRollup{RollupHeader: schemas.RollupHeader{Time: at, Name: name, Since: at}, Partition: name, Nodes: map[schemas.NodeState]int{}}
	root := s.rows[key{name, rootQueue}]
	if root != nil {
		p.Since = root.since
	}
	for _, cell := range cells {
		latest := s.feeds[cell.Name].latest
		if latest == nil || latest.partitions[name] == nil {
			continue
		}
		own := latest.partitions[name]
		for state, nodes := range own.Nodes {
			if cell.Silent && state != schemas.NodeLost {
				state = schemas.NodeSilent
			}
			p.Nodes[state] += nodes
		}
		if !cell.Silent {
			p.Capacity, p.Used = resourcemap.Sum(p.Capacity, own.Capacity), resourcemap.Sum(p.Used, own.Used)
			p.Reserved, p.Pending = resourcemap.Sum(p.Reserved, own.Reserved), resourcemap.Sum(p.Pending, own.Pending)
		}
	}
	return p
}

// rollup has all but the gauges.
func (r *row) rollup(at schemas.Time, cells []Cell) *schemas.QueueRollup {
	q := &schemas.QueueRollup{
		RollupHeader: schemas.RollupHeader{Time: at, Name: r.queue, Since: r.since},
		Source:       r.source(cells), Partition: r.partition, Leaf: r.leaf, Policy: r.policy, Weight: r.weight,
	}
	r.total().Fill(q)
	return q
}

// source names one only if the queue is its own in every cell, since it would otherwise learn of other tenants' work.
func (r *row) source(cells []Cell) string {
	sources := map[string]bool{}
	var last string
	for _, cell := range cells {
		p, has := r.parts[cell.Name]
		if has {
			sources[p.source], last = true, p.source
		}
	}
	if len(sources) > 1 {
		return ""
	}
	return last
}

func (s *Sums) addGauges(q *schemas.QueueRollup, cells []Cell, capacity schemas.Resources) {
	var waits []schemas.WaitSummary
	for _, cell := range cells {
		latest := s.feeds[cell.Name].latest
		if cell.Silent || latest == nil {
			continue
		}
		own, partition := latest.queues[key{q.Partition, q.Name}], latest.partitions[q.Partition]
		if own == nil || partition == nil {
			continue
		}
		if len(waits) == 0 {
			copyLimits(q, own)
		} else {
			addLimits(q, own)
		}
		addAmounts(q, own)
		q.RecentShare = min(1, q.RecentShare+own.RecentShare*partOf(partition.Capacity, capacity))
		waits = append(waits, own.WaitMS)
	}
	q.WaitMS = joinWaits(waits)
}

func addAmounts(q, own *schemas.QueueRollup) {
	q.Used, q.Reserved, q.Pending = resourcemap.Sum(q.Used, own.Used), resourcemap.Sum(q.Reserved, own.Reserved), resourcemap.Sum(q.Pending, own.Pending)
	q.MinShare, q.MaxShare = resourcemap.Sum(q.MinShare, own.MinShare), resourcemap.Sum(q.MaxShare, own.MaxShare)
	q.FairShare, q.SteadyFairShare = resourcemap.Sum(q.FairShare, own.FairShare), resourcemap.Sum(q.SteadyFairShare, own.SteadyFairShare)
	q.MasterUsed = resourcemap.Sum(q.MasterUsed, own.MasterUsed)
	q.Containers.Running += own.Containers.Running
	q.Containers.Pending += own.Containers.Pending
	q.Containers.Reserved += own.Containers.Reserved
	q.Apps.Running += own.Apps.Running
	q.Apps.Pending += own.Apps.Pending
	q.Users.Active += own.Users.Active
	q.Users.All += own.Users.All
	q.WaitingApps += own.WaitingApps
	q.RunningAppsByAge.From0 += own.RunningAppsByAge.From0
	q.RunningAppsByAge.From60 += own.RunningAppsByAge.From60
	q.RunningAppsByAge.From300 += own.RunningAppsByAge.From300
	q.RunningAppsByAge.From1440 += own.RunningAppsByAge.From1440
	q.OldestWaitMS = max(q.OldestWaitMS, own.OldestWaitMS)
	q.Preemptable = q.Preemptable || own.Preemptable
}

func copyLimits(q, own *schemas.QueueRollup) {
	q.MasterLimit, q.UserMax, q.MaximumAllocation = own.MasterLimit, own.UserMax, own.MaximumAllocation
	q.MaxRunningApps, q.MaxRunSeconds, q.DefaultMaxRunSeconds = own.MaxRunningApps, own.MaxRunSeconds, own.DefaultMaxRunSeconds
}

// addLimits gives what the cells allow together, so a limit that one of them lacks is absent.
func addLimits(q, own *schemas.QueueRollup) {
	q.MasterLimit = joinLimits(q.MasterLimit, own.MasterLimit, resourcemap.Sum)
	q.UserMax = joinLimits(q.UserMax, own.UserMax, resourcemap.Sum)
	q.MaximumAllocation = joinLimits(q.MaximumAllocation, own.MaximumAllocation, resourcemap.Max)
	if q.MaxRunningApps == nil || own.MaxRunningApps == nil {
		q.MaxRunningApps = nil
	} else {
		q.MaxRunningApps = new(*q.MaxRunningApps + *own.MaxRunningApps)
	}
	if q.MaxRunSeconds == 0 || own.MaxRunSeconds == 0 {
		q.MaxRunSeconds = 0
	} else {
		q.MaxRunSeconds = max(q.MaxRunSeconds, own.MaxRunSeconds)
	}
	if q.DefaultMaxRunSeconds != own.DefaultMaxRunSeconds {
		q.DefaultMaxRunSeconds = 0
	}
}

func joinLimits(a, b schemas.Resources, join func(a, b schemas.Resources) schemas.Resources) schemas.Resources {
	limits := func(r schemas.Resources, name string) bool {
		if name == schemas.GPUMilli {
			name = schemas.GPU
		}
		_, named := r[name]
		return named
	}
	joined := join(a, b)
	maps.DeleteFunc(joined, func(name string, _ int64) bool { return !limits(a, name) || !limits(b, name) })
	if len(joined) == 0 {
		return nil
	}
	return joined
}

// partOf is how much of the fleet's partition is one cell's, as the mean over the resources.
func partOf(own, all schemas.Resources) float64 {
	var parts, resources float64
	for _, name := range slices.Sorted(maps.Keys(all)) {
		if all[name] > 0 {
			parts += float64(own[name]) / float64(all[name])
			resources++
		}
	}
	return parts / max(resources, 1)
}

// joinWaits gives each percentile as the least of the cells' figures that the true one cannot be above.
func joinWaits(summaries []schemas.WaitSummary) (joined schemas.WaitSummary) {
	// A step is some waits, in hundredths, of which only the longest is known.
	type step struct {
		longest    int64
		hundredths int
	}
	var steps []step
	for _, w := range summaries {
		joined.Count += w.Count
		joined.Max = max(joined.Max, w.Max)
		steps = append(steps, step{w.P50, 50 * w.Count}, step{w.P90, 40 * w.Count}, step{w.P99, 9 * w.Count}, step{w.Max, w.Count})
	}
	slices.SortFunc(steps, func(a, b step) int { return cmp.Compare(a.longest, b.longest) })
	percentile := func(percent int) int64 {
		left := percent * joined.Count
		for _, s := range steps {
			left -= s.hundredths
			if left <= 0 {
				return s.longest
			}
		}
		return 0
	}
	joined.P50, joined.P90, joined.P99 = percentile(50), percentile(90), percentile(99)
	return joined
}
