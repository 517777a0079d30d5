package place

import (
	"example.com/allot/scheduler/internal/fair"
	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/scheduler/internal/order"
	"example.com/allot/scheduler/internal/resource"
)

// A request can be overtaken for ever under a queue's max too, by smaller ones that take the
// headroom as it comes free. So the first such request holds that headroom, as it would reserve a node.

// holdHeadroomBefore lets the first request that a queue's max keeps waiting hold its
// headroom, when a later one is about to take or reserve some. It reports whether one did.
func (x *Placer) holdHeadroomBefore(overtaker *ledger.Request) bool {
	for capped := x.l.Owner(overtaker).Queue; capped != nil; capped = capped.Parent {
		if !x.shares.Bounds(capped).Capped || capped.Holder != nil {
			continue
		}
		eligible, tooLarge := x.order.HeldByMax(capped)
		if !x.shares.HasHeadroom(capped, capped.Partition.LargestShared, fair.AfterAll) {
			tooLarge |= eligible & order.Shared
		}
		if tooLarge == 0 {
			continue
		}
		if r := x.firstToHold(capped, tooLarge, overtaker); r != overtaker && r != nil {
			x.l.HoldHeadroom(r, capped.Queue)
			return true
		}
	}
	return false
}

// firstToHold returns the first request that could hold headroom under a capped queue, or the overtaker if that comes before.
func (x *Placer) firstToHold(capped *ledger.PartitionQueue, tooLarge order.ShapeSet, overtaker *ledger.Request) *ledger.Request {
	l, p := x.l, capped.Partition
	tooLarge = tooLarge.Where(p, func(sh *ledger.Shape) bool { return x.index.CouldFit(p, sh) })
	narrow := func(q *ledger.PartitionQueue, shapes order.ShapeSet) order.ShapeSet {
		shapes = (shapes & tooLarge).Where(p, func(sh *ledger.Shape) bool {
			return (q == capped || x.shares.HasHeadroom(q, sh.Total, fair.AfterAll)) && x.couldHold(q, sh.Total)
		})
		if q.Contains(l.Owner(overtaker).Queue) {
			shapes |= order.SetOf(l.Shape(overtaker))
		}
		return shapes
	}
	try := func(r *ledger.Request, overLimit bool) bool {
		if r == overtaker {
			return true
		}
		leaf, size := l.Owner(r).Queue, l.Shape(r).Total
		return !overLimit && !r.HoldsRoom && x.shares.Blocking(leaf, size, fair.AfterAll) == capped && x.couldHold(leaf, size) && x.index.CouldFitIn(p, r)
	}
	return x.order.Sweep(&order.Sweep{Under: capped, Narrow: narrow, Try: try})
}

// couldHold reports whether a size would fit, beside all that is reserved and held, once everything
// but the masters had ended. Masters may be waiting for the work that a hold keeps out.
func (x *Placer) couldHold(q *ledger.PartitionQueue, size resource.Vector) bool {
	for ; q != nil; q = q.Parent {
		if b := x.shares.Bounds(q); b.Capped && !size.Fits(b.Max.Minus(q.Masters).Minus(q.Reserved).Minus(q.Held)) {
			return false
		}
	}
	return true
}
