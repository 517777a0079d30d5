package scheduler_test

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"example.com/allot/schemas"
)

// twinMove starts a container or a gang on nodes. Without any, it ends a reservation that none of the waiting containers may fill.
type twinMove struct {
	site      twinSite
	nodes     []*twinNode
	fills     *twinReservation
	backfills bool
}

// step does the next thing in a partition, and reports whether there was one.
func (t *twin) step(p string) bool {
	order := t.order(p, p)
	for at, turn := range order {
		switch move := t.move(turn); {
		case move == nil:
			continue
		case t.reserveForFirst(order, order[:at]):
			// One that it was about to overtake went first.
		case move.nodes == nil:
			t.unreserve(move.fills)
		default:
			if move.backfills {
				move = t.shortestBackfill(order, move)
			}
			if !t.defers(order, move) {
				t.start(*move)
			}
		}
		return true
	}
	return t.yieldToOutranking(order) || t.yieldToMasters(p) || t.yieldInStall(p, order) || t.preempt(p, order)
}

// defers does something for a request that has a better right to a move's room, and reports whether there was one.
func (t *twin) defers(order []twinTurn, move *twinMove) bool {
	r := move.site.request
	if move.fills != nil {
		return t.giveWay(order, move.fills, r)
	}
	for _, n := range move.nodes {
		if slices.ContainsFunc(t.reservationsOn(n), func(res *twinReservation) bool { return t.giveWay(order, res, r) }) {
			return true
		}
	}
	if t.holdsRoom(r) {
		return false
	}
	earlier := order[:slices.IndexFunc(order, func(turn twinTurn) bool { return turn.twinRequest == r })]
	lastStarted := ensure(&t.startedIn, r.Partition)
	firstOfRound := *lastStarted != t.rounds
	*lastStarted = t.rounds
	needsBackfill := move.backfills && (t.inReservedRoom(move) || t.blocker(r.Partition, r, t.ahead(r)) != nil)
	return t.holdHeadroom(earlier, r) || firstOfRound && t.reserveGangBefore(order, earlier) || !needsBackfill && t.moveStalled(r, move.nodes[0], false)
}

// withinLimits lets a user who is past the factor use only room that is held for them.
func (t *twin) withinLimits(turn twinTurn) bool {
	r := turn.twinRequest
	return (turn.standing < pastFactor || t.holdsRoom(r)) && t.blocker(r.Partition, r, t.ahead(r)) == nil
}

// mayAskMore reports whether the limits allow one container beyond all the room that is held.
func (t *twin) mayAskMore(turn twinTurn) bool {
	return turn.standing < pastFactor && t.blocker(turn.Partition, turn.twinRequest, heldRoomOf(true, true)) == nil
}

func (t *twin) move(turn twinTurn) *twinMove {
	r := turn.twinRequest
	if turn.standing == pastFactor && !t.holdsRoom(r) {
		return nil
	}
	backfill := t.backfill(r)
	if backfill != nil && r.Gang && !t.holdsRoom(r) {
		return backfill
	}
	if move := t.moveOnNodes(r); move != nil && t.withinLimits(turn) {
		return move
	}
	return backfill
}

func (t *twin) moveOnNodes(r *twinRequest) *twinMove {
	sites := t.sites(r, r.Partition)
	fillable := filter(t.reservationsOf(r), func(res *twinReservation) bool { return t.open(res.node) && r.size.fits(t.freeFor(res.node, r.size)) })
	if len(fillable) > 0 && !r.Gang {
		res := slices.MinFunc(fillable, func(a, b *twinReservation) int { return a.node.number - b.node.number })
		if at := slices.IndexFunc(sites, func(x twinSite) bool { return x.takes(res.node) }); at >= 0 {
			return &twinMove{site: sites[at], nodes: []*twinNode{res.node}, fills: res}
		}
		return &twinMove{fills: res}
	}
	for _, x := range sites {
		if nodes := t.freeSlots(x); nodes != nil {
			return &twinMove{site: x, nodes: nodes, fills: find(t.reservationsOf(r), func(*twinReservation) bool { return r.Gang })}
		}
	}
	return nil
}

// reserveForFirst reserves for the first request that may, which takes headroom as a start does.
func (t *twin) reserveForFirst(all, order []twinTurn) bool {
	for at, turn := range order {
		r := turn.twinRequest
		switch x := t.siteToReserve(turn); {
		case x == nil:
			continue
		case r.holdsAt == nil && t.holdHeadroom(order[:at], r):
		case t.reserveGangBefore(all, order[:at]):
		case t.moveStalled(r, t.firstToReserve(*x), true):
		case r.Gang:
			t.reserveGang(*x)
		default:
			t.reserve(r, t.soonestOr(*x, t.nearest(*x)), false)
		}
		return true
	}
	return false
}

