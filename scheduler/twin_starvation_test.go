package scheduler_test

import (
	"cmp"
	"maps"
	"math/big"
	"slices"

	"example.com/allot/scheduler/internal/settings"
	"example.com/allot/scheduler/internal/share"
	"example.com/allot/schemas"
)

// fairShare trusts share.Divide, which has tests of its own.
func (t *twin) fairShare(p string, q *twinQueue) (fair amounts) {
	if q.parent == nil {
		return t.total(p)
	}
	siblings := filter(t.queues, func(other *twinQueue) bool {
		return other.parent == q.parent && slices.ContainsFunc(t.apps, func(a *twinApp) bool {
			return a.visited[p] && other.contains(a.queue) && (a.admitted || len(t.waitingOf(a)) == 0 || !t.atAppLimit(a))
		})
	})
	if !slices.Contains(siblings, q) {
		return fair
	}
	var claims [len(fair)][]share.Claim
	for _, other := range siblings {
		least, most, weight := t.min(p, other), t.ceiling(p, other), *cmp.Or(other.settings.Weight, new(schemas.One))
		for i := range claims {
			claims[i] = append(claims[i], share.Claim{Weight: int64(weight), Min: least[i] / t.grain(i), Max: most[i] / t.grain(i)})
		}
	}
	whole := t.fairShare(p, q.parent)
	for _, i := range t.known {
		if i == memoryAt || q.parent.childPolicy() != schemas.PolicyFair {
			fair[i] = share.Divide(whole[i]/t.grain(i), claims[i])[slices.Index(siblings, q)] * t.grain(i)
		}
	}
	return fair
}

// against compares what is held with a part of what is owed, as dominant shares of the resources that are owed.
func (t *twin) against(p string, held, owed amounts, part schemas.Decimal) int {
	dominant := func(a amounts) *big.Rat {
		shares := []*big.Rat{new(big.Rat)}
		for i, total := range t.total(p) {
			if owed[i] > 0 && total > 0 {
				shares = append(shares, fraction(a[i], total))
			}
		}
		return slices.MaxFunc(shares, (*big.Rat).Cmp)
	}
	return dominant(held).Cmp(product(1, dominant(owed), exactly(part)))
}

// twinResources has a bit for each of some resources.
type twinResources uint

// beyond returns the resources that a names, and of which it has more than the bound.
func beyond(a, bound amounts) (set twinResources) {
	for i := range a {
		if a[i] > 0 && a[i] > bound[i] {
			set |= 1 << i
		}
	}
	return set
}

func namedIn(a amounts) twinResources { return beyond(a, amounts{}) }

// twinLeaf is a clock of a queue in a partition: that of its min in one resource, or without any that of its fair share.
type twinLeaf struct {
	partition string
	queue     *twinQueue
	resource  twinResources
}

// twinHunger is since when a clock has run.
type twinHunger = schemas.Time

func inherited[T any](q *twinQueue, setting func(*schemas.Queue) *T) *T {
	if q == nil {
		return nil
	}
	return cmp.Or(setting(q.settings), inherited(q.parent, setting))
}

func (t *twin) watchHunger(p string) {
	eligible := filter(t.requests, func(r *twinRequest) bool { return r.Partition == p && len(r.waiting) > 0 && t.eligible(r) })
	before := t.hunger
	t.hunger = map[twinLeaf]twinHunger{}
	maps.Copy(t.hunger, before)
	maps.DeleteFunc(t.hunger, func(leaf twinLeaf, _ twinHunger) bool { return leaf.partition == p })
	watch := func(clock twinLeaf, runs bool) {
		since, known := before[clock]
		if !known {
			since = t.now
		}
		if runs {
			t.hunger[clock] = since
		}
	}
	for _, q := range t.queues {
		// A removed queue keeps its timeouts, but only while the configuration has any.
		if !settings.AnyPreempts(&t.config.Root) ||
			!slices.ContainsFunc(eligible, func(r *twinRequest) bool { return q.contains(r.app.queue) && t.namesKnown(r.size) }) {
			continue
		}
		var awaited twinResources
		for _, r := range filter(t.requests, func(r *twinRequest) bool { return queueIn(p, q).asks(r) && len(r.waiting) > 0 }) {
			awaited |= namedIn(r.size)
		}
		used := t.used(queueIn(p, q))
		for i := range used {
			watch(twinLeaf{p, q, 1 << i}, q.parent != nil && awaited&beyond(t.min(p, q), used)&(1<<i) != 0)
		}
		if fairAfter(q) != nil && t.waitsIn(p, q) {
			watch(twinLeaf{p, q, 0}, t.against(p, used, t.fairShare(p, q), fairBelow(q)) < 0)
		}
	}
}

func (t *twin) waitsIn(p string, q *twinQueue) bool {
	return slices.ContainsFunc(t.requests, func(r *twinRequest) bool { return ownAppsIn(p, q).asks(r) && len(r.waiting) > 0 })
}

