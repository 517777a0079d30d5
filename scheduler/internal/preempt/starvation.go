package preempt

import (
	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/scheduler/internal/resource"
	"example.com/allot/scheduler/internal/timer"
	"example.com/allot/schemas"
)

// clocks has, for each resource, since when a queue has waited for it from below its min, or timer.Never.
type clocks [schemas.MaxResources]schemas.Time

// setMinClocks starts and stops the clocks of a queue and of those above it. It leaves
// claims aside, so that a clock runs on until the room has really come.
func (x *Preemption) setMinClocks(p *partition, q *ledger.PartitionQueue) {
	for ; q.Parent != nil; q = q.Parent {
		short := x.waitsBelowMin(q)
		if short == 0 {
			delete(p.belowMin, q)
			continue
		}
		since := p.belowMin[q]
		isNew := since == nil
		if isNew {
			since = new(clocks)
			p.belowMin[q] = since
		}
		for i := range since {
			switch {
			case !has(short, i):
				since[i] = timer.Never
			case isNew || since[i] == timer.Never:
				since[i] = x.l.Now
			}
		}
	}
}

// waitsBelowMin returns the resources that a queue waits for, and of which it has less than its min.
func (x *Preemption) waitsBelowMin(q *ledger.PartitionQueue) resources {
	if !x.enabled || q.Containers.Pending == 0 {
		return 0
	}
	short := shortfall(x.shares.Bounds(q).Min, q.Used.Vector).Named() & q.Pending.Vector().Named()
	if short == 0 || !x.hasEligibleWork(q) {
		return 0
	}
	return short
}

func (x *Preemption) hasEligibleWork(q *ledger.PartitionQueue) bool {
	eligible, _ := x.order.HeldByMax(q)
	return eligible != 0 && q.Queue.Blocks() == 0
}

// setFairClock starts or stops the clock of a leaf's fair share.
func (x *Preemption) setFairClock(p *partition, leaf *watchedLeaf) {
	q, rules := leaf.of, &leaf.of.Queue.Preemption
	if x.enabled && rules.FairAfter != nil && x.hasEligibleWork(q) && compare(q, q.Used.Vector, x.fairShare(p, q), rules.FairBelow) < 0 {
		leaf.belowFair = min(leaf.belowFair, x.l.Now)
	} else {
		leaf.belowFair = timer.Never
	}
}

// readClocks reports whether any clock that counts for a leaf has run out, and when the next one will.
func (x *Preemption) readClocks(p *partition, leaf *watchedLeaf) (ranOut bool, next schemas.Time) {
	next = timer.Never
	read := func(since schemas.Time, timeout *schemas.Duration) {
		if at := runsOut(since, timeout); at <= x.l.Now {
			ranOut = true
		} else {
			next = min(next, at)
		}
	}
	rules := &leaf.of.Queue.Preemption
	read(leaf.belowFair, rules.FairAfter)
	for q := leaf.of; q != nil; q = q.Parent {
		if since := p.belowMin[q]; since != nil {
			for i := range x.l.Names {
				read(since[i], rules.MinAfter)
			}
		}
	}
	return ranOut, next
}

// runsOut returns when a clock does, or timer.Never if it is stopped or there is no timeout.
func runsOut(since schemas.Time, timeout *schemas.Duration) schemas.Time {
	if since == timer.Never || timeout == nil {
		return timer.Never
	}
	return since.Add(*timeout)
}

// compare compares amounts with a part of a queue's fair share. It goes by dominant shares, of only the resources that the share names.
func compare(q *ledger.PartitionQueue, amounts, share resource.Vector, part schemas.Decimal) int {
	var named resource.Vector
	for i := range share.Len() {
		if share.At(i) > 0 {
			named.Set(i, amounts.At(i))
		}
	}
	_, held := named.Dominant(q.Partition.Capacity)
	_, owed := share.Dominant(q.Partition.Capacity)
	return held.CompareWeighted(int64(part), owed, int64(schemas.One))
}
