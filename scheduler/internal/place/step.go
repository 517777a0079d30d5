package place

import (
	"example.com/allot/scheduler/internal/gpus"
	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/scheduler/internal/release"
)

// step does one thing for the first request for which something can be done, and reports whether there was one.
func (x *Placer) step(p *ledger.Partition) bool {
	c := x.first(p, true)
	// A request reserves only when one after it is about to take room.
	if c.action == toReserve && x.first(p, false).action == nothing {
		c = choice{}
	}
	switch c.action {
	case nothing:
		return x.yieldToOutranking(p) || x.yieldToMasters(p) || x.yieldInStall(p)
	case toReserve:
		if (x.l.HoldsHeadroom(c.request) || !x.holdHeadroomBefore(c.request)) && !x.reserveGangBefore(c.request) && !x.moveStalledBefore(&c) {
			x.reserve(&c)
		}
	case toUnreserve:
		release.Reservation(x.l, c.reservation)
	case toStart:
		if c.backfills {
			c = x.shortestBackfill(c)
		}
		if !x.defers(&c) {
			x.start(&c)
		}
	}
	return true
}

// defers does something for another request that has a better right to the room of a choice to start. It reports whether there was one.
func (x *Placer) defers(c *choice) bool {
	switch {
	case c.reservation != nil:
		return x.giveWay(c.reservation, c.request)
	case x.giveWayOnNodes(c):
		return true
	case c.request.HoldsRoom:
		return false
	}
	p := x.l.Owner(c.request).Queue.Partition
	firstOfRound := !x.started.Has(p.ID)
	x.started.Add(p.ID)
	return x.holdHeadroomBefore(c.request) || firstOfRound && x.reserveGangBefore(c.request) || !x.needsBackfill(c) && x.moveStalledBefore(c)
}

// needsBackfill reports whether a choice to start takes room or headroom that is reserved for another.
// A gang tries backfill first, so its choice may be marked as one and yet take only what is free.
func (x *Placer) needsBackfill(c *choice) bool {
	return c.backfills && (x.usesReservedRoom(c) || x.shares.BlockingRequest(c.request) != nil)
}

// start places a whole gang, or else one container. That takes the place of one of its request's reservations, wherever that was.
func (x *Placer) start(c *choice) {
	l, r := x.l, c.request
	if r.Gang {
		release.All(l, r)
		x.convene(c)
		for index, member := range c.slots {
			x.startOn(c, int32(index), member)
		}
		return
	}
	if r.HoldsRoom {
		release.One(l, r, c.node)
	}
	x.startOn(c, c.index, c.slot)
}

func (x *Placer) startOn(c *choice, index int32, at slot) {
	size := x.l.Shape(c.request).Size
	// A container that needs no reserved room is never stopped for overrunning.
	backfills := c.backfills && !size.Fits(gpus.Unreserved(x.l, at.node, size))
	devices := gpus.Choose(x.l, at.node, size)
	x.l.Start(c.request, index, ledger.Slot{Node: at.node, Locality: at.distance.Word(), Backfills: backfills})
	if devices != nil {
		x.l.GiveDevices(x.l.ContainerAt(c.request, index), devices)
	}
}
