package history

import (
	"example.com/allot/internal/wire"
	"example.com/allot/scheduler/internal/resource"
	"example.com/allot/schemas"
)

// Counters is all that a queue counts in one partition for its rollups. No decision reads it.
type Counters struct {
	Containers schemas.QueueTotals
	Locality   schemas.LocalityTotals
	Latest     History
	Waits      Histogram
	// Apps counts each app in the partition of its first request.
	Apps       schemas.AppTotals
	FirstWaits schemas.WaitTotal
	// PreemptedMS is resource-milliseconds by position.
	PreemptedMS []float64
}

// CountStart counts a container that starts.
func (x *Counters) CountStart(locality schemas.Locality, waitMS int64) {
	x.Containers.Allocated++
	x.Waits.Add(waitMS)
	switch locality {
	case schemas.LocalityNode:
		x.Locality.Node++
	case schemas.LocalityRack:
		x.Locality.Rack++
	default:
		x.Locality.Any++
	}
}

// CountEnd counts a container that ends.
func (x *Counters) CountEnd(status schemas.Status, size resource.Vector, heldMS int64) {
	switch totals := &x.Containers; status {
	case schemas.StatusSucceeded:
		totals.Succeeded++
	case schemas.StatusLost:
		totals.Lost++
	case schemas.StopPreempted:
		totals.Preempted++
		x.countPreempted(size, heldMS)
	case schemas.StatusKilled, schemas.StopCancelled, schemas.StopDrained, schemas.StopGang, schemas.StopOverran:
		totals.Killed++
	default:
		totals.Failed++
	}
}

func (x *Counters) countPreempted(size resource.Vector, heldMS int64) {
	for len(x.PreemptedMS) < size.Len() {
		x.PreemptedMS = append(x.PreemptedMS, 0)
	}
	for i := range size.Len() {
		x.PreemptedMS[i] += float64(float64(size.At(i)) * float64(heldMS))
	}
}

// CountAppEnd counts an app that ends.
func (x *Counters) CountAppEnd(status schemas.Status) {
	switch status {
	case schemas.StatusSucceeded:
		x.Apps.Succeeded++
	case schemas.StatusKilled:
		x.Apps.Killed++
	default:
		x.Apps.Failed++
	}
}

// Code stores or reads the counters. The first layout of a snapshot lacks the containers that expired.
func (x *Counters) Code(c *wire.Codec, names resource.Names, withExpired bool) {
	x.Latest.Code(c)
	x.Waits.Code(c)
	t, apps := &x.Containers, &x.Apps
	wire.Ints(c, &t.Allocated, &t.Succeeded, &t.Failed, &t.Killed, &t.Preempted, &t.Lost,
		&apps.Submitted, &apps.Succeeded, &apps.Failed, &apps.Killed,
		&x.Locality.Node, &x.Locality.Rack, &x.Locality.Any, &x.FirstWaits.Count, &x.FirstWaits.SumMS)
	resource.CodeSums(c, &x.PreemptedMS, names)
	if withExpired {
		wire.Int(c, &t.Expired)
	}
}
