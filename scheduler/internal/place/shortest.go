package place

import (
	"example.com/allot/scheduler/internal/gpus"
	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/scheduler/internal/order"
	"example.com/allot/schemas"
)

// shortestBackfill returns the choice of the shortest request that can backfill in place of one that is about to, from its leaf and
// of no lower priority. A short container is soon gone again, so more of them get through a gap, and those lose most by waiting.
func (x *Placer) shortestBackfill(c choice) choice {
	leaf := x.l.Owner(c.request).Queue
	if !leaf.Queue.BetweenUsers || c.request.HoldsRoom || !x.usesReservedRoom(&c) {
		return c
	}
	for {
		s := shorterSeeker{seeker: &x.seeker, than: c.request, leaf: leaf}
		s.found = s.found[:0]
		r := x.order.First(leaf.Partition, s)
		x.parkPassedOver()
		if r == nil {
			return c
		}
		c = s.found.of(r)
	}
}

// shorterSeeker looks for one that is at most half as long, so that few searches lead to the shortest.
type shorterSeeker struct {
	*seeker
	than *ledger.Request
	leaf *ledger.PartitionQueue
}

func (s shorterSeeker) most() schemas.Duration {
	return s.than.Expected() / 2
}

// Admits is false only if nothing that a demand summarizes is shorter, and can backfill.
func (s shorterSeeker) Admits(d *order.Demand, scope order.Scope) bool {
	longest := min(s.most(), s.forecast.BackfillWindow(s.partition))
	return d.Timed != 0 && d.Shortest() <= longest && !scope.OverLimit && scope.Queue.Contains(s.leaf) && s.anyWithinWindow(d)
}

// Try reports whether a request is shorter, and can backfill.
func (s shorterSeeker) Try(r *ledger.Request, overLimit bool) bool {
	leaf := s.leaf.Queue
	if overLimit || r.HoldsRoom || r.Expected() > s.most() || s.l.Owner(r).Queue != s.leaf || order.PriorityIn(leaf, r) < order.PriorityIn(leaf, s.than) {
		return false
	}
	c := s.findBackfill(r)
	return s.usesReservedRoom(&c) && s.found.add(c)
}

// usesReservedRoom is false for a choice that would have its nodes even without backfill.
func (x *Placer) usesReservedRoom(c *choice) bool {
	if c.action != toStart {
		return false
	}
	size := x.l.Shape(c.request).Size
	if !c.request.Gang {
		return !size.Fits(gpus.Unreserved(x.l, c.node, size))
	}
	members := map[*ledger.Node]int{}
	for _, at := range c.slots {
		members[at.node]++
		if size.Times(gpus.Unreserved(x.l, at.node, size)) < members[at.node] {
			return true
		}
	}
	return false
}
