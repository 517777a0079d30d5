package fit

import "example.com/allot/scheduler/internal/ledger"

// A gang's members are alike, so it fits exactly if the nodes have enough slots between them,
// and taking any slot leaves one fewer. No order of placing them can go wrong.

// Yields says which reservations give way to a request.
type Yields func(*ledger.Reservation) bool

// eachReservedSlots visits, until visit returns false, the reserved nodes on which a gang has slots.
// It may use the room of its own reservations, and of those that yield.
func (f *Filter) eachReservedSlots(yields Yields, visit func(n *ledger.Node, slots int) bool) {
	gone := func(res *ledger.Reservation) bool { return res.Request == f.Request || yields != nil && yields(res) }
	f.x.EachReserved(f.Partition, f.Shape.Size, func(n *ledger.Node) bool {
		if !f.Takes(n) {
			return true
		}
		slots := f.Slots(n, f.x.RoomIfYielded(n, f.Shape.Size, gone))
		return slots == 0 || visit(n, slots)
	})
}

// gangSlots returns the slots on reserved nodes, and counts those on the others, each up to the gang's size.
func (f *Filter) gangSlots(yields Yields) (onReserved []*ledger.Node, unreserved int) {
	count := f.Shape.Members
	f.eachReservedSlots(yields, func(n *ledger.Node, slots int) bool {
		for range min(slots, count-len(onReserved)) {
			onReserved = append(onReserved, n)
		}
		return len(onReserved) < count
	})
	f.Only = isUnreserved
	f.EachWithRoom(func(n *ledger.Node) bool {
		unreserved += f.FreeSlots(n)
		return unreserved < count
	})
	f.Only = nil
	return onReserved, unreserved
}

func isUnreserved(n *ledger.Node) bool { return len(n.Reservations) == 0 }

// GangNodes returns a node for each member of a gang, or nil. Those on one node are side by side.
// If reservedFirst, it takes reserved room before any other.
func (f *Filter) GangNodes(yields Yields, reservedFirst bool) []*ledger.Node {
	if f.Shape.Within != "" {
		domain := f.tightestDomain(yields, reservedFirst)
		if domain == "" {
			return nil
		}
		f.Confine(domain)
		defer f.Confine("")
	}
	count := f.Shape.Members
	onReserved, unreserved := f.gangSlots(yields)
	if len(onReserved)+unreserved < count {
		return nil
	}
	if !reservedFirst {
		onReserved = onReserved[:max(count-unreserved, 0)]
	}
	return append(onReserved, f.layOut(count-len(onReserved))...)
}

// HasRoom reports whether the container, or its whole gang, could start now.
func (f *Filter) HasRoom() bool {
	switch {
	case !f.Request.Gang:
		return f.Best() != nil
	case f.Shape.Within != "":
		return f.tightestDomain(nil, true) != ""
	}
	return f.HasRoomInAll()
}

// HasRoomInAll is HasRoom for a gang, as if all its domains were one.
func (f *Filter) HasRoomInAll() bool {
	onReserved, unreserved := f.gangSlots(nil)
	return len(onReserved)+unreserved >= f.Shape.Members
}
