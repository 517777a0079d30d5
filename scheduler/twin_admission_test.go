package scheduler_test

import (
	"cmp"
	"math/big"
	"slices"

	"example.com/allot/scheduler/internal/usage"
	"example.com/allot/schemas"
)

// appLimit is one max_running_apps, and the apps that it is about.
type appLimit struct {
	most   *int
	covers func(*twinApp) bool
}

func (t *twin) appLimits(a *twinApp) []appLimit {
	limits := []appLimit{{
		cmp.Or(t.config.Users[a.user].MaxRunningApps, t.config.Users["*"].MaxRunningApps),
		func(other *twinApp) bool { return other.user == a.user },
	}}
	for _, q := range a.queue.lineage() {
		limits = append(limits, appLimit{q.settings.MaxRunningApps, queueIn("", q).includes})
	}
	return filter(limits, func(l appLimit) bool { return l.most != nil })
}

func (t *twin) atAppLimit(a *twinApp) bool {
	return slices.ContainsFunc(t.appLimits(a), func(l appLimit) bool {
		return len(filter(t.apps, func(other *twinApp) bool { return other.admitted && l.covers(other) })) >= *l.most
	})
}

// admit takes back the places of apps without work, and gives the free ones to the oldest with work.
func (t *twin) admit() {
	for _, a := range t.apps {
		a.admitted = len(t.appLimits(a)) == 0 || a.admitted && t.hasWork(a)
	}
	for _, r := range t.requests {
		r.permits *= count(r.app.admitted)
	}
	for _, a := range t.apps {
		a.admitted = a.admitted || !t.atAppLimit(a) && t.hasWork(a)
	}
}

func (t *twin) runs(a *twinApp) bool {
	return slices.ContainsFunc(t.containers, func(c *twinContainer) bool { return c.request.app == a })
}

func (t *twin) waitingOf(a *twinApp) []*twinRequest {
	return filter(t.requests, func(r *twinRequest) bool { return r.app == a && len(r.waiting) > 0 })
}

// leaders returns the waiting requests of which one must start first: under a master limit, its masters.
func (t *twin) leaders(a *twinApp) []*twinRequest {
	if masters := t.mastersDue(a); len(masters) > 0 && a.queue.limitsMasters() {
		return filter(masters, func(r *twinRequest) bool { return len(r.waiting) > 0 })
	}
	return t.waitingOf(a)
}

func (t *twin) hasWork(a *twinApp) bool {
	return t.runs(a) || !a.queue.paused() && !a.lacksLease() && slices.ContainsFunc(t.leaders(a), t.couldStart)
}

// partitionsFor returns the request's partition, and those that would lend to it.
func (t *twin) partitionsFor(r *twinRequest) []string {
	return filter(t.partitions(), func(p string) bool { return p == r.Partition || t.lends(p) && r.Partition == "" && !r.master() })
}

// couldStart reports whether r would start on an empty cluster, were it only for the nodes, the maxes and the factor.
func (t *twin) couldStart(r *twinRequest) bool {
	q := r.app.queue
	return r.total().fits(q.userMax()) && slices.ContainsFunc(t.partitionsFor(r), func(p string) bool {
		barred := p == r.Partition && r.unit() > 1 && t.standing(p, q, r.User, r.total(), false) == pastFactor
		return !barred && t.couldFitIn(p, r) && r.total().fits(t.ceiling(p, q))
	})
}

func (r *twinRequest) lacksPermit() bool {
	return r.master() && r.permits == 0 && r.app.queue.limitsMasters()
}

// due counts the waiting containers that need no permit, or have one.
func (r *twinRequest) due() int {
	if r.master() && r.app.queue.limitsMasters() {
		return r.permits
	}
	return len(r.waiting)
}

func (t *twin) awaitsMaster(a *twinApp) bool {
	if !a.queue.limitsMasters() {
		return false
	}
	masters := t.mastersDue(a)
	return len(masters) > 0 && !t.runs(a) && !slices.ContainsFunc(masters, func(r *twinRequest) bool { return r.permits > 0 })
}

func (t *twin) mayStart(a *twinApp) bool { return a.admitted && !a.lacksLease() && !t.awaitsMaster(a) }

func (t *twin) eligible(r *twinRequest) bool {
	return !r.app.queue.paused() && !r.lacksPermit() && t.mayStart(r.app)
}

func (q *twinQueue) masterShare() schemas.Decimal {
	return *cmp.Or(q.settings.MaxMasterShare, new(schemas.One/2))
}

func (q *twinQueue) limitsMasters() bool { return q.masterShare() < schemas.One }

