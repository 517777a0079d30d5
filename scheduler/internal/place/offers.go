package place

import (
	"maps"
	"slices"

	"example.com/allot/scheduler/internal/fit"
	"example.com/allot/scheduler/internal/forecast"
	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/scheduler/internal/resource"
	"example.com/allot/scheduler/internal/rows"
	"example.com/allot/scheduler/internal/waitlist"
	"example.com/allot/schemas"
)

// offers has the nodes and queues that have gained room offer it to the parked requests. Only those that could use it wake.
type offers struct {
	nodes rows.Column[ledger.NodeID, fit.Seen]
	// gained has the nodes that have yet to make their offers, and isGained is the set of them.
	gained   []ledger.NodeID
	isGained rows.Set[ledger.NodeID]
	// fullQueues has every queue under whose max a request is parked, and some under which one was.
	fullQueues map[*ledger.PartitionQueue]struct{}
	// capacityChanged is set when a max that is a percentage may have grown.
	capacityChanged bool
	slots           fit.SlotCounts
}

// roomGained has everything tried again that more room on a node could help.
func (x *Placer) roomGained(id ledger.NodeID) {
	p := x.nodes.At(id).Partition
	*x.partitions.At(p) = partition{}
	x.wakeAll(x.forChanges.All(anyGainIn(p)))
	if !x.forRoom.Empty() || !x.forReserving.Empty() || !x.forBackfill.Empty() {
		x.addGained(id)
	}
}

func (x *Placer) addGained(id ledger.NodeID) {
	if !x.isGained.Has(id) {
		x.isGained.Add(id)
		x.gained = append(x.gained, id)
	}
}

func (x *Placer) nodeChanged(n *ledger.Node) {
	// A node that leaves a rack or a partition can change what is allowed there too.
	x.wakeForChangeOf(n.ID)
	x.nodes.At(n.ID).Update(n)
	x.wakeForChangeOf(n.ID)
	x.capacityChanged = true
}

func (x *Placer) wakeForChangeOf(id ledger.NodeID) {
	x.roomGained(id)
	seen := x.nodes.At(id)
	if len(seen.Spots) == 0 {
		return
	}
	x.wakeAll(x.forChanges.All(seen.Spots[0]))
	// A node that goes matters as much as one that comes, so no gang's slots are counted.
	offer := waitlist.Offer{Room: seen.Capacity, Holds: func(resource.Vector, int) bool { return true }}
	for _, at := range seen.Spots {
		x.wakeAll(x.forOtherNodes.Takers(at, &offer, nil))
	}
}

func (x *Placer) containerEnded(change ledger.Change) {
	x.roomGained(change.Node)
	x.headroomGained(change.Owner)
	if x.forChanges.Empty() {
		return
	}
	a := x.l.PartitionApp(change.Owner).App
	x.wakeAll(x.forChanges.All(endsOf(a.User)))
	if a.Payer != a.User {
		x.wakeAll(x.forChanges.All(endsOf(a.Payer)))
	}
}

// headroomGained follows the end of something that an app ran or held.
func (x *Placer) headroomGained(owner ledger.PartitionAppID) {
	if x.underMax.Empty() {
		return
	}
	for q := x.l.PartitionApp(owner).Queue; q != nil; q = q.Parent {
		x.offerHeadroom(q)
	}
}

func (x *Placer) offerHeadroom(q *ledger.PartitionQueue) {
	if _, full := x.fullQueues[q]; !full {
		return
	}
	delete(x.fullQueues, q)
	for _, backfills := range [...]bool{false, true} {
		if at := queueSpot(q, backfills); x.underMax.Has(at) {
			x.fullQueues[q] = struct{}{}
			x.wakeAll(x.underMax.Takers(at, &waitlist.Offer{Room: x.headroom(q, backfills)}, nil))
		}
	}
}

// makeOffers comes after all changes have been read, when only requests that still wait are parked.
func (x *Placer) makeOffers() {
	if x.capacityChanged {
		x.capacityChanged = false
		for _, q := range slices.Collect(maps.Keys(x.fullQueues)) {
			x.offerHeadroom(q)
		}
	}
	if len(x.gained) == 0 {
		return
	}
	x.slots.Forget()
	if !x.forBackfill.Empty() {
		x.addFellowsOfGained()
	}
	for _, id := range x.gained {
		x.isGained.Remove(id)
		// A node that is at its limit on containers offers again when one ends.
		if n := x.l.Node(id); n.Open() && int64(len(n.Containers)) < x.l.Config.Budgets.NodeContainers {
			x.offerNode(n)
		}
	}
	x.gained = x.gained[:0]
}

// addFellowsOfGained adds the other nodes of the gangs that have reserved a gained one, since a gang's start depends on them all.
func (x *Placer) addFellowsOfGained() {
	gangs := map[*ledger.Request]struct{}{}
	for _, id := range x.gained {
		for _, res := range x.l.Node(id).Reservations {
			if res.Request.Gang {
				gangs[res.Request] = struct{}{}
			}
		}
	}
	for gang := range gangs {
		for _, res := range x.l.Reservations(gang) {
			x.addGained(res.Node.ID)
		}
	}
}

func (x *Placer) offerNode(n *ledger.Node) {
	free := fit.FreeRoom.On(n)
	x.offer(n, &x.forRoom, fit.FreeRoom, free, waitlist.Forever)
	x.offer(n, &x.forReserving, fit.RoomToReserve, fit.RoomToReserve.On(n), waitlist.Forever)
	x.offer(n, &x.forBackfill, fit.UnusedRoom, free, waitlist.Forever)
	if len(n.Reservations) == 0 || x.forBackfill.Empty() {
		return
	}
	latest := forecast.Unknown
	for _, res := range n.Reservations {
		latest = max(latest, x.forecast.HolderStart(res))
	}
	x.offer(n, &x.forBackfill, fit.UnusedRoom, n.Free(), int64(schemas.Duration(latest-x.l.Now)/schemas.Second))
}

func (x *Placer) offer(n *ledger.Node, lists *requestLists, kind fit.OfferKind, room resource.Vector, seconds int64) {
	if lists.Empty() || room.IsZero() {
		return
	}
	seen := x.nodes.At(n.ID)
	declines := func(id ledger.RequestID) bool { return x.declines(x.l.Request(id), n, kind) }
	for _, at := range seen.Spots {
		if !lists.Has(at) {
			continue
		}
		holds := func(size resource.Vector, members int) bool {
			return x.slots.MayHold(x.index, n, at, kind, size, members)
		}
		offer := waitlist.Offer{Room: room, Seconds: seconds, Maker: seen.Maker, Holds: holds}
		offer.Closes, offer.ClosesIn = n.ClosesAt != 0, int64(schemas.Duration(n.ClosesAt-x.l.Now)/schemas.Second)
		x.wakeAll(lists.Takers(at, &offer, declines))
	}
}

// declines reports whether a request cannot use a node, whatever room that has. It has the request woken when that may change.
func (x *Placer) declines(r *ledger.Request, n *ledger.Node, kind fit.OfferKind) bool {
	for w := range x.index.Next(r) {
		f := x.index.Filter(r, n.Partition, w)
		x.Watch(f)
		switch f.Refusal(n) {
		case fit.LacksLabels, fit.NotListed, fit.NotYetNear, fit.OutsideDomain, fit.NamesNoGPUs, fit.InAvoidNodes, fit.ClosesTooSoon:
			continue
		case fit.Accepted:
			if kind != fit.RoomToReserve || !x.ownMastersBlock(r, n) {
				return false
			}
		}
		x.makeWary(r)
	}
	return true
}
