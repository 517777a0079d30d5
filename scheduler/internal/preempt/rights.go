package preempt

import (
	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/scheduler/internal/resource"
	"example.com/allot/schemas"
)

// resources has a bit for each of some resources, as resource.Vector.Named gives them.
type resources = uint16

func has(set resources, i int) bool { return set&(1<<i) != 0 }

// shortfall returns by how much an amount passes a bound, in each resource that the amount names.
func shortfall(amount, bound resource.Vector) (short resource.Vector) {
	for i := range amount.Len() {
		if amount.At(i) > max(bound.At(i), 0) {
			short.Set(i, amount.At(i)-bound.At(i))
		}
	}
	return short
}

// right is the ground on which a request claims room: a min, a fair share, or else that its partition's nodes are lent out.
type right struct {
	// owed is the starved queue that the request acts for, or nil if it may stop only borrowers.
	owed *ledger.PartitionQueue
	// wanted is set only for a min. It has the resources whose clocks have run out, and in which the request stays within it.
	// over has the other resources that the min names. The request may use those where they are free, but takes them from nobody.
	wanted, over resources
	// pressing lets a min take from queues that are within their fair shares. It is tried only when the others cannot give enough.
	pressing bool
}

// rightsOf returns the rights of a leaf's request of some size, in the order in which they are tried.
func (x *Preemption) rightsOf(p *partition, leaf *watchedLeaf, size resource.Vector) (rights []right) {
	for q := leaf.of; q != nil; q = q.Parent {
		if wanted := x.wantedBy(p, q, size, leaf.of.Queue.Preemption.MinAfter); wanted != 0 {
			over := x.shares.Bounds(q).Min.Named() &^ wanted
			rights = append(rights, right{q, wanted, over, false}, right{q, wanted, over, true})
		}
	}
	if x.isOwedFairShare(p, leaf, size) {
		rights = append(rights, right{owed: leaf.of})
	}
	if p.of.LentNodes > 0 {
		rights = append(rights, right{})
	}
	return rights
}

// wantedBy returns the resources in which a queue has starved for a timeout, and has room in its min for a size beside what it has claimed.
func (x *Preemption) wantedBy(p *partition, q *ledger.PartitionQueue, size resource.Vector, timeout *schemas.Duration) (wanted resources) {
	since := p.belowMin[q]
	if since == nil {
		return 0
	}
	for i := range x.l.Names {
		if runsOut(since[i], timeout) <= x.l.Now {
			wanted |= 1 << i
		}
	}
	past := shortfall(q.Used.Plus(q.Claimed).Plus(size), x.shares.Bounds(q).Min).Named()
	return wanted & size.Named() &^ past
}

// isOwedFairShare reports whether a leaf has starved for its timeout, still does with what it has claimed, and has room in its share for a size.
func (x *Preemption) isOwedFairShare(p *partition, leaf *watchedLeaf, size resource.Vector) bool {
	q, rules := leaf.of, &leaf.of.Queue.Preemption
	if runsOut(leaf.belowFair, rules.FairAfter) > x.l.Now {
		return false
	}
	share, held := x.fairShare(p, q), q.Used.Plus(q.Claimed)
	return size.Named()&share.Named() != 0 && compare(q, held, share, rules.FairBelow) < 0 && compare(q, held.Plus(size), share, schemas.One) <= 0
}

// mayClaim reports whether a request has a container, or a gang, that no room is being made for and that its user may have.
func (x *Preemption) mayClaim(r *ledger.Request, overLimit bool) bool {
	return x.holdsUnclaimed(r) || !overLimit && len(x.l.Reservations(r)) < x.l.Permitted(r)
}

// holdsUnclaimed reports whether a request holds room or headroom for which nothing was stopped.
func (x *Preemption) holdsUnclaimed(r *ledger.Request) bool {
	holding := x.l.Holding(r)
	return holding.Unclaimed() > 0 || holding.HeadroomAt != nil
}
