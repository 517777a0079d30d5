package telemetry

import (
	"example.com/allot/internal/counters"
	"example.com/allot/internal/resourcemap"
	"example.com/allot/schemas"
)

// withCounters returns a new rollup with the counters of total, which may be nil, and of more.
func withCounters(total, more *schemas.QueueRollup) *schemas.QueueRollup {
	q := *more
	if total == nil {
		return &q
	}
	counters.Of(total).Plus(counters.Of(more)).Fill(&q)
	return &q
}

// withWaiting adds up one queue in several partitions without nodes, where work can only wait. total may be nil.
func withWaiting(total, more *schemas.QueueRollup) *schemas.QueueRollup {
	if total == nil {
		return more
	}
	q := *more
	q.Pending = resourcemap.Sum(q.Pending, total.Pending)
	q.Containers.Pending += total.Containers.Pending
	q.Apps.Running += total.Apps.Running
	q.Apps.Pending += total.Apps.Pending
	q.WaitingApps += total.WaitingApps
	q.Users.All += total.Users.All
	q.Users.Active += total.Users.Active
	q.OldestWaitMS = max(q.OldestWaitMS, total.OldestWaitMS)
	return &q
}
