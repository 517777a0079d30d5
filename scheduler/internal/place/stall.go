package place

import (
	"slices"

	"example.com/allot/scheduler/internal/forecast"
	"example.com/allot/scheduler/internal/gpus"
	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/scheduler/internal/resource"
	"example.com/allot/scheduler/internal/timer"
	"example.com/allot/scheduler/internal/usage"
	"example.com/allot/schemas"
)

// A reservation can wait beside a container that never ends, while other nodes are filled again and again.
// So one that has stood for a while moves to a node that is about to be refilled, if its room will likely come sooner there.

// leastStand is how long a reservation stands before it may move. It leaves a minute of the five for a container to come along.
const leastStand = usage.Patience - schemas.Minute

// mostStalled is how many nodes are looked at before one container starts. Further ones get their turn before other containers.
const mostStalled = 16

// stalls follows the nodes with a reservation that may move.
type stalls struct {
	mayMoveAt timer.Heap[ledger.NodeID]
	// stalled has, by partition and in order, those whose time has come.
	stalled map[ledger.PartitionID][]ledger.NodeID
	// weighed has those of this round.
	weighed map[weighing]bool
}

// mayMoveFrom doubles the stand with each move, so that a request also gets its room where all containers are long.
func (x *Placer) mayMoveFrom(res *ledger.Reservation) schemas.Time {
	if res.Claimed {
		return timer.Never
	}
	return res.Since.Add(max(leastStand, schemas.Duration(res.Since-res.First)))
}

// watchStall follows a change to a node's reservations.
func (x *Placer) watchStall(n *ledger.Node) {
	for p, nodes := range x.stalled {
		if at, listed := slices.BinarySearch(nodes, n.ID); listed {
			x.stalled[p] = slices.Delete(nodes, at, at+1)
		}
		if len(x.stalled[p]) == 0 {
			delete(x.stalled, p)
		}
	}
	x.mayMoveAt.Clear(n.ID)
	if last := len(n.Reservations) - 1; last >= 0 && (!n.Reserved.Fits(n.Free()) || !gpus.HoldsReserved(x.l, n, nil)) {
		x.mayMoveAt.Set(n.ID, x.mayMoveFrom(n.Reservations[last]), 0)
	}
}

// moveStalledBefore comes before a container takes free room, or a request reserves. It moves one reservation to
// the node of such a container, or all of a gang's to the domain of either, and reports whether it did.
func (x *Placer) moveStalledBefore(c *choice) bool {
	l, to := x.l, c.node
	if len(c.slots) > 0 {
		to = c.slots[0].node
	}
	for id := range x.mayMoveAt.Due(0, l.Now) {
		p := l.Node(id).Partition.ID
		at, _ := slices.BinarySearch(x.stalled[p], id)
		x.stalled[p] = slices.Insert(x.stalled[p], at, id)
	}
	stalled, first := x.stalled[to.Partition.ID], 0
	if len(stalled) > mostStalled {
		first = int(l.Seq % uint64(len(stalled)))
	}
	for i := range min(len(stalled), mostStalled) {
		from := l.Node(stalled[(first+i)%len(stalled)])
		res := from.Reservations[len(from.Reservations)-1]
		crosses := !x.sameDomain(res.Request, from, to)
		switch {
		case !crosses && c.action == toReserve, x.outranks(c.request, res.Request):
		case crosses:
			if x.moveGang(res, to) {
				return true
			}
		case x.isBetterOff(res, to):
			l.Unreserve(res)
			l.Reserve(res.Request, to, false)
			return true
		}
	}
	return false
}

// isBetterOff reports whether a reservation may move to a node, and would likely have its room sooner there.
// One that has moved before needs to halve its wait, so that it settles.
func (x *Placer) isBetterOff(res *ledger.Reservation, to *ledger.Node) bool {
	r := res.Request
	size := x.l.Shape(r).Size
	ownGang := func(other *ledger.Reservation) bool { return other.Request == r && r.Gang }
	if to == res.Node || !allYield(to, ownGang) || !x.holdsBesideMasters(to, size) {
		return false
	}
	if r.Gang && x.forecast.HolderStart(res) != forecast.Unknown {
		// Its nodes were chosen by those estimates, to leave the others free meanwhile.
		return false
	}
	if !x.mayMoveInTime(r, to) {
		return false
	}
	here := x.forecast.LikelyWait(res.Node, resource.Vector{})
	if res.Since != res.First {
		here /= 2
	}
	if x.forecast.LikelyWait(to, size) >= here {
		return false
	}
	for w := range x.index.Next(r) {
		if x.index.Filter(r, to.Partition, w).Takes(to) {
			return true
		}
	}
	return false
}
