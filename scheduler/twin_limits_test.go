package scheduler_test

import (
	"cmp"
	"math/big"
	"slices"

	"example.com/allot/schemas"
)

const unbounded = 1 << 60

func fraction(part, of int64) *big.Rat { return big.NewRat(part, of) }

func exactly(d schemas.Decimal) *big.Rat { return fraction(int64(d), int64(schemas.One)) }

func product(whole int64, factors ...*big.Rat) *big.Rat {
	result := fraction(whole, 1)
	for _, factor := range factors {
		result.Mul(result, factor)
	}
	return result
}

func floorOf(x *big.Rat) int64 { return new(big.Int).Div(x.Num(), x.Denom()).Int64() }

func ceilOf(x *big.Rat) int64 { return floorOf(x) + int64(count(!x.IsInt())) }

func nearestTo(x *big.Rat) int64 { return floorOf(new(big.Rat).Add(x, fraction(1, 2))) }

func roundUp(amount, step int64) int64 { return (amount + step - 1) / step * step }

func boundsOf(p string, q *twinQueue) schemas.QueuePartition {
	if p == "" {
		return schemas.QueuePartition{Min: q.settings.Min, Max: q.settings.Max}
	}
	return q.settings.Partitions[p]
}

// resolve returns what a min or a max says of one resource, if it names it.
func resolve(setting *schemas.Share, i int) (amount schemas.Amount, named bool) {
	if setting == nil {
		return amount, false
	}
	if setting.Percent != nil {
		return schemas.Amount{Percent: setting.Percent}, true
	}
	amount, named = setting.ByResource[resourceNames()[i]]
	return amount, named
}

// bound is a number of its own, or else a part of the partition.
type bound struct {
	fixed int64
	part  *big.Rat
}

func (b bound) child(amount schemas.Amount, parts int64) bound {
	if amount.Percent == nil {
		return bound{amount.Value * parts, new(big.Rat)}
	}
	percent := fraction(int64(*amount.Percent), int64(schemas.Whole))
	return bound{floorOf(product(b.fixed, percent)), product(1, b.part, percent)}
}

func (b bound) of(total int64) int64 { return b.fixed + floorOf(product(total, b.part)) }

// ownMax returns the queue's own max. One that is the whole partition bounds nothing.
func (t *twin) ownMax(p string, q *twinQueue) (most amounts) {
	for i := range most {
		most[i] = unbounded
		if _, named := resolve(boundsOf(p, q).Max, i); !named || !slices.Contains(t.known, i) {
			continue
		}
		b := bound{part: fraction(1, 1)}
		for _, above := range reversed(q.lineage()) {
			if amount, named := resolve(boundsOf(p, above).Max, i); named {
				b = b.child(amount, unitOf(i)/t.grain(i))
			}
		}
		if b.part.Cmp(fraction(1, 1)) != 0 {
			most[i] = b.of(t.total(p)[i]/t.grain(i)) * t.grain(i)
		}
	}
	return most
}

func (t *twin) capped(p string, q *twinQueue) bool {
	most := t.ownMax(p, q)
	return slices.Min(most[:]) < unbounded
}

// ceiling is the least max at or above q.
func (t *twin) ceiling(p string, q *twinQueue) amounts {
	most := t.ownMax(p, q)
	if q.parent != nil {
		for i, above := range t.ceiling(p, q.parent) {
			most[i] = min(most[i], above)
		}
	}
	return most
}

func (t *twin) min(p string, q *twinQueue) (least amounts) {
	if q.parent != nil && boundsOf(p, q).Min == nil {
		return least
	}
	total, ceiling := t.total(p), t.ceiling(p, q)
	for _, i := range t.known {
		b := bound{part: fraction(1, 1)}
		for _, above := range reversed(q.lineage())[1:] {
			amount, _ := resolve(boundsOf(p, above).Min, i)
			b = b.child(amount, unitOf(i)/t.grain(i))
		}
		least[i] = min(b.of(total[i]/t.grain(i))*t.grain(i), ceiling[i])
	}
	return least
}

// headroom is what q's own max leaves, beside what runs and the held room that counts.
func (t *twin) headroom(p string, q *twinQueue, counts heldRoom) amounts {
	who := queueIn(p, q)
	return t.ownMax(p, q).plus(t.used(who), -1).
		plus(t.reserved(func(res *twinReservation) bool { return who.asks(res.request) && counts.reservation(res) }), -1).
		plus(t.asked(who, func(r *twinRequest) int { return r.unit() * count(r.holdsAt != nil && counts.hold(r)) }), -1)
}

// heldRoom picks out some reservations, and some requests that hold headroom.
type heldRoom struct {
	reservation func(*twinReservation) bool
	hold        func(*twinRequest) bool
}

func heldRoomOf(reservations, holds bool) heldRoom {
	return heldRoom{func(*twinReservation) bool { return reservations }, func(*twinRequest) bool { return holds }}
}

// ahead returns the held room that r must leave headroom for. A reservation outranks a hold.
func (t *twin) ahead(r *twinRequest) heldRoom {
	return heldRoomOf(len(t.reservationsOf(r)) == 0, !t.holdsRoom(r))
}

// blocker returns the lowest queue under whose max a container of r, or its gang, does not fit, or nil.
func (t *twin) blocker(p string, r *twinRequest, counts heldRoom) *twinQueue {
	return find(r.app.queue.lineage(), func(q *twinQueue) bool {
		return boundsOf(p, q).Max != nil && !r.total().fits(t.headroom(p, q, counts))
	})
}

