package place

import (
	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/scheduler/internal/order"
)

// ParkForClaiming keeps some requests out of the searches for victims until a node changes that could take them.
// It must not be called during a search.
func (x *Placer) ParkForClaiming(requests []*ledger.Request) {
	for _, r := range requests {
		x.passOver(r, order.ParkedForClaiming)
	}
	x.parkPassedOver()
}
