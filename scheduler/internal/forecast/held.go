package forecast

import (
	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/scheduler/internal/resource"
	"example.com/allot/schemas"
)

// HeldAfter returns what a node's containers hold, but for those that estimates say will have ended by a time.
func (f *Forecast) HeldAfter(n *ledger.Node, at schemas.Time) resource.Vector {
	return n.Capacity.Minus(f.FreeWithout(n, func(c *ledger.Container) bool {
		end, estimated := f.ExpectedEnd(c)
		return estimated && end <= at
	}))
}