func fairAfter(q *twinQueue) *schemas.Duration {
	return inherited(q, func(s *schemas.Queue) *schemas.Duration { return s.PreemptFairAfter })
}

func fairBelow(q *twinQueue) schemas.Decimal {
	return *cmp.Or(inherited(q, func(s *schemas.Queue) *schemas.Decimal { return s.PreemptFairBelow }), new(schemas.One/2))
}

func (t *twin) ranOut(clock twinLeaf, timeout *schemas.Duration) bool {
	since, runs := t.hunger[clock]
	return runs && timeout != nil && since.Add(*timeout) <= t.now
}

func (t *twin) claimed(who party) amounts {
	return t.reserved(func(res *twinReservation) bool { return res.claimed && who.asks(res.request) })
}

// twinRight is a ground to preempt. Without a queue, it is that nodes are lent out. Only a min has wanted resources, and others that it is over in.
type twinRight struct {
	entitled     *twinQueue
	wanted, over twinResources
	// pressing lets a min take from queues within their fair shares.
	pressing bool
}

// rights returns those of r, in the order in which they are tried.
func (t *twin) rights(r *twinRequest) (rights []twinRight) {
	p, leaf := r.Partition, r.app.queue
	held := func(q *twinQueue) amounts { return t.used(queueIn(p, q)).plus(t.claimed(queueIn(p, q)), 1) }
	minAfter := inherited(leaf, func(s *schemas.Queue) *schemas.Duration { return s.PreemptMinAfter })
	for _, q := range leaf.lineage() {
		var wanted twinResources
		for i := range r.size {
			if r.size[i] > 0 && t.ranOut(twinLeaf{p, q, 1 << i}, minAfter) && held(q)[i]+r.total()[i] <= t.min(p, q)[i] {
				wanted |= 1 << i
			}
		}
		if over := namedIn(t.min(p, q)) &^ wanted; wanted != 0 {
			rights = append(rights, twinRight{q, wanted, over, false}, twinRight{q, wanted, over, true})
		}
	}
	if t.ranOut(twinLeaf{p, leaf, 0}, fairAfter(leaf)) {
		fair := t.fairShare(p, leaf)
		if r.size.overlaps(fair) && t.against(p, held(leaf), fair, fairBelow(leaf)) < 0 && t.against(p, held(leaf).plus(r.total(), 1), fair, schemas.One) <= 0 {
			rights = append(rights, twinRight{entitled: leaf})
		}
	}
	if p != "" && slices.ContainsFunc(t.nodes, func(n *twinNode) bool { return n.Partition == p && t.isLent(n) }) {
		rights = append(rights, twinRight{})
	}
	return rights
}

// staying returns what a party runs, without what is stopping and some victims.
func (t *twin) staying(who party, victims []*twinContainer) amounts {
	return t.running(func(c *twinContainer) bool { return who.pays(c) && !c.stopping && !slices.Contains(victims, c) })
}

// isExposed reports whether the plan's right reaches c at all.
func (t *twin) isExposed(x twinPlan, c *twinContainer) bool {
	leaf := c.request.app.queue
	if c.stopping || slices.Contains(x.victims, c) || c.partition != x.request.Partition || c.started == t.now {
		return false
	}
	protected := slices.ContainsFunc(leaf.lineage(), func(q *twinQueue) bool { return q.settings.Preemptable != nil && !*q.settings.Preemptable })
	return c.borrows() || x.entitled != nil && !protected && !x.entitled.contains(leaf) && !leaf.contains(x.entitled)
}

// mayStop reports whether the plan may take c after the victims that it has, for some resources that it lacks.
func (t *twin) mayStop(x twinPlan, c *twinContainer, lacking twinResources) bool {
	p, held := x.request.Partition, namedIn(c.request.size)
	if !t.isExposed(x, c) || held&lacking == 0 {
		return false
	}
	return c.borrows() || !slices.ContainsFunc(c.request.app.queue.lineage(), func(q *twinQueue) bool {
		if q.contains(x.entitled) {
			return false
		}
		kept, least, fair := t.staying(queueIn(p, q), x.victims), t.min(p, q), t.fairShare(p, q)
		guaranteed := held & namedIn(least)
		within := guaranteed &^ beyond(kept, least)
		couldClaimBack := within != 0 && guaranteed&lacking == 0
		after := t.staying(queueIn(p, q), t.with(x, c).victims)
		freesMinForAnother := guaranteed&lacking&beyond(t.used(queueIn(p, q)), kept)&beyond(least, after) != 0
		withinFairShare := fair != amounts{} && t.against(p, kept, fair, schemas.One) <= 0
		if lacking&x.wanted != 0 {
			return within&lacking != 0 || withinFairShare && !x.pressing
		}
		return within&lacking != 0 || couldClaimBack || freesMinForAnother || withinFairShare
	})
}