func (t *twin) mayReserve(turn twinTurn) bool {
	r := turn.twinRequest
	held := len(t.reservationsOf(r))
	return held < min(r.due(), t.mostReservations(r.Partition)) && (!r.Gang || held == 0) && t.withinLimits(turn) && (r.holdsAt != nil || t.mayAskMore(turn))
}

func (t *twin) siteToReserve(turn twinTurn) *twinSite {
	r := turn.twinRequest
	if !t.mayReserve(turn) {
		return nil
	}
	for _, x := range t.sites(r, r.Partition) {
		found := r.Gang && t.reservable(x, yieldsNone) != nil || !r.Gang && t.nearest(x) != nil
		if found && x.reach == x.widest {
			return &x
		}
	}
	return nil
}

// holdHeadroom lets the first request that a max keeps waiting hold its headroom there, before the overtaker takes from it.
func (t *twin) holdHeadroom(earlier []twinTurn, overtaker *twinRequest) bool {
	p := overtaker.Partition
	for _, q := range overtaker.app.queue.lineage() {
		if !t.capped(p, q) || slices.ContainsFunc(t.requests, func(r *twinRequest) bool { return r.holdsAt == q && r.Partition == p }) {
			continue
		}
		for _, turn := range earlier {
			r := turn.twinRequest
			if turn.standing < pastFactor && !t.holdsRoom(r) && t.couldFitIn(p, r) && t.blocker(p, r, heldRoomOf(true, true)) == q && t.couldHold(r) {
				r.holdsAt = q
				return true
			}
		}
	}
	return false
}

// couldHold reports whether r would fit under every max once all but the masters had ended.
func (t *twin) couldHold(r *twinRequest) bool {
	return !slices.ContainsFunc(r.app.queue.lineage(), func(q *twinQueue) bool {
		who := queueIn(r.Partition, q)
		return !r.total().fits(t.headroom(r.Partition, q, heldRoomOf(true, true)).plus(t.used(who), 1).plus(t.mastersRunning(who), -1))
	})
}

func (t *twin) start(move twinMove) {
	x, r := move.site, move.site.request
	if own := t.reservationsOf(r); len(own) > 0 {
		t.unreserve(cmp.Or(find(own, func(res *twinReservation) bool { return res.node == move.nodes[0] }), mostExpendable(own)))
	}
	for i, n := range move.nodes {
		k := x.task
		if r.Gang {
			k = r.members[i]
		}
		app := realName(r.App)
		name := strings.TrimSuffix(fmt.Sprintf("%s/%s/%d.%d@%s", app.Name, r.ID, k.index, r.moved().Attempt+k.attempts, app.Source), "@")
		locality := [...]schemas.Locality{schemas.LocalityNode, schemas.LocalityRack, schemas.LocalityAny}[x.distance(n)]
		devices := t.devicesFor(r, n)
		t.predict(&schemas.Allocate{Devices: devices, Container: name, Node: n.Node, Locality: locality, WaitMS: int64(t.now - k.since)})
		t.accountStart(r, n.Partition)
		t.containers = append(t.containers, &twinContainer{
			priority: r.Priority, expected: r.expected,
			name: name, request: r, task: k, devices: devices, node: n, partition: n.Partition, started: t.now, backfills: move.backfills && !r.size.fits(t.roomFor(n, r.size)),
		})
		t.startInStreak(t.containers[len(t.containers)-1])
		remove(&r.waiting, k)
		t.accountWaits(r)
		k.attempts++
		r.app.started = true
		r.firstReserved = nil
		r.holdsAt, r.permits, r.app.visited[n.Partition] = nil, max(r.permits-1, 0), true
	}
}

func (t *twin) stop(c *twinContainer, reason schemas.Status) {
	c.stopping = true
	t.predict(&schemas.Stop{Container: c.name, Reason: reason})
}

// mostExpendable returns the newest reservation, and last one for which others were stopped.
func mostExpendable(reservations []*twinReservation) *twinReservation {
	newestFirst := reversed(reservations)
	return cmp.Or(find(newestFirst, func(res *twinReservation) bool { return !res.claimed }), newestFirst[0])
}

func (t *twin) reserve(r *twinRequest, n *twinNode, claimed bool) {
	r.holdsAt = nil
	r.firstReserved = cmp.Or(r.firstReserved, new(t.now))
	t.reservations = append(t.reservations, &twinReservation{r, n, claimed, t.now, *r.firstReserved})
	t.predict(&schemas.Reserve{App: r.App, Request: r.ID, Node: n.Node})
}

// unreserve ends a reservation, or all of a gang's, unless it has ended.
func (t *twin) unreserve(one *twinReservation) {
	for _, res := range reversed(t.together(one)) {
		remove(&t.reservations, res)
		t.predict(&schemas.Unreserve{App: res.request.App, Request: res.request.ID, Node: res.node.Node})
	}
}

// together returns the reservations that stand or fall with one.
func (t *twin) together(one *twinReservation) []*twinReservation {
	return filter(t.reservationsOf(one.request), func(res *twinReservation) bool { return res == one || one.request.Gang })
}
