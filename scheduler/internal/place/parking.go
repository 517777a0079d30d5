package place

import (
	"github.com/cespare/xxhash/v2"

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
	// parked has the requests at each spot, and spots has the spots of each parked request.
	parked map[spot]map[ledger.RequestID]struct{}
	spots  rows.Column[ledger.RequestID, []spot]
	// wakes has when time alone changes where a request may go.
	wakes timer.Heap[ledger.RequestID]
	// passedOver has the requests that are parked once the search that is walking past them has ended.
	passedOver []passedOver
	nodes      rows.Column[ledger.NodeID, nodeSpots]
}

func newParking() parking { return parking{parked: map[spot]map[ledger.RequestID]struct{}{}} }

// spot stands for one node, or the nodes with a tag, in a partition. Two whose hashes collide only wake a request for nothing.
type spot struct {
	partition ledger.PartitionID
	hash      uint64
}

func tagHash(tag fit.Tag) uint64 {
	return ^(xxhash.Sum64String(tag.Rack) + 3*xxhash.Sum64String(tag.Label) + 5*xxhash.Sum64String(tag.Value))
}

func anywhere() uint64 { return tagHash(fit.Tag{}) }

// nodeSpots is where a node was when it last changed.
type nodeSpots struct {
	partition ledger.PartitionID
	hashes    []uint64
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

func (x *Placer) park(r *ledger.Request) {
	p, spots := x.l.Owner(r).Queue.Partition, x.spots.At(r.ID)
	for _, hash := range x.placesThatCouldHelp(r, p) {
		at := spot{p.ID, hash}
		if x.parked[at] == nil {
			x.parked[at] = map[ledger.RequestID]struct{}{}
		}
		x.parked[at][r.ID] = struct{}{}
		*spots = append(*spots, at)
	}
}

// placesThatCouldHelp returns the hashes of at least one spot.
func (x *Placer) placesThatCouldHelp(r *ledger.Request, p *ledger.Partition) (hashes []uint64) {
	var f *fit.Filter
	farthest := fit.OnNode
	for w := range x.index.Next(r) {
		f = x.index.Filter(r, p, w)
		if f.Avoids() || len(w.FailedOn) > 0 || r.MayBackfill() {
			// Whether it avoids nodes, and when a holder could start, depend on all the other nodes.
			return []uint64{anywhere()}
		}
		farthest = max(farthest, f.Allowed)
	}
	switch require := f.Shape.Require; {
	case farthest < fit.Anywhere:
		for _, name := range x.l.Extras(r).Nodes {
			hashes = append(hashes, xxhash.Sum64String(name))
		}
		// Its racks are of no use to it before the timer that lets it use them wakes it.
		if farthest == fit.InRack {
			for _, rack := range f.Racks() {
				hashes = append(hashes, tagHash(fit.Tag{Rack: rack}))
			}
		}
	case len(require) > 0:
		for _, value := range require[0].Values {
			hashes = append(hashes, tagHash(fit.Tag{Label: require[0].Key, Value: value}))
		}
	default:
		hashes = append(hashes, anywhere())
	}
	return hashes
}

// Watch has a filter's request tried again when time alone could change where it may go.
func (x *Placer) Watch(f *fit.Filter) {
	if at := f.ChangesAt(); at != timer.Never {
		x.wakes.SetNoLaterThan(f.Request.ID, at, f.Request.Serial)
	}
}

// wake lets searches try a request again. They set its timer anew if it needs one.
func (x *Placer) wake(id ledger.RequestID) {
	if x.wakes.Len() > 0 {
		x.wakes.Clear(id)
	}
	if len(x.parked) == 0 {
		return
	}
	spots := x.spots.Peek(id)
	if spots == nil || *spots == nil {
		return
	}
	for _, at := range *spots {
		delete(x.parked[at], id)
		if len(x.parked[at]) == 0 {
			delete(x.parked, at)
		}
	}
	*spots = nil
	r := x.l.Request(id)
	x.order.SetHints(r, x.order.Hints(r)&^order.Parked)
}

func (x *Placer) wakeAll(at spot) {
	for id := range x.parked[at] {
		x.wake(id)
	}
}

// roomGained has everything tried again that more room on a node could help.
func (x *Placer) roomGained(id ledger.NodeID) {
	n := x.nodes.At(id)
	*x.partitions.At(n.partition) = partition{}
	if len(x.parked) == 0 {
		return
	}
	for _, hash := range n.hashes {
		x.wakeAll(spot{n.partition, hash})
	}
}

// nodeChanged wakes what is parked where the node was, and where it now is.
func (x *Placer) nodeChanged(of *ledger.Node) {
	x.roomGained(of.ID)
	n := x.nodes.At(of.ID)
	n.partition, n.hashes = of.Partition.ID, append(n.hashes[:0], xxhash.Sum64String(of.Name))
	for tag := range fit.Tags(of.Rack, of.Labels) {
		n.hashes = append(n.hashes, tagHash(tag))
	}
	x.roomGained(of.ID)
}
