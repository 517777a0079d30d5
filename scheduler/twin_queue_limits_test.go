package scheduler_test

import "example.com/allot/schemas"

// userMax has, for each resource, the nearest user_max that names it.
func (q *twinQueue) userMax() (most amounts) {
	for i, name := range resourceNames() {
		most[i] = unbounded
		for _, above := range reversed(q.lineage()) {
			if amount, named := above.settings.UserMax[name]; named {
				most[i] = amount * unitOf(i)
			}
		}
	}
	return most
}

// passesUserMax reports whether r would take its user past that, beside what they have in a partition.
func (t *twin) passesUserMax(p string, r *twinRequest, has func(party) amounts) bool {
	q := r.app.queue
	return !r.total().fits(q.userMax().plus(has(userIn(p, q, r.User)), -1))
}

// behindAtUserMax reports whether r would take some of the user_max for which its user's first request waits.
func (t *twin) behindAtUserMax(r *twinRequest) bool {
	p, q := r.Partition, r.app.queue
	if q.userMax() == (amounts{unbounded, unbounded, unbounded, unbounded, unbounded}) {
		return false
	}
	first := find(t.orderInLeaf(p, q), func(other *twinRequest) bool { return other.User == r.User })
	if first == nil || !t.eligible(first) || t.holdsRoom(first) || !t.passesUserMax(p, first, t.held) {
		return false
	}
	stays := func(who party) amounts {
		masters := t.mastersCharged(who)
		if masters == (amounts{}) {
			return masters
		}
		return masters.plus(t.held(who), 1).plus(t.used(who), -1)
	}
	couldStart := !t.passesCap(first, stays) && first.total().fits(t.ceiling(p, q)) && t.couldFit(t.unhindered(first, p))
	return couldStart && t.passesUserMax(p, r, func(who party) amounts { return t.held(who).plus(first.total(), 1) })
}

// mastersFitUserMax lets a user's masters have the max_master_share of it, or else one of any size.
func (t *twin) mastersFitUserMax(r *twinRequest) bool {
	q := r.app.queue
	most, held := q.userMax(), t.mastersCharged(userIn(r.Partition, q, r.User))
	for i := range most {
		if most[i] != unbounded {
			most[i] = floorOf(product(most[i], exactly(q.masterShare())))
		}
	}
	return held == amounts{} || r.total().fits(most.plus(held, -1))
}

// withDefaultMaxRun returns a request as its queue takes it.
func (q *twinQueue) withDefaultMaxRun(e *schemas.Request) *schemas.Request {
	limit := schemas.Never
	for _, set := range []*schemas.Duration{
		inherited(q, func(s *schemas.Queue) *schemas.Duration { return s.MaxRun }),
		inherited(q, func(s *schemas.Queue) *schemas.Duration { return s.DefaultMaxRun }),
	} {
		if set != nil {
			limit = min(limit, *set)
		}
	}
	if e.MaxRunSeconds > 0 || limit == schemas.Never {
		return e
	}
	limited := *e
	limited.MaxRunSeconds = int64(limit / schemas.Second)
	return &limited
}

// limit sets one of a queue's limits on time or on a user, perhaps to something invalid.
func (d dice) limit(q *schemas.Queue) {
	switch d.IntN(4) {
	case 0:
		q.MaxRun = new(oneOf(d, d.seconds(5, 60, 2000), schemas.Never))
	case 1:
		q.DefaultMaxRun = new(oneOf(d, d.seconds(3, 20, 1000), schemas.Never))
	default:
		q.UserMax = oneOf(d, schemas.Resources{"vcores": 2 + d.Int64N(10)}, schemas.Resources{"memory_mb": 1024 * (2 + d.Int64N(10)), "gpu": d.Int64N(3)})
	}
}