// permitMasters lets through the masters that fit their limits, one of each leaf in turn, and reports whether there were any.
func (t *twin) permitMasters(p string) (some bool) {
	applicants := func(q *twinQueue) []*twinRequest {
		return filter(t.requests, func(r *twinRequest) bool {
			return ownAppsIn(p, q).asks(r) && r.master() && r.app.admitted && !r.app.lacksLease() && q.limitsMasters() && r.permits < len(r.waiting)
		})
	}
	held := func(who party) int64 { return t.scale(p).measure(t.mastersCharged(who)) }
	leaves := filter(t.queues, func(q *twinQueue) bool { return len(applicants(q)) > 0 })
	slices.SortFunc(leaves, func(a, b *twinQueue) int {
		return cmp.Or(cmp.Compare(held(ownAppsIn(p, a)), held(ownAppsIn(p, b))), applicants(a)[0].arrived.serial-applicants(b)[0].arrived.serial)
	})
	for len(leaves) > 0 {
		leaves = filter(leaves, func(q *twinQueue) bool {
			fitting := filter(applicants(q), func(r *twinRequest) bool { return !q.paused() && t.couldStart(r) && t.fitsMasterLimits(r) })
			if len(fitting) == 0 {
				return false
			}
			next := slices.MinFunc(fitting, func(a, b *twinRequest) int {
				perWeight := func(r *twinRequest) *big.Rat {
					return new(big.Rat).Quo(fraction(held(userIn(p, q, r.User)), 1), q.userWeight(r.User))
				}
				turn := func(r *twinRequest) usage.Turn { return t.tenant(twinTenant{p, q, r.User}).Turn() }
				return cmp.Or(perWeight(a).Cmp(perWeight(b)), turn(a).Compare(turn(b))) * count(q.betweenUsers())
			})
			next.permits += next.unit()
			some = true
			return true
		})
	}
	return some
}

func (t *twin) mastersRunning(who party) amounts {
	return t.running(func(c *twinContainer) bool { return c.request.master() && who.pays(c) })
}

func (t *twin) mastersCharged(who party) amounts {
	return t.mastersRunning(who).plus(t.asked(who, func(r *twinRequest) int { return r.permits }), 1)
}

func (t *twin) fitsMasterLimits(r *twinRequest) bool {
	p, q := r.Partition, r.app.queue
	s, ceiling, share := t.scale(p), t.ceiling(p, q), exactly(q.masterShare())
	if t.crowded(r) || !t.mastersFitUserMax(r) {
		return false
	}
	base := cmp.Or(s.measure(t.min(p, q)), s.measureUnder(ceiling, ceiling))
	reach := base
	if p == "" && s.measure(t.min(p, q)) > 0 {
		reach = max(base, s.measureUnder(t.reach(q), ceiling)/s.step*s.step)
	}
	own := product(base, share)
	if factor := q.settings.UserLimitFactor; factor != nil {
		asking := filter(t.usersOf(q), func(user string) bool { return t.asking(q, user) })
		part := slices.MaxFunc([]*big.Rat{q.userPart(), fraction(1, int64(len(asking)))}, (*big.Rat).Cmp)
		part = slices.MinFunc([]*big.Rat{fraction(1, 1), product(1, part, q.userWeight(r.User))}, (*big.Rat).Cmp)
		own = product(base, share, exactly(*factor), part)
	}
	fits := func(who party, limit *big.Rat) bool {
		return s.measure(t.mastersCharged(who).plus(r.total(), 1)) <= roundUp(nearestTo(limit), s.step)
	}
	return t.mastersCharged(ownAppsIn(p, q)) == amounts{} || fits(ownAppsIn(p, q), product(reach, share)) && fits(userIn(p, q, r.User), own)
}

// crowded reports whether the masters below some queue leave no place for r, before a min gives it one.
func (t *twin) crowded(r *twinRequest) bool {
	p, leaf := r.Partition, r.app.queue
	s, own := t.scale(p), t.mastersCharged(ownAppsIn(p, leaf))
	part := exactly(max(leaf.masterShare(), schemas.One/2))
	for q := leaf; q.parent != nil; q = q.parent {
		held := t.mastersCharged(queueIn(p, q))
		entitled := roundUp(nearestTo(product(s.measure(t.min(p, q)), exactly(leaf.masterShare()))), s.step)
		if t.min(p, q) != (amounts{}) && (held == amounts{} || s.measure(held.plus(r.total(), 1)) <= entitled) {
			return false
		}
		all := t.mastersCharged(queueIn(p, q.parent))
		ofOneLeaf := slices.ContainsFunc(t.queues, func(other *twinQueue) bool {
			return slices.Contains(other.lineage(), q.parent) && t.mastersCharged(ownAppsIn(p, other)) == all
		})
		for i, size := range r.total() {
			room := min(t.total(p)[i], t.ceiling(p, q.parent)[i])
			within := func(amount, of int64) bool { return fraction(amount, 1).Cmp(product(of, part)) <= 0 }
			asFirst := own == amounts{} && (ofOneLeaf || within(all[i]+1, room)) && within(size, room-all[i])
			if size > 0 && all[i] > own[i] && !within(all[i]+size, room) && !asFirst {
				return true
			}
		}
	}
	return false
}

// reach is the most that q could hold in the default partition, if the others kept what they have.
func (t *twin) reach(q *twinQueue) amounts {
	room := t.total("")
	if q.parent != nil {
		room = t.reach(q.parent).plus(t.held(queueIn("", q.parent)), -1).plus(t.held(queueIn("", q)), 1)
	}
	for i, most := range t.ceiling("", q) {
		room[i] = max(min(room[i], most), 0)
	}
	return room
}

func (t *twin) lends(p string) bool {
	exclusive := t.config.Partitions[p].Exclusive
	return exclusive != nil && !*exclusive
}

// partitions returns, sorted, those that have a node or a request.
func (t *twin) partitions() (names []string) {
	for _, n := range t.nodes {
		names = append(names, n.Partition)
	}
	for _, r := range t.requests {
		if !slices.Contains(names, r.Partition) {
			names = append(names, r.Partition)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (t *twin) mostReservations(p string) int {
	return max(len(t.alive(p))*int(t.config.ReservedNodes)/int(schemas.Whole), 1)
}
