package place

import (
	"maps"
	"slices"

	"example.com/allot/scheduler/internal/fit"
	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/scheduler/internal/resource"
	"example.com/allot/schemas"
)

// Room on a node that closes is of use only if it comes free while the request can still end in time.
// So it is reserved only if estimates say that it will, and is given up once it is too late.

// mostClosings bounds the closings by which a gang tries to end, since each try may look at every node.
const mostClosings = 8

// nodesInTime is nodesBeside for only the room that comes free in time.
func (x *Placer) nodesInTime(f *fit.Filter, yields fit.Yields, stays staying) []*ledger.Node {
	r := f.Request
	if !x.index.AnyCloses() {
		return x.nodesBeside(f, yields, stays)
	}
	if !r.Gang {
		return x.nodesBeside(f, yields, func(n *ledger.Node) resource.Vector { return stays(n).Max(x.heldTooLong(r, n, n.ClosesAt)) })
	}
	// A gang starts as one, so the first of its nodes to close sets the time for them all.
	for _, closing := range append(closingsOf(f), 0) {
		nodes := x.nodesBeside(f, yields, func(n *ledger.Node) resource.Vector {
			if n.ClosesAt != 0 && (closing == 0 || n.ClosesAt < closing) {
				return n.Capacity
			}
			return stays(n).Max(x.heldTooLong(r, n, closing))
		})
		if nodes != nil {
			return nodes
		}
	}
	return nil
}

// closingsOf returns, in order, the last few times at which nodes close that a filter takes.
func closingsOf(f *fit.Filter) []schemas.Time {
	if f.Request.Traits&ledger.HasMaxRun == 0 {
		return nil
	}
	seen := map[schemas.Time]bool{}
	f.EachLargeEnough(func(n *ledger.Node) bool {
		seen[n.ClosesAt] = true
		return true
	})
	delete(seen, 0)
	closings := slices.Sorted(maps.Keys(seen))
	return closings[max(len(closings)-mostClosings, 0):]
}

// heldTooLong returns what of a node may not be free in time for a request to end by a closing, which is 0 if there is none.
func (x *Placer) heldTooLong(r *ledger.Request, n *ledger.Node, closing schemas.Time) resource.Vector {
	if closing == 0 {
		return resource.Vector{}
	}
	return x.forecast.HeldAfter(n, x.l.Shape(r).Size, closing.Add(-x.l.MaxRun(r)))
}

// freeInTime reports whether so many of a request's containers will have room on a node in time to end by a closing.
func (x *Placer) freeInTime(r *ledger.Request, containers int, n *ledger.Node, closing schemas.Time) bool {
	return closing == 0 || x.l.Shape(r).Size.Times(n.Capacity.Minus(x.heldTooLong(r, n, closing))) >= containers
}

// firstClosing returns when the first of the nodes that a request has reserved closes, or 0 if none does.
func (x *Placer) firstClosing(r *ledger.Request) (first schemas.Time) {
	if !x.index.AnyCloses() {
		return 0
	}
	for _, res := range x.l.Reservations(r) {
		if at := res.Node.ClosesAt; at != 0 && (first == 0 || at < first) {
			first = at
		}
	}
	return first
}

// lateReservations returns those of a request whose room is not expected in time. Room for which containers were stopped is.
func (x *Placer) lateReservations(r *ledger.Request) (late []*ledger.Reservation) {
	first := x.firstClosing(r)
	if first == 0 {
		return nil
	}
	members := map[*ledger.Node]int{}
	for _, res := range x.l.Reservations(r) {
		containers, closing := 1, res.Node.ClosesAt
		if r.Gang {
			members[res.Node]++
			containers, closing = members[res.Node], first
		}
		if !res.Claimed && !x.freeInTime(r, containers, res.Node, closing) {
			late = append(late, res)
		}
	}
	return late
}

// mayMoveInTime reports whether no closing keeps a reservation from moving to a node. A gang that must end by one stays as it is.
func (x *Placer) mayMoveInTime(r *ledger.Request, to *ledger.Node) bool {
	if r.Gang {
		return to.ClosesAt == 0 && x.firstClosing(r) == 0
	}
	return x.freeInTime(r, 1, to, to.ClosesAt)
}

// endsInTimeAfterStops reports whether the holder of a reservation could still use it, if containers that are stopped now took all their grace.
func (x *Placer) endsInTimeAfterStops(res *ledger.Reservation) bool {
	closing := res.Node.ClosesAt
	if res.Request.Gang {
		closing = x.firstClosing(res.Request)
	}
	return closing == 0 || x.l.Now.Add(x.l.Config.StopGrace+x.l.MaxRun(res.Request)) <= closing
}

// watchLapse has the reservations reviewed when it next becomes too late on some node for a request that holds room.
func (x *Placer) watchLapse(r *ledger.Request) {
	if r.HoldsRoom {
		x.lapsesAt = min(x.lapsesAt, x.index.LapsesAt(r))
	}
}

// mastersOrAllIfClosing is what stays on a node for a gang that moves. It moves only to nodes that do not close.
func (x *Placer) mastersOrAllIfClosing(size resource.Vector) staying {
	return func(n *ledger.Node) resource.Vector {
		if n.ClosesAt != 0 {
			return n.Capacity
		}
		return x.keptByMasters(n, size)
	}
}
