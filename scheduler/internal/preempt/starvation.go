package preempt

import (
	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/scheduler/internal/resource"
	"example.com/allot/scheduler/internal/settings"
	"example.com/allot/scheduler/internal/timer"
	"example.com/allot/schemas"
)

// starvedSince is since when a leaf with work waiting has been below its min, and below its part of its fair share. Either may be timer.Never.
type starvedSince struct{ belowMin, belowFair schemas.Time }

func notStarved() starvedSince { return starvedSince{timer.Never, timer.Never} }

// watchStarvation brings up to date which of a partition's leaves are starved, and reports whether any has been for its timeout.
func (x *Preemption) watchStarvation(p *partition) (due bool) {
	if config := x.l.Config; x.checked != config {
		x.checked, x.enabled = config, settings.AnyPreempts(&config.Root)
	}
	before := p.starved
	p.starved, p.nextLook = nil, timer.Never
	if !x.enabled {
		return false
	}

	// clock returns a starving leaf's time on one of its two clocks, and notes when that runs out.
	clock := func(since schemas.Time, timeout schemas.Duration) schemas.Time {
		since = min(since, x.l.Now)
		if at := since.Add(timeout); at <= x.l.Now {
			due = true
		} else {
			p.nextLook = min(p.nextLook, at)
		}
		return since
	}
	p.starved = map[*ledger.PartitionQueue]starvedSince{}
	x.order.EachWaitingLeaf(p.of, func(leaf *ledger.PartitionQueue) {
		was, known := before[leaf]
		if !known {
			was = notStarved()
		}
		now, rules := notStarved(), &leaf.Queue.Preemption
		if rules.MinAfter != nil && x.belowMin(leaf) {
			now.belowMin = clock(was.belowMin, *rules.MinAfter)
		}
		if rules.FairAfter != nil && compare(leaf, leaf.Used.Vector, x.shares.FairShares(p.of)[leaf], rules.FairBelow) < 0 {
			now.belowFair = clock(was.belowFair, *rules.FairAfter)
		}
		if now != notStarved() {
			p.starved[leaf] = now
		}
	})
	return due
}

// compare compares amounts with a part of a queue's share. It goes by dominant shares, of only the resources that the share names.
func compare(q *ledger.PartitionQueue, amounts, share resource.Vector, part schemas.Decimal) int {
	var named resource.Vector
	for i := range share.Len() {
		if share.At(i) > 0 {
			named.Set(i, amounts.At(i))
		}
	}
	_, has := named.Dominant(q.Partition.Capacity)
	_, owed := share.Dominant(q.Partition.Capacity)
	return has.CompareWeighted(int64(part), owed, int64(schemas.One))
}

// belowMin leaves claims aside, so that the clock runs on until the room has really come.
func (x *Preemption) belowMin(leaf *ledger.PartitionQueue) bool {
	g := x.shares.Guarantor(leaf)
	return g != nil && compare(g, g.Used.Vector, x.shares.Bounds(g).Min, schemas.One) < 0
}

// owedTo returns the queue on whose behalf a request may preempt, or nil. That queue has been starved for its
// timeout, is still so with what it has claimed, and would not be taken past its share by the request.
func (x *Preemption) owedTo(r *ledger.Request, p *partition) *ledger.PartitionQueue {
	leaf, size := x.l.Owner(r).Queue, x.l.Shape(r).Total
	since, starved := p.starved[leaf]
	if !starved {
		return nil
	}
	ranOut := func(since schemas.Time, timeout *schemas.Duration) bool {
		return since != timer.Never && since.Add(*timeout) <= x.l.Now
	}
	isOwed := func(q *ledger.PartitionQueue, share resource.Vector, part schemas.Decimal) bool {
		has := q.Used.Plus(q.Claimed)
		return size.Named()&share.Named() != 0 && compare(q, has, share, part) < 0 && compare(q, has.Plus(size), share, schemas.One) <= 0
	}
	rules := &leaf.Queue.Preemption
	if g := x.shares.Guarantor(leaf); ranOut(since.belowMin, rules.MinAfter) && isOwed(g, x.shares.Bounds(g).Min, schemas.One) {
		return g
	}
	if ranOut(since.belowFair, rules.FairAfter) && isOwed(leaf, x.shares.FairShares(p.of)[leaf], rules.FairBelow) {
		return leaf
	}
	return nil
}

// canSpare reports whether a queue, without what it is losing, can spare a container of some size: it holds more
// than its fair share, and than a min that the container counts towards. owedTo measures alike, so that no
// container is stopped that could then preempt in its turn.
func (x *Preemption) canSpare(q *ledger.PartitionQueue, size, losing resource.Vector) bool {
	kept, least := q.Used.Minus(q.Stopping).Minus(losing), x.shares.Bounds(q).Min
	if size.Named()&least.Named() != 0 && compare(q, kept, least, schemas.One) <= 0 {
		return false
	}
	fairShare := x.shares.FairShares(q.Partition)[q]
	return fairShare.IsZero() || compare(q, kept, fairShare, schemas.One) > 0
}
