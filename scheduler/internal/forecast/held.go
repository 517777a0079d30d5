package forecast

import (
	"example.com/allot/scheduler/internal/gpus"
	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/scheduler/internal/resource"
	"example.com/allot/schemas"
)

// HeldAfter returns what a node's containers keep from those of a size, but for the ones that estimates say will have ended by a time.
func (f *Forecast) HeldAfter(n *ledger.Node, size resource.Vector, at schemas.Time) resource.Vector {
	ended := func(c *ledger.Container) bool {
		end, estimated := f.ExpectedEnd(c)
		return estimated && end <= at
	}
	return n.Capacity.Minus(gpus.Case{Gone: ended}.Usable(f.l, n, size, f.FreeWithout(n, ended)))
}
