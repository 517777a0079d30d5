package fit

import "example.com/allot/scheduler/internal/ledger"

// A gang's members are alike, so it fits exactly if the nodes have enough slots between them,
// and taking any slot leaves one fewer. No order of placing them can go wrong.

// Yields says which reservations give way to a request.
type Yields func(*ledger.Reservation) bool

// gangSlots returns the slots on reserved nodes, and counts those on the others, each up to the gang's size.
// On reserved nodes a gang may use the room of its own reservations, and of those that yield.
func (f *Filter) gangSlots(yields Yields) (onReserved []*ledger.Node, unreserved int) {
	r, count := f.Request, f.Shape.Members
	f.x.EachReserved(f.Partition, f.Shape.Size, func(n *ledger.Node) bool {
		if f.Takes(n) {
			room := f.x.RoomIfYielded(n, func(res *ledger.Reservation) bool { return res.Request == r || yields != nil && yields(res) })
			for range min(f.Slots(n, room), count-len(onReserved)) {
				onReserved = append(onReserved, n)
			}
		}
		return len(onReserved) < count
	})
	f.Only = isUnreserved
	f.EachWithRoom(func(n *ledger.Node) bool {
		unreserved += f.Slots(n, n.Free())
		return unreserved < count
	})
	f.Only = nil
	return onReserved, unreserved
}

func isUnreserved(n *ledger.Node) bool { return len(n.Reservations) == 0 }

// GangNodes returns a node for each member of a gang, or nil. If reservedFirst, it takes reserved room before any other.
func (f *Filter) GangNodes(yields Yields, reservedFirst bool) []*ledger.Node {
	count := f.Shape.Members
	onReserved, unreserved := f.gangSlots(yields)
	if len(onReserved)+unreserved < count {
		return nil
	}
	if !reservedFirst {
		onReserved = onReserved[:max(count-unreserved, 0)]
	}
	f.Only = isUnreserved
	chosen := f.BestFor(count - len(onReserved))
	f.Only = nil
	return append(onReserved, chosen...)
}

// HasRoom reports whether the container, or its whole gang, could start now.
func (f *Filter) HasRoom() bool {
	if !f.Request.Gang {
		return f.Best() != nil
	}
	onReserved, unreserved := f.gangSlots(nil)
	return len(onReserved)+unreserved >= f.Shape.Members
}