// scale measures amounts as user and master limits compare them.
type scale struct {
	total amounts
	// counted has the resources that count; unit is the one in which the result is given.
	counted []int
	unit    int
	step    int64
}

func (t *twin) scale(p string) scale {
	s, steps := scale{total: t.total(p), counted: []int{memoryAt}}, amountsOf(t.config.MinimumAllocation)
	steps[gpuAt] = max(steps[gpuAt], t.grain(gpuAt))
	if t.config.ResourceCalculator == schemas.CalculatorDominant {
		s.counted = t.known
	}
	s.unit = slices.MaxFunc(s.counted, func(i, j int) int {
		return cmp.Compare(s.total[i]*max(steps[j], 1), s.total[j]*max(steps[i], 1))
	})
	s.step = max(steps[s.unit], 1)
	return s
}

// largest keeps only the resource by which a is measured.
func (s scale) largest(a amounts) (only amounts) {
	if len(s.counted) == 1 {
		return amounts{memoryAt: a[memoryAt]}
	}
	if present := filter(s.counted, func(i int) bool { return s.total[i] > 0 }); len(present) > 0 {
		i := slices.MaxFunc(present, func(i, j int) int { return cmp.Compare(a[i]*s.total[j], a[j]*s.total[i]) })
		only[i] = a[i]
	}
	return only
}

// inUnits adds up all resources of a.
func (s scale) inUnits(a amounts) (sum int64) {
	for i, amount := range a {
		if i == s.unit {
			sum += amount
		} else if amount > 0 {
			sum += ceilOf(fraction(amount*s.total[s.unit], s.total[i]))
		}
	}
	return sum
}

func (s scale) measure(a amounts) int64 { return s.inUnits(s.largest(a)) }

// measureUnder measures room by the resources that a max names, or else by all.
func (s scale) measureUnder(room, ceiling amounts) int64 {
	var named amounts
	for i := range room {
		room[i] = min(room[i], s.total[i])
		if ceiling[i] < unbounded {
			named[i] = room[i]
		}
	}
	return cmp.Or(s.measure(named), s.measure(room))
}

func (q *twinQueue) limitsUsers() bool {
	return q.settings.UserLimitPercent != nil || q.settings.UserLimitFactor != nil
}

func (q *twinQueue) userWeight(user string) *big.Rat {
	return exactly(cmp.Or(q.settings.UserWeights[user], schemas.One))
}

func (q *twinQueue) userPart() *big.Rat {
	return product(1, exactly(*cmp.Or(q.settings.UserLimitPercent, new(100*schemas.One))), fraction(1, 100))
}

func (t *twin) usersOf(q *twinQueue) (users []string) {
	for _, a := range t.apps {
		if a.queue == q && !slices.Contains(users, a.user) {
			users = append(users, a.user)
		}
	}
	return users
}

func (t *twin) asking(q *twinQueue, user string) bool {
	return slices.ContainsFunc(t.requests, func(r *twinRequest) bool { return r.app.queue == q && r.app.user == user && len(r.waiting) > 0 })
}

func (t *twin) active(q *twinQueue, user string) bool {
	return t.asking(q, user) && slices.ContainsFunc(t.apps, func(a *twinApp) bool { return a.queue == q && a.user == user && t.mayStart(a) })
}

// How a user stands against the limit.
const (
	withinLimit = iota
	pastPercent
	pastFactor
)

// standing judges a user who holds so much.
func (t *twin) standing(p string, q *twinQueue, user string, holds amounts, borrowing bool) int {
	if !q.limitsUsers() {
		return withinLimit
	}
	s, activeWeight := t.scale(p), new(big.Rat)
	var all, active amounts
	for _, other := range t.usersOf(q) {
		held := t.held(userIn(p, q, other))
		all = all.plus(s.largest(held), 1)
		if t.active(q, other) {
			active = active.plus(held, 1)
			activeWeight.Add(activeWeight, q.userWeight(other))
		}
	}
	least, ceiling := s.measure(t.min(p, q)), t.ceiling(p, q)
	guaranteed := max(least, s.step)
	capacity := guaranteed
	if consumed := roundUp(s.inUnits(all), s.step); consumed >= guaranteed {
		capacity = consumed + s.step
	}
	limit := ceilOf(product(capacity, q.userPart()))
	if activeWeight.Sign() > 0 {
		limit = max(limit, ceilOf(product(s.measure(active)+s.step, activeWeight.Inv(activeWeight))))
	}
	most := s.measureUnder(ceiling, ceiling) / s.step * s.step
	factor := q.settings.UserLimitFactor
	binds := !borrowing && factor != nil && least > 0
	if borrowing {
		most = s.measure(s.total)
	} else if binds && len(s.counted) > 1 {
		most = ceilOf(product(guaranteed, exactly(*factor)))
	} else if binds {
		most = floorOf(product(guaranteed, exactly(*factor)))
	}
	passes := func(limit int64) bool {
		return s.measure(holds) > floorOf(product(roundUp(limit, s.step), q.userWeight(user)))/s.step*s.step
	}
	return count(passes(min(limit, most))) + count(binds && passes(most))
}

// passesCap reports whether r would take its user past the user_max, or a gang past the factor, beside what they run or hold.
func (t *twin) passesCap(r *twinRequest, holds func(party) amounts) bool {
	p, q := r.Partition, r.app.queue
	return t.passesUserMax(p, r, holds) || r.unit() > 1 && t.standing(p, q, r.User, holds(userIn(p, q, r.User)).plus(r.total(), 1), false) == pastFactor
}
