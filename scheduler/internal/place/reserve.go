package place

import (
	"cmp"
	"slices"

	"example.com/allot/scheduler/internal/fair"
	"example.com/allot/scheduler/internal/fit"
	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/scheduler/internal/order"
	"example.com/allot/scheduler/internal/resource"
)

// mayReserve reports whether a request's limits allow it one more reservation.
func (x *Placer) mayReserve(r *ledger.Request, overLimit bool) bool {
	if x.l.HoldsHeadroom(r) {
		return true
	}
	return !overLimit && x.order.MayReserveMore(r) && x.shares.Blocking(x.l.Owner(r).Queue, x.l.Shape(r).Total, fair.AfterAll) == nil
}

// findReservable returns the choice of nodes for a request to wait on. A container that still
// waits for locality reserves nothing, since it will soon be able to go elsewhere.
func (s *seeker) findReservable(r *ledger.Request) choice {
	sh, holdsHeadroom := s.l.Shape(r), s.l.HoldsHeadroom(r)
	if s.order.Hints(r)&order.ParkedForReserving != 0 || s.inVain.noReserve&order.SetOf(sh) != 0 && !holdsHeadroom {
		return choice{}
	}
	searched := false
	for w := range s.index.Next(r) {
		f := s.index.Filter(r, s.partition, w)
		s.Watch(f)
		if f.Allowed < f.Widest {
			continue
		}
		searched = true
		if nodes := s.nodesToReserve(f, nil); nodes != nil {
			return onAll(f, toReserve, nodes)
		}
	}
	speaksForShape := searched && sh.Bit != ledger.SharedBit && !holdsHeadroom
	if speaksForShape && !s.index.CanReserve(s.partition, sh) {
		s.inVain.noReserve |= order.SetOf(sh)
		return choice{}
	}
	s.passOver(r, order.ParkedForReserving)
	if speaksForShape && s.index.NoDomainHas(s.partition, sh, fit.RoomToReserve) {
		s.inVain.noReserve |= order.SetOf(sh)
	}
	return choice{}
}

// staying says what is to stay on each node, and so cannot be reserved.
type staying func(*ledger.Node) resource.Vector

// nodesToReserve prefers nodes on which no master has to end first, and never waits for the app's own masters.
// A gang may also take the nodes of reservations that yield.
func (x *Placer) nodesToReserve(f *fit.Filter, yields fit.Yields) []*ledger.Node {
	nodes := x.nodesInTime(f, yields, func(n *ledger.Node) resource.Vector { return x.keptByMasters(n, f.Shape.Size) })
	if nodes == nil && x.anyMasterRuns() {
		nodes = x.nodesInTime(f, yields, func(n *ledger.Node) resource.Vector { return n.Capacity.Minus(x.besideOwnMasters(f.Request, n)) })
	}
	return nodes
}

// nodesBeside returns the nodes to reserve, given what is to stay on each. A single container takes the one on
// which estimates say that its room comes first, or else the one nearest to fitting.
func (x *Placer) nodesBeside(f *fit.Filter, yields fit.Yields, stays staying) []*ledger.Node {
	defer func() { f.Only = nil }()
	if f.Request.Gang {
		return x.gangNodesBeside(f, yields, stays)
	}
	f.Only = func(n *ledger.Node) bool { return f.Shape.Size.Fits(n.Capacity.Minus(stays(n))) }
	nearest := f.Nearest()
	if nearest == nil {
		return nil
	}
	return []*ledger.Node{cmp.Or(x.soonestNode(f), nearest)}
}

// mostEndings bounds a look ahead for one container. If that finds a poor node, the reservation moves later.
const mostEndings = 2000

// soonestNode returns the node without a reservation on which estimates say that a container's room comes first, or nil.
func (x *Placer) soonestNode(f *fit.Filter) *ledger.Node {
	freed, seen := map[*ledger.Node]resource.Vector{}, 0
	for c, end := range x.forecast.Endings(f.Partition) {
		n := x.l.Node(c.Node)
		seen++
		if seen > mostEndings {
			break
		}
		if end <= x.l.Now || len(n.Reservations) > 0 || n.Partition != f.Partition || !n.Open() {
			continue
		}
		freed[n] = freed[n].Plus(x.l.Shape(x.l.RequestOf(c)).Size)
		if f.Shape.Size.Fits(x.freeBy(n, f.Shape.Size, end, freed[n])) && f.Takes(n) {
			return n
		}
	}
	return nil
}

// anyMasterRuns looks at every partition, since a master stays charged to the one that its node has left.
func (x *Placer) anyMasterRuns() bool {
	return slices.ContainsFunc(x.l.Partitions, func(p *ledger.Partition) bool { return !p.Root.Masters.IsZero() })
}

func (x *Placer) ownMastersBlock(r *ledger.Request, n *ledger.Node) bool {
	size := x.l.Shape(r).Size
	return x.mastersBlock(n, size) && !size.Fits(x.besideOwnMasters(r, n))
}

// mastersBlock reports whether a master on a node has to end before a size can fit there.
func (x *Placer) mastersBlock(n *ledger.Node, size resource.Vector) bool {
	return !n.Masters.IsZero() && !size.Fits(x.besideMasters(n, size))
}

func (x *Placer) reserve(c *choice) {
	for _, at := range c.slots {
		x.l.Reserve(c.request, at.node, false)
	}
}
