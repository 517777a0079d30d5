package scheduler_test

import (
	"cmp"
	"slices"

	"example.com/allot/schemas"
)

func (c *twinContainer) ends() schemas.Time { return c.started.Add(c.expected) }

func byEnd(a, b *twinContainer) int { return cmp.Compare(a.ends(), b.ends()) }

func isStopping(c *twinContainer) bool { return c.stopping }

// readyWithout reports whether all that is reserved on n would be free without some containers.
func (t *twin) readyWithout(n *twinNode, gone func(*twinContainer) bool) bool {
	return t.holds(n, gone, amounts{})
}

func (t *twin) freeWithout(n *twinNode, gone func(*twinContainer) bool) amounts {
	return n.capacity.plus(t.running(func(c *twinContainer) bool { return c.node == n && !gone(c) }), -1)
}

// readyAt returns when estimates say that all that is reserved on n is free, if they do and none is void.
func (t *twin) readyAt(n *twinNode) (at schemas.Time, known bool) {
	if t.readyWithout(n, noContainer) {
		return t.now, true
	}
	timed := filter(t.containers, func(c *twinContainer) bool { return c.node == n && c.expected > 0 })
	slices.SortFunc(timed, byEnd)
	for i, last := range timed {
		if t.readyWithout(n, func(c *twinContainer) bool { return slices.Contains(timed[:i+1], c) }) {
			return last.ends(), timed[0].ends() > t.now && t.freeWithout(n, isStopping) == t.free(n)
		}
	}
	return 0, false
}

// backfill returns a move into reserved room that ends before its holder could start, or nil.
func (t *twin) backfill(r *twinRequest) *twinMove {
	if r.expected == 0 || r.overran {
		return nil
	}
	endsBefore := func(res *twinReservation) bool {
		var start schemas.Time
		for _, member := range t.together(res) {
			at, known := t.readyAt(member.node)
			start = max(start, at)
			if !known {
				return false
			}
		}
		return res.request != r && (!r.master() || res.request.app != r.app) && !res.claimed && t.now.Add(r.expected) <= start
	}
	move := t.moveDespite(r, heldRoom{endsBefore, func(*twinRequest) bool { return false }}, true)
	contested := func(q *twinQueue) bool {
		return !r.total().fits(t.headroom(r.Partition, q, t.ahead(r))) &&
			slices.ContainsFunc(t.reservations, func(res *twinReservation) bool { return queueIn(r.Partition, q).asks(res.request) && !endsBefore(res) })
	}
	if move == nil || slices.ContainsFunc(r.app.queue.lineage(), contested) {
		return nil
	}
	move.backfills = true
	return move
}

// stopOverruns stops, newest request first, the backfillers past their estimates that alone keep a holder from starting.
func (t *twin) stopOverruns() (some bool) {
	overruns := func(c *twinContainer) bool { return c.backfills && c.ends() <= t.now }
	blocked := func(res *twinReservation) bool {
		return !t.readyWithout(res.node, func(c *twinContainer) bool { return overruns(c) || c.stopping })
	}
	for _, c := range slices.SortedFunc(slices.Values(filter(t.containers, overruns)), t.newestFirst) {
		waiting := t.reservationsOn(c.node)
		if c.stopping || len(waiting) == 0 || slices.ContainsFunc(t.together(waiting[0]), blocked) || !t.endsInTimeAfterStops(waiting[0]) {
			continue
		}
		lacking := t.reservedOn(c.node).plus(t.freeWithout(c.node, isStopping), -1)
		_, gpusSuffice := t.spareGPUs(c.node, isStopping, everyReservation)
		if lacking.overlaps(c.request.size) && !t.readyWithout(c.node, isStopping) || !gpusSuffice && c.request.size[gpuAt] > 0 {
			t.stop(c, schemas.StopOverran)
			c.request.overran, some = true, true
		}
	}
	return some
}

func (t *twin) newestFirst(a, b *twinContainer) int {
	return cmp.Or(slices.Index(t.requests, b.request)-slices.Index(t.requests, a.request), b.task.index-a.task.index)
}

// overlaps reports whether some resource is above 0 in both.
func (a amounts) overlaps(b amounts) bool {
	return slices.ContainsFunc([]int{0, 1, 2, 3, 4}, func(i int) bool { return a[i] > 0 && b[i] > 0 })
}

// inReservedRoom reports whether a request that holds no room moves into room that is reserved for another.
func (t *twin) inReservedRoom(move *twinMove) bool {
	r := move.site.request
	return !t.holdsRoom(r) && slices.ContainsFunc(move.nodes, func(n *twinNode) bool {
		members := len(filter(move.nodes, func(other *twinNode) bool { return other == n }))
		return len(t.reservationsOn(n)) > 0 && !amounts{}.plus(r.size, members).fits(t.roomFor(n, r.size))
	})
}

// shortestBackfill replaces a move into reserved room by that of a request of its leaf that is at most half as long, for as long as there is one.
func (t *twin) shortestBackfill(order []twinTurn, move *twinMove) *twinMove {
	than := move.site.request
	if !than.app.queue.betweenUsers() || !t.inReservedRoom(move) {
		return move
	}
	for _, turn := range order {
		r := turn.twinRequest
		if r.app.queue != than.app.queue || r.expected > than.expected/2 || r.priorityInLeaf() < than.priorityInLeaf() || turn.standing == pastFactor {
			continue
		}
		if shorter := t.backfill(r); shorter != nil && t.inReservedRoom(shorter) {
			return t.shortestBackfill(order, shorter)
		}
	}
	return move
}
