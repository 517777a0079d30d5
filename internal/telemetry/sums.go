package telemetry

import (
	"maps"
	"slices"

	"example.com/allot/schemas"
)

// withCounters returns a new rollup with the counters of total, which may be nil, and of more.
func withCounters(total, more *schemas.QueueRollup) *schemas.QueueRollup {
	q := *more
	if total == nil {
		return &q
	}
	q.Totals.Allocated += total.Totals.Allocated
	q.Totals.Succeeded += total.Totals.Succeeded
	q.Totals.Failed += total.Totals.Failed
	q.Totals.Killed += total.Totals.Killed
	q.Totals.Preempted += total.Totals.Preempted
	q.Totals.Lost += total.Totals.Lost
	q.Totals.Expired += total.Totals.Expired
	q.AppTotals.Submitted += total.AppTotals.Submitted
	q.AppTotals.Succeeded += total.AppTotals.Succeeded
	q.AppTotals.Failed += total.AppTotals.Failed
	q.AppTotals.Killed += total.AppTotals.Killed
	q.Locality.Node += total.Locality.Node
	q.Locality.Rack += total.Locality.Rack
	q.Locality.Any += total.Locality.Any
	q.FirstWait.Count += total.FirstWait.Count
	q.FirstWait.SumMS += total.FirstWait.SumMS
	q.ResourceSeconds = sum(q.ResourceSeconds, total.ResourceSeconds)
	q.PreemptedResourceSeconds = sum(q.PreemptedResourceSeconds, total.PreemptedResourceSeconds)
	q.WaitBuckets.Count += total.WaitBuckets.Count
	q.WaitBuckets.SumMS += total.WaitBuckets.SumMS
	// Every queue's histogram has the same bounds.
	q.WaitBuckets.Buckets = slices.Clone(q.WaitBuckets.Buckets)
	for i, bucket := range total.WaitBuckets.Buckets {
		q.WaitBuckets.Buckets[i].Count += bucket.Count
	}
	return &q
}

// withWaiting adds up one queue in several partitions without nodes, where work can only wait. total may be nil.
func withWaiting(total, more *schemas.QueueRollup) *schemas.QueueRollup {
	if total == nil {
		return more
	}
	q := *more
	q.Pending = sum(q.Pending, total.Pending)
	q.Containers.Pending += total.Containers.Pending
	q.Apps.Running += total.Apps.Running
	q.Apps.Pending += total.Apps.Pending
	q.WaitingApps += total.WaitingApps
	q.Users.All += total.Users.All
	q.Users.Active += total.Users.Active
	q.OldestWaitMS = max(q.OldestWaitMS, total.OldestWaitMS)
	return &q
}

func sum[M ~map[string]N, N int64 | float64](a, b M) M {
	total := M{}
	maps.Copy(total, a)
	for name, amount := range b {
		total[name] += amount
	}
	return total
}
