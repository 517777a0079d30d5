package scheduler_test

import (
	"cmp"
	"slices"

	"example.com/allot/schemas"
)

// twinPlan makes room for one container or one gang. The scheduler's search for victims is a heuristic,
// so the twin takes its plan if that is legal, and insists on one wherever a plain search finds one.
type twinPlan struct {
	request *twinRequest
	twinRight
	slots   []*twinNode
	victims []*twinContainer
}

// preemptFirst plans for the starved queues before anything starts.
func (t *twin) preemptFirst(p string) bool { return t.makeRoom(p, t.order(p, p), true) }

func (t *twin) preempt(p string, order []twinTurn) bool { return t.makeRoom(p, order, false) }

func (t *twin) makeRoom(p string, order []twinTurn, early bool) bool {
	t.watchHunger(p)
	postponed := map[*twinQueue]bool{}
	for _, turn := range order {
		r := turn.twinRequest
		rights := filter(t.rights(r), func(by twinRight) bool { return !early || by.entitled != nil })
		if len(rights) == 0 || !t.mayClaim(turn) || postponed[r.app.queue] {
			continue
		}
		if early && t.move(turn) != nil {
			postponed[r.app.queue] = true
			continue
		}
		for _, by := range rights {
			x := twinPlan{request: r, twinRight: by}
			if t.takePlan(x) {
				// The request goes on claiming while it stands as it did.
				for t.standsAsBefore(turn) && t.mayClaim(turn) && slices.Contains(t.rights(r), by) && t.takePlan(x) {
					continue
				}
				return true
			}
			if slices.ContainsFunc(t.afterStops(t.sites(r, p)), func(site twinSite) bool { return t.hasPlainPlan(x, site) }) {
				t.predicted = append(t.predicted, "make room for "+r.App+"/"+r.ID)
				return false
			}
		}
	}
	return false
}

func (t *twin) standsAsBefore(turn twinTurn) bool {
	p, q := turn.Partition, turn.app.queue
	passesUserMax := t.passesUserMax(p, turn.twinRequest, t.held) || t.behindAtUserMax(turn.twinRequest)
	if passesUserMax && len(t.unclaimed(turn.twinRequest)) > 0 {
		return true
	}
	return !passesUserMax && t.standing(p, q, turn.User, t.held(userIn(p, q, turn.User)), false) == turn.standing
}

func (t *twin) isLent(n *twinNode) bool {
	return slices.ContainsFunc(t.containers, func(c *twinContainer) bool { return c.node == n && c.borrows() })
}

func (t *twin) unclaimed(r *twinRequest) []*twinReservation {
	return filter(t.reservationsOf(r), func(res *twinReservation) bool { return !res.claimed })
}

func (t *twin) mayClaim(turn twinTurn) bool {
	r := turn.twinRequest
	return len(t.unclaimed(r)) > 0 || r.holdsAt != nil || turn.standing < pastFactor && len(t.reservationsOf(r)) < r.due()
}

// takePlan carries out what the scheduler did next, if that is a legal plan for the request.
func (t *twin) takePlan(x twinPlan) bool {
	for _, decision := range t.upcoming() {
		switch d := decision.(type) {
		case *schemas.Unreserve:
		case *schemas.Stop:
			x.victims = append(x.victims, t.container(d.Container))
		case *schemas.Reserve:
			if t.request(d.App, d.Request) != x.request {
				return false
			}
			x.slots = append(x.slots, t.node(d.Node))
			if len(x.slots) == x.request.unit() {
				return t.isLegal(x) && t.carryOut(x)
			}
		default:
			return false
		}
	}
	return false
}

// displaced picks out the reservations that give way to the plan.
func (t *twin) displaced(x twinPlan) func(*twinReservation) bool {
	withinOtherMin := func(r *twinRequest) bool {
		p, g := r.Partition, t.guarantor(r.Partition, r.app.queue)
		if g == nil || g.contains(x.request.app.queue) {
			return false
		}
		least := t.min(p, g)
		guaranteed := namedIn(r.size) & namedIn(least)
		return guaranteed != 0 && guaranteed&beyond(t.used(queueIn(p, g)).plus(r.total(), 1), least) == 0
	}
	return func(res *twinReservation) bool {
		return !res.claimed && (res.request == x.request || x.wanted != 0 || x.entitled != nil && !withinOtherMin(res.request))
	}
}

// roomAfter is what the plan would have on n.
func (t *twin) roomAfter(x twinPlan, n *twinNode) amounts {
	gone := func(c *twinContainer) bool { return c.stopping || slices.Contains(x.victims, c) }
	return t.roomIf(n, x.request.size, gone, func(res *twinReservation) bool { return !t.displaced(x)(res) })
}

