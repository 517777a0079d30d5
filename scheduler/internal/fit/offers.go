package fit

import (
	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/scheduler/internal/resource"
	"example.com/allot/scheduler/internal/terms"
	"example.com/allot/scheduler/internal/waitlist"
)

// OfferKind says which of a node's room a request waits for.
type OfferKind uint8

const (
	// FreeRoom is what is neither used nor reserved.
	FreeRoom OfferKind = iota
	// UnusedRoom is what is not used, whether or not it is reserved.
	UnusedRoom
	// RoomToReserve is all of a node that can be reserved.
	RoomToReserve
	// RoomIfEmpty is all of any ready node.
	RoomIfEmpty
)

// On returns how much of that room a node has.
func (kind OfferKind) On(n *ledger.Node) resource.Vector {
	switch {
	case kind == RoomIfEmpty && n.Ready:
		return n.Capacity
	case !n.Open():
	case kind == FreeRoom:
		return n.Free().Minus(n.Reserved)
	case kind == UnusedRoom:
		return n.Free()
	case isUnreserved(n):
		return n.Capacity
	}
	return resource.Vector{}
}

// SlotCounts spares counting slots again for each of many nodes that make their offers at once. The zero SlotCounts is ready for use.
type SlotCounts struct{ known map[slotQuestion]bool }

type slotQuestion struct {
	partition *ledger.Partition
	tag       Tag
	kind      OfferKind
	size      resource.Vector
	count     int
}

// Forget must be called after any node has changed.
func (c *SlotCounts) Forget() { c.known = nil }

// MayHold is false only if the nodes at a spot of one of them have too little of some room for so many containers of a size.
func (c *SlotCounts) MayHold(x *Index, n *ledger.Node, at waitlist.Spot, kind OfferKind, size resource.Vector, count int) bool {
	for tag := range Tags(n.Rack, n.Labels) {
		if tagSpot(n.Partition.ID, tag) != at && domainSpot(n.Partition.ID, tag.within()) != at {
			continue
		}
		asked := slotQuestion{n.Partition, tag, kind, size, count}
		if _, known := c.known[asked]; !known {
			if c.known == nil {
				c.known = map[slotQuestion]bool{}
			}
			c.known[asked] = x.mayHold(n.Partition, tag, kind, size, count)
		}
		if c.known[asked] {
			return true
		}
	}
	return false
}

// mayHold is false only if the nodes with a tag have too little of some room for so many containers of a size.
func (x *Index) mayHold(of *ledger.Partition, tag Tag, kind OfferKind, size resource.Vector, count int) bool {
	p, q := x.settled(of), query{size: size}
	switch {
	case tag.Rack != "":
		q.only, q.racks = true, []string{tag.Rack}
	case tag.Label != "":
		q.require = terms.Selector{{Key: tag.Label, Values: []string{tag.Value}}}
	}
	add := func(n *ledger.Node) bool {
		count -= size.Times(kind.On(n))
		return count > 0
	}
	switch kind {
	case FreeRoom:
		x.eachWithRoom(p, &q, func(n *node) bool { return add(n.of) })
	case UnusedRoom:
		x.EachReserved(of, size, func(n *ledger.Node) bool { return !tag.covers(n) || add(n) })
		x.eachWithRoom(p, &q, func(n *node) bool { return !isUnreserved(n.of) || add(n.of) })
	default:
		x.eachLargeEnough(p, &q, func(n *node) bool { return add(n.of) })
	}
	return count <= 0
}
