package place

import (
	"example.com/allot/scheduler/internal/gpus"
	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/scheduler/internal/resource"
	"example.com/allot/schemas"
)

// The functions here say what room a node would have for containers of a size, on its GPUs as well as by its sums.

// besideMasters is the room once all but the masters have ended.
func (x *Placer) besideMasters(n *ledger.Node, size resource.Vector) resource.Vector {
	return gpus.Case{Gone: x.isNoMaster}.Usable(x.l, n, size, n.Capacity.Minus(n.Masters))
}

// keptByMasters is the rest of the node.
func (x *Placer) keptByMasters(n *ledger.Node, size resource.Vector) resource.Vector {
	return n.Capacity.Minus(x.besideMasters(n, size))
}

func (x *Placer) isNoMaster(c *ledger.Container) bool { return !x.l.RequestOf(c).IsMaster() }

// besideOwnMasters is a request's room once all have ended but the masters that wait for it.
func (x *Placer) besideOwnMasters(r *ledger.Request, n *ledger.Node) resource.Vector {
	l, room := x.l, n.Capacity
	gone := func(c *ledger.Container) bool {
		return r.IsMaster() || x.isNoMaster(c) || l.Owner(l.RequestOf(c)).App != l.Owner(r).App
	}
	if !n.Masters.IsZero() {
		room = x.forecast.FreeWithout(n, gone)
	}
	return gpus.Case{Gone: gone}.Usable(l, n, l.Shape(r).Size, room)
}

// freeBy is the room at a time, by which estimates say that so much will have been freed.
func (x *Placer) freeBy(n *ledger.Node, size resource.Vector, at schemas.Time, freed resource.Vector) resource.Vector {
	gone := func(c *ledger.Container) bool {
		end, estimated := x.forecast.ExpectedEnd(c)
		return estimated && end > x.l.Now && end <= at
	}
	return gpus.Case{Gone: gone}.Usable(x.l, n, size, n.Free().Plus(freed))
}

// holdsBesideMasters reports whether a node's reservations, and one more of a size that may be zero, would fit once all but the masters had ended.
func (x *Placer) holdsBesideMasters(n *ledger.Node, more resource.Vector) bool {
	return n.Reserved.Plus(more).Fits(n.Capacity.Minus(n.Masters)) && gpus.Holds(x.l, n, x.isNoMaster, more)
}