// lackingOn returns what the plan would have to take from victims, for some slots on n.
func (t *twin) lackingOn(x twinPlan, n *twinNode, slots int) twinResources {
	x.victims = nil
	return beyond(amounts{}.plus(x.request.size, slots), t.roomAfter(x, n))
}

// lackingUnder returns what the request lacks under each max, once the plan's victims have ended.
// Only a starved queue, or a request that holds room, passes holds.
func (t *twin) lackingUnder(x twinPlan) (lacking []twinResources) {
	r, p := x.request, x.request.Partition
	firm := heldRoom{
		func(res *twinReservation) bool { return !t.displaced(x)(res) },
		func(*twinRequest) bool { return x.entitled == nil && len(t.unclaimed(r)) == 0 && r.holdsAt == nil },
	}
	for _, q := range r.app.queue.lineage() {
		if short := beyond(r.total(), t.headroomAfter(x, p, q, firm)); short != 0 {
			lacking = append(lacking, short)
		}
	}
	return lacking
}

func (t *twin) hasHeadroom(x twinPlan) bool { return len(t.lackingUnder(x)) == 0 }

// lacks returns what the plan takes from victims for each slot, and under each max.
func (t *twin) lacks(x twinPlan) []twinResources {
	x.victims = nil
	lacking, slotsOn := t.lackingUnder(x), map[*twinNode]int{}
	for _, n := range x.slots {
		slotsOn[n]++
		lacking = append(lacking, t.lackingOn(x, n, slotsOn[n]))
	}
	return lacking
}

func (t *twin) headroomAfter(x twinPlan, p string, q *twinQueue, counts heldRoom) amounts {
	return t.headroom(p, q, counts).plus(t.used(queueIn(p, q)), 1).plus(t.staying(queueIn(p, q), x.victims), -1)
}

func (t *twin) suffices(x twinPlan) bool {
	return t.hasHeadroom(x) && !slices.ContainsFunc(x.slots, func(n *twinNode) bool {
		return x.request.size.times(t.roomAfter(x, n)) < len(filter(x.slots, func(other *twinNode) bool { return other == n }))
	})
}

// unitOf returns the containers that stop with c.
func (t *twin) unitOf(c *twinContainer) []*twinContainer {
	return filter(t.containersOf(c.request), func(other *twinContainer) bool { return other == c || c.request.Gang && !other.stopping })
}

func (t *twin) with(x twinPlan, c *twinContainer) twinPlan {
	x.victims = slices.Concat(x.victims, t.unitOf(c))
	return x
}

func (t *twin) without(x twinPlan, c *twinContainer) twinPlan {
	x.victims = filter(x.victims, func(other *twinContainer) bool { return !slices.Contains(t.unitOf(c), other) })
	return x
}

// isLegal holds for a plan that is enough, takes gangs whole and no needless victim, and could take its victims one after another.
func (t *twin) isLegal(x twinPlan) bool {
	if slices.Contains(x.victims, nil) || !t.suffices(x) || len(x.victims) == 0 && x.entitled == nil && !slices.ContainsFunc(x.slots, t.isLent) {
		return false
	}
	for _, c := range x.victims {
		if rest := t.without(x, c); t.suffices(rest) || len(rest.victims)+len(t.unitOf(c)) != len(x.victims) {
			return false
		}
	}
	lacks := t.lacks(x)
	if slices.ContainsFunc(lacks, func(lacking twinResources) bool { return lacking&x.over != 0 }) {
		return false
	}
	for left := x; len(left.victims) > 0; {
		last := find(left.victims, func(c *twinContainer) bool {
			return slices.ContainsFunc(lacks, func(lacking twinResources) bool { return t.mayStop(t.without(left, c), c, lacking) })
		})
		if last == nil {
			return false
		}
		left = t.without(left, last)
	}
	return slices.ContainsFunc(t.afterStops(t.sites(x.request, x.request.Partition)), func(site twinSite) bool {
		site.domain = x.request.domainOf(x.slots[0])
		return !slices.ContainsFunc(x.slots, func(n *twinNode) bool { return !t.open(n) || !site.takes(n) }) && !t.hasCheaperPlan(x, site)
	})
}

