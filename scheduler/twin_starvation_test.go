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
			claims[i] = append(claims[i], share.Claim{Weight: int64(weight), Min: least[i], Max: most[i]})
		}
	}
	whole := t.fairShare(p, q.parent)
	for _, i := range t.known {
		if i == memoryAt || q.parent.childPolicy() != schemas.PolicyFair {
			fair[i] = share.Divide(whole[i], claims[i])[slices.Index(siblings, q)]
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

// twinLeaf is a leaf in a partition, with one of its two reasons to preempt.
type twinLeaf struct {
	partition string
	queue     *twinQueue
	forMin    bool
}

// twinHunger is since when a leaf has been short of what a queue is owed.
type twinHunger struct {
	since   schemas.Time
	timeout schemas.Duration
	queue   *twinQueue
	owed    amounts
	part    schemas.Decimal
}

func inherited[T any](q *twinQueue, setting func(*schemas.Queue) *T) *T {
	if q == nil {
		return nil
	}
	return cmp.Or(setting(q.settings), inherited(q.parent, setting))
}

func (t *twin) watchHunger(p string, order []twinTurn) {
	before := t.hunger
	t.hunger = map[twinLeaf]twinHunger{}
	maps.Copy(t.hunger, before)
	maps.DeleteFunc(t.hunger, func(leaf twinLeaf, _ twinHunger) bool { return leaf.partition == p })
	watch := func(leaf twinLeaf, h twinHunger) {
		if earlier, known := before[leaf]; known {
			h.since = earlier.since
		}
		if t.against(p, t.used(queueIn(p, h.queue)), h.owed, h.part) < 0 {
			t.hunger[leaf] = h
		}
	}
	for _, q := range t.queues {
		waits := slices.ContainsFunc(t.requests, func(r *twinRequest) bool { return ownAppsIn(p, q).asks(r) && len(r.waiting) > 0 })
		// A removed queue keeps its timeouts, but only while the configuration has any.
		if !waits || !settings.AnyPreempts(&t.config.Root) || !slices.ContainsFunc(order, func(turn twinTurn) bool { return q.contains(turn.app.queue) && t.namesKnown(turn.size) }) {
			continue
		}
		if after := inherited(q, func(s *schemas.Queue) *schemas.Duration { return s.PreemptMinAfter }); after != nil {
			if g := t.guarantor(p, q); g != nil {
				watch(twinLeaf{p, q, true}, twinHunger{t.now, *after, g, t.min(p, g), schemas.One})
			}
		}
		if after := inherited(q, func(s *schemas.Queue) *schemas.Duration { return s.PreemptFairAfter }); after != nil {
			below := cmp.Or(inherited(q, func(s *schemas.Queue) *schemas.Decimal { return s.PreemptFairBelow }), new(schemas.One/2))
			watch(twinLeaf{p, q, false}, twinHunger{t.now, *after, q, t.fairShare(p, q), *below})
		}
	}
}

func (t *twin) claimed(who party) amounts {
	return t.reserved(func(res *twinReservation) bool { return res.claimed && who.asks(res.request) })
}

// entitled returns the starved queue for which r may preempt, or nil.
func (t *twin) entitled(r *twinRequest) *twinQueue {
	p := r.Partition
	for _, forMin := range []bool{true, false} {
		h, starved := t.hunger[twinLeaf{p, r.app.queue, forMin}]
		if !starved || t.now < h.since.Add(h.timeout) || !r.size.overlaps(h.owed) {
			continue
		}
		has := t.used(queueIn(p, h.queue)).plus(t.claimed(queueIn(p, h.queue)), 1)
		if t.against(p, has, h.owed, h.part) < 0 && t.against(p, has.plus(r.total(), 1), h.owed, schemas.One) <= 0 {
			return h.queue
		}
	}
	return nil
}

// staying returns what a party runs, without what is stopping and some victims.
func (t *twin) staying(who party, victims []*twinContainer) amounts {
	return t.running(func(c *twinContainer) bool { return who.pays(c) && !c.stopping && !slices.Contains(victims, c) })
}

// mayStop reports whether the plan may take c after the victims that it has.
func (t *twin) mayStop(x twinPlan, c *twinContainer) bool {
	p, leaf := x.request.Partition, c.request.app.queue
	if c.stopping || slices.Contains(x.victims, c) || c.partition != p {
		return false
	}
	protected := slices.ContainsFunc(leaf.lineage(), func(q *twinQueue) bool { return q.settings.Preemptable != nil && !*q.settings.Preemptable })
	if c.borrows() || x.entitled == nil || protected || x.entitled.contains(leaf) || leaf.contains(x.entitled) {
		return c.borrows()
	}
	return !slices.ContainsFunc(leaf.lineage(), func(q *twinQueue) bool {
		if q.contains(x.entitled) {
			return false
		}
		kept, least, fair := t.staying(queueIn(p, q), x.victims), t.min(p, q), t.fairShare(p, q)
		return c.request.size.overlaps(least) && t.against(p, kept, least, schemas.One) <= 0 ||
			fair != amounts{} && t.against(p, kept, fair, schemas.One) <= 0
	})
}
