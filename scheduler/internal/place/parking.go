package place

import (
	"example.com/allot/scheduler/internal/fit"
	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/scheduler/internal/order"
	"example.com/allot/scheduler/internal/rows"
	"example.com/allot/scheduler/internal/timer"
)

// A request that finds no node for a reason of its own, while others of its shape could,
// is parked: searches skip it until a node that it could use changes. Parking only saves
// time. Waking every request at any moment would change no decision.
type parking struct {
	spots spots
	// wakes has when time alone changes where a request may go.
	wakes timer.Heap[ledger.RequestID]
	// asleep has the requests that may be parked or have such a timer. Most that change are neither.
	asleep rows.Set[ledger.RequestID]
	// passedOver has the requests that are parked once the search that is walking past them has ended.
	passedOver []passedOver
	nodes      rows.Column[ledger.NodeID, nodeSpots]
}

// nodeSpots is where a node was when it last changed.
type nodeSpots struct {
	partition ledger.PartitionID
	spots     []spot
	// firstSpots holds the spots of most nodes.
	firstSpots [4]spot
}

type passedOver struct {
	request *ledger.Request
	why     order.Hints
}

func (x *Placer) passOver(r *ledger.Request, why order.Hints) {
	x.passedOver = append(x.passedOver, passedOver{r, why})
}

func (x *Placer) parkPassedOver() {
	for _, passed := range x.passedOver {
		r, hints := passed.request, x.order.Hints(passed.request)
		if hints&order.Parked == 0 {
			x.park(r)
		}
		x.order.SetHints(r, hints|passed.why)
	}
	x.passedOver = x.passedOver[:0]
}

// park lists a request at the spots where a change could help it. There is at least one.
func (x *Placer) park(r *ledger.Request) {
	x.asleep.Add(r.ID)
	p := x.l.Owner(r).Queue.Partition
	var f *fit.Filter
	farthest := fit.OnNode
	for w := range x.index.Next(r) {
		f = x.index.Filter(r, p, w)
		if f.Avoids() || len(w.FailedOn) > 0 || r.MayBackfill() {
			// Whether it avoids nodes, and when a holder could start, depend on all the other nodes.
			x.spots.add(r.ID, anywhereIn(p.ID))
			return
		}
		farthest = max(farthest, f.Allowed)
	}

	switch require := f.Shape.Require; {
	case farthest < fit.Anywhere:
		for _, name := range x.l.Extras(r).Nodes {
			x.spots.add(r.ID, nodeSpot(p.ID, name))
		}
		// Its racks are of no use to it before the timer that lets it use them wakes it.
		if farthest == fit.InRack {
			for _, rack := range f.Racks() {
				x.spots.add(r.ID, tagSpot(p.ID, fit.Tag{Rack: rack}))
			}
		}
	case len(require) > 0:
		for _, value := range require[0].Values {
			x.spots.add(r.ID, tagSpot(p.ID, fit.Tag{Label: require[0].Key, Value: value}))
		}
	default:
		x.spots.add(r.ID, anywhereIn(p.ID))
	}
}

// Watch has a filter's request tried again when time alone could change where it may go.
func (x *Placer) Watch(f *fit.Filter) {
	if at := f.ChangesAt(); at != timer.Never {
		x.asleep.Add(f.Request.ID)
		x.wakes.SetNoLaterThan(f.Request.ID, at, f.Request.Serial)
	}
}

// wake lets searches try a request again. They set its timer anew if it needs one.
func (x *Placer) wake(id ledger.RequestID) {
	if !x.asleep.Remove(id) {
		return
	}
	x.wakes.Clear(id)
	if x.spots.remove(id) {
		r := x.l.Request(id)
		x.order.SetHints(r, x.order.Hints(r)&^order.Parked)
	}
}

func (x *Placer) wakeAll(at spot) {
	for id, found := x.spots.first(at); found; id, found = x.spots.first(at) {
		x.wake(id)
	}
}

// roomGained has everything tried again that more room on a node could help.
func (x *Placer) roomGained(id ledger.NodeID) {
	n := x.nodes.At(id)
	*x.partitions.At(n.partition) = partition{}
	for _, at := range n.spots {
		x.wakeAll(at)
	}
}

func (x *Placer) nodeChanged(of *ledger.Node) {
	// A node that leaves a rack or a partition can change what is allowed there too, so the old spots are woken first.
	x.roomGained(of.ID)
	n, p := x.nodes.At(of.ID), of.Partition.ID
	n.partition, n.spots = p, append(n.firstSpots[:0], nodeSpot(p, of.Name))
	for tag := range fit.Tags(of.Rack, of.Labels) {
		n.spots = append(n.spots, tagSpot(p, tag))
	}
	x.roomGained(of.ID)
}