// hasCheaperPlan looks for one with no victim or a single one, for a container that no max has a say in.
func (t *twin) hasCheaperPlan(x twinPlan, site twinSite) bool {
	r := x.request
	if len(x.victims) == 0 || r.Gang || slices.ContainsFunc(r.app.queue.lineage(), func(q *twinQueue) bool { return t.capped(r.Partition, q) }) {
		return false
	}
	return slices.ContainsFunc(filter(t.nodes, t.open), func(n *twinNode) bool {
		other := twinPlan{request: r, twinRight: x.twinRight, slots: []*twinNode{n}}
		lacking := t.lackingOn(other, n, 1)
		return site.takes(n) && !t.takesOnlyReserved(other, n) && lacking&x.over == 0 && (t.suffices(other) || slices.ContainsFunc(t.containers, func(c *twinContainer) bool {
			return c.node == n && !c.request.Gang && t.cheaper(c, x.victims) && t.suffices(t.with(other, c)) && t.mayStop(other, c, lacking)
		}))
	})
}

// takesOnlyReserved reports whether a plan for memory or vcores may not use a node, since it would stop nobody and take reserved room beyond its min.
func (t *twin) takesOnlyReserved(x twinPlan, n *twinNode) bool {
	const memoryAndVCores = 3
	room := t.roomAfter(x, n)
	unreserved := t.roomIf(n, x.request.size, isStopping, everyReservation)
	return x.wanted&^memoryAndVCores == 0 && x.request.size.fits(room) && beyond(x.request.total(), unreserved)&x.over != 0
}

func (t *twin) cheaper(c *twinContainer, victims []*twinContainer) bool {
	cost := func(victims ...*twinContainer) []int {
		masters, borrowed := filter(victims, func(c *twinContainer) bool { return c.request.master() }), filter(victims, (*twinContainer).borrows)
		return []int{len(masters), len(victims) - len(borrowed), len(victims)}
	}
	return cmp.Or(slices.Compare(cost(c), cost(victims...)), t.byExpendability(c, victims[0])) < 0
}

func (t *twin) byExpendability(a, b *twinContainer) int {
	return cmp.Or(count(a.request.master())-count(b.request.master()), count(b.borrows())-count(a.borrows()),
		a.priority-b.priority, cmp.Compare(b.started, a.started), t.newestFirst(a, b))
}

// hasPlainPlan reports whether the request needs no victim for headroom, and gets its room from borrowers
// or, if it is no gang, from one victim or the cheapest of one node.
func (t *twin) hasPlainPlan(x twinPlan, site twinSite) bool {
	nodes := filter(t.nodes, func(n *twinNode) bool { return t.open(n) && site.takes(n) && !t.takesOnlyReserved(x, n) })
	fits := func(x twinPlan, nodes ...*twinNode) bool {
		return site.fitsIn(nodes, func(n *twinNode) amounts { return t.roomAfter(x, n) })
	}
	if !t.hasHeadroom(x) {
		return false
	}
	if fits(x, nodes...) {
		return x.entitled != nil || !slices.ContainsFunc(nodes, func(n *twinNode) bool { return !t.isLent(n) && x.request.size.fits(t.roomAfter(x, n)) })
	}
	if x.request.Gang {
		x.victims = filter(t.containers, func(c *twinContainer) bool { return c.borrows() && t.isExposed(x, c) })
		return x.over&namedIn(x.request.size) == 0 && fits(x, nodes...)
	}
	return slices.ContainsFunc(nodes, func(n *twinNode) bool {
		cheapest, lacking := x, t.lackingOn(x, n, 1)
		candidates := filter(t.containers, func(c *twinContainer) bool { return c.node == n && t.mayStop(x, c, lacking) })
		slices.SortFunc(candidates, t.byExpendability)
		return lacking&x.over == 0 && slices.ContainsFunc(candidates, func(c *twinContainer) bool {
			if t.mayStop(cheapest, c, lacking) {
				cheapest = t.with(cheapest, c)
			}
			return fits(cheapest, n) || fits(t.with(x, c), n)
		})
	})
}

func (t *twin) carryOut(x twinPlan) bool {
	r, p := x.request, x.request.Partition
	if own := t.unclaimed(r); len(own) > 0 {
		t.unreserve(cmp.Or(find(own, func(res *twinReservation) bool { return res.node == x.slots[0] }), mostExpendable(own)))
	}
	for _, c := range x.victims {
		t.stop(c, schemas.StopPreempted)
	}
	for _, n := range x.slots {
		t.reserve(r, n, true)
		for _, res := range reversed(t.reservationsOn(n)) {
			if t.displaced(x)(res) && !t.readyWithout(n, isStopping) {
				t.unreserve(res)
			}
		}
	}
	for _, q := range r.app.queue.lineage() {
		t.yieldHeadroom(queueIn(p, q), heldRoom{t.displaced(x), func(*twinRequest) bool { return false }}, func() bool {
			return !r.total().fits(t.headroomAfter(x, p, q, heldRoomOf(true, false)).plus(r.total(), 1))
		})
	}
	return true
}
