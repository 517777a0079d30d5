package scheduler_test

import (
	"slices"
)

// yieldToMasters starts a container of an app whose master has to end before some reservation can be filled.
func (t *twin) yieldToMasters(p string) bool {
	behindMaster := func(res *twinReservation) bool {
		if res.request.Gang {
			return t.mastersOn(res.node) != amounts{} && !t.readyWithout(res.node, isNoMaster)
		}
		return t.mastersBlock(res.node, res.request.size)
	}
	awaited := map[*twinApp]bool{}
	for _, res := range filter(t.reservations, behindMaster) {
		for _, c := range t.containers {
			awaited[c.request.app] = awaited[c.request.app] || c.node == res.node && c.request.master() && res.request.Partition == p
		}
	}
	for _, a := range t.apps {
		if !awaited[a] || t.standing(p, a.queue, a.user, t.used(userIn(p, a.queue, a.user)), false) == pastFactor {
			continue
		}
		for _, r := range filter(t.orderInLeaf(p, a.queue), func(r *twinRequest) bool { return r.app == a && t.eligible(r) && !t.passesCap(r, t.used) }) {
			yielding := heldRoom{
				func(res *twinReservation) bool { return res.request != r && behindMaster(res) },
				func(*twinRequest) bool { return false },
			}
			if t.startDespite(r, yielding) {
				return true
			}
		}
	}
	return false
}

// yieldInStall starts a container that a master waits for, despite all room that is held for others, if only masters run.
func (t *twin) yieldInStall(p string, order []twinTurn) bool {
	if find(t.containers, func(c *twinContainer) bool { return c.partition == p && !c.request.master() }) != nil {
		return false
	}
	return slices.ContainsFunc(order, func(turn twinTurn) bool {
		r, q := turn.twinRequest, turn.app.queue
		master := find(t.containers, func(c *twinContainer) bool { return c.request.app == r.app && c.request.master() })
		others := heldRoom{func(res *twinReservation) bool { return res.request != r }, func(other *twinRequest) bool { return other != r }}
		return master != nil && !r.master() && t.standing(p, q, r.User, t.used(userIn(p, q, r.User)), false) < pastFactor && t.startDespite(r, others)
	})
}

// moveDespite returns where r could start if the held room that yields were free, or nil.
func (t *twin) moveDespite(r *twinRequest, yielding heldRoom, eager bool) *twinMove {
	ahead := t.ahead(r)
	firm := heldRoom{
		func(res *twinReservation) bool { return ahead.reservation(res) && !yielding.reservation(res) },
		func(other *twinRequest) bool { return ahead.hold(other) && !yielding.hold(other) },
	}
	for _, x := range t.sites(r, r.Partition) {
		if nodes := t.slotsFor(x, yielding.reservation, eager); nodes != nil && t.blocker(r.Partition, r, firm) == nil {
			return &twinMove{site: x, nodes: nodes}
		}
	}
	return nil
}

// startDespite starts r if only held room that yields is in its way, and frees as little of that as it takes, newest first.
func (t *twin) startDespite(r *twinRequest, yielding heldRoom) bool {
	move := t.moveDespite(r, yielding, false)
	if move == nil {
		return false
	}
	members := map[*twinNode]int{}
	for _, n := range move.nodes {
		members[n]++
		for _, res := range reversed(t.reservationsOn(n)) {
			room := t.roomDespite(n, r.size, func(own *twinReservation) bool { return r.Gang && own.request == r })
			if yielding.reservation(res) && r.size.times(room) < members[n] {
				t.unreserve(res)
			}
		}
	}
	for _, q := range r.app.queue.lineage() {
		t.yieldHeadroom(queueIn(r.Partition, q), yielding, func() bool { return !r.total().fits(t.headroom(r.Partition, q, t.ahead(r))) })
	}
	t.start(*move)
	return true
}

func (t *twin) yieldHeadroom(who party, yielding heldRoom, blocked func() bool) {
	for _, other := range reversed(filter(t.requests, who.asks)) {
		if other.holdsAt != nil && yielding.hold(other) && blocked() {
			other.holdsAt = nil
		}
		for _, res := range reversed(t.reservationsOf(other)) {
			if yielding.reservation(res) && blocked() {
				t.unreserve(res)
			}
		}
	}
}

// lend starts the first container of the default partition that the lender has room for.
func (t *twin) lend(lender string) bool {
	for _, turn := range t.order("", lender) {
		r := turn.twinRequest
		for _, x := range t.sites(r, lender) {
			if nodes := t.freeSlots(x); nodes != nil && !r.master() && !t.passesUserMax(lender, r, t.used) && t.blocker(lender, r, heldRoomOf(true, true)) == nil {
				t.start(twinMove{site: x, nodes: nodes})
				return true
			}
		}
	}
	return false
}
