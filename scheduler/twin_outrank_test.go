package scheduler_test

import (
	"cmp"
	"slices"

	"example.com/allot/schemas"
)

func yieldsNone(*twinReservation) bool { return false }

func (t *twin) allYield(n *twinNode, yields func(*twinReservation) bool) bool {
	return len(filter(t.reservationsOn(n), yields)) == len(t.reservationsOn(n))
}

func (t *twin) outranks(r, holder *twinRequest) bool {
	if r.app.queue == holder.app.queue && r.priorityInLeaf() != holder.priorityInLeaf() {
		return r.priorityInLeaf() > holder.priorityInLeaf()
	}
	// branch returns the highest queue of one request that the other is not in.
	branch := func(of, other *twinRequest) *twinQueue {
		return find(reversed(of.app.queue.lineage()), func(q *twinQueue) bool { return !q.contains(other.app.queue) })
	}
	weightless := func(q *twinQueue) bool { return q != nil && weightOf(q.settings) == 0 }
	return !t.needy(holder) && (t.needy(r) || weightless(branch(holder, r)) && !weightless(branch(r, holder)))
}

func (t *twin) outranked(r *twinRequest) heldRoom {
	return heldRoom{
		func(res *twinReservation) bool { return !res.claimed && t.outranks(r, res.request) },
		func(holder *twinRequest) bool { return t.outranks(r, holder) },
	}
}

// yieldToOutranking starts a container in room that is held for requests that it outranks.
func (t *twin) yieldToOutranking(order []twinTurn) bool {
	return slices.ContainsFunc(order, func(turn twinTurn) bool {
		r := turn.twinRequest
		return (turn.standing < pastFactor || t.holdsRoom(r)) && t.startDespite(r, t.outranked(r))
	})
}

func precedes(order []twinTurn, a, b *twinRequest) bool {
	at := func(r *twinRequest) int {
		return slices.IndexFunc(order, func(turn twinTurn) bool { return turn.twinRequest == r })
	}
	return at(a) < at(b) || at(b) < 0
}

// giveWay lets the first request that outranks the holder of a reservation start, or else reserve in its place.
// It must come before the starter, unless that is the holder.
func (t *twin) giveWay(order []twinTurn, res *twinReservation, starter *twinRequest) bool {
	return !res.claimed && slices.ContainsFunc(order, func(turn twinTurn) bool {
		r := turn.twinRequest
		if turn.standing == pastFactor && !t.holdsRoom(r) || !t.outranks(r, res.request) || starter != res.request && !precedes(order, r, starter) {
			return false
		}
		return t.startDespite(r, t.outranked(r)) ||
			t.mayReserve(turn) && precedes(order, r, res.request) && t.reserveInPlace(r, res.node, t.outranked(r).reservation)
	})
}

// reserveGangBefore lets the first gang of some that has no reservation, once it has waited for five minutes, take the nodes of later requests.
func (t *twin) reserveGangBefore(order, earlier []twinTurn) bool {
	at := slices.IndexFunc(earlier, func(turn twinTurn) bool {
		return turn.unit() > 1 && t.mayReserve(turn) && t.couldFitIn(turn.Partition, turn.twinRequest)
	})
	if at < 0 || t.now < earlier[at].arrival().at.Add(5*schemas.Minute) {
		return false
	}
	gang := earlier[at].twinRequest
	holds := func(r *twinRequest) bool { return r.Partition == gang.Partition && t.holdsRoom(r) }
	return slices.ContainsFunc(t.requests, holds) && t.reserveInPlace(gang, nil, func(res *twinReservation) bool {
		return !res.claimed && res.request.arrival().serial > gang.arrival().serial && !t.outranks(res.request, gang) && precedes(order, gang, res.request)
	})
}

func (t *twin) reserveInPlace(r *twinRequest, n *twinNode, yields func(*twinReservation) bool) bool {
	for _, x := range t.sites(r, r.Partition) {
		nodes := []*twinNode{n}
		switch {
		case x.reach < x.widest:
			continue
		case r.Gang:
			nodes = t.likeliest(r, t.reservable(x, yields))
		case !t.allYield(n, yields) || !x.takes(n) || !r.size.fits(n.capacity) || t.mastersBlock(n, r.size) || !t.freeInTime(r, n):
			continue
		}
		for _, taken := range nodes {
			for _, res := range reversed(t.reservationsOn(taken)) {
				t.unreserve(res)
			}
		}
		for _, taken := range nodes {
			t.reserve(r, taken, false)
		}
		return len(nodes) > 0
	}
	return false
}

// likeliest returns the slots of a gang that will likely be free first, if the nodes have enough.
func (t *twin) likeliest(r *twinRequest, most map[*twinNode]int) (slots []*twinNode) {
	taken := map[*twinNode]int{}
	wait := func(n *twinNode) schemas.Duration { return t.likelyWaitFor(n, r.size, taken[n]+1) }
	for most != nil && len(slots) < r.unit() {
		next := slices.MinFunc(filter(t.nodes, func(n *twinNode) bool { return taken[n] < most[n] }), func(a, b *twinNode) int { return cmp.Compare(wait(a), wait(b)) })
		taken[next]++
		slots = append(slots, next)
	}
	return slots
}
