// Package preempt stops containers to make room for work that is owed it: that of a queue which has
// been starved for its timeout, and that of a partition whose nodes are lent out.
//
// starvation.go keeps the clocks, and rights.go says what a request may claim once they have run out. watch.go and
// review.go choose the leaves that are worth a look, and look.go finds the first request there that has a plan.
// plan.go finds room for it, victims.go says who may be stopped, options.go chooses among them, and carry.go stops them.
package preempt

import (
	"example.com/allot/scheduler/internal/fair"
	"example.com/allot/scheduler/internal/fit"
	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/scheduler/internal/order"
	"example.com/allot/scheduler/internal/place"
	"example.com/allot/scheduler/internal/settings"
	"example.com/allot/scheduler/internal/timer"
	"example.com/allot/schemas"
)

// Preemption holds the clocks of starvation. They are not stored, so a restart errs towards stopping nothing.
type Preemption struct {
	l      *ledger.Ledger
	shares *fair.Shares
	index  *fit.Index
	order  *order.Order
	placer *place.Placer
	cursor ledger.Cursor
	// partitions has those in which anything could be preempted.
	partitions map[*ledger.Partition]*partition
	// enabled says whether the configuration checked sets any timeout.
	enabled bool
	checked *schemas.Config
}

// New returns the preemption of a ledger's work.
func New(l *ledger.Ledger, shares *fair.Shares, index *fit.Index, order *order.Order, placer *place.Placer) *Preemption {
	return &Preemption{l: l, shares: shares, index: index, order: order, placer: placer, partitions: map[*ledger.Partition]*partition{}}
}

// NextDue returns when preemption is next worth a look, or timer.Never.
func (x *Preemption) NextDue() schemas.Time {
	due := timer.Never
	for _, p := range x.partitions {
		due = min(due, p.timeouts.Next(0), p.nextReview)
	}
	return due
}

// FireTimers reports whether a look is due. It is then worth placing, even if nothing else has happened.
func (x *Preemption) FireTimers() (fired bool) {
	fired = x.NextDue() <= x.l.Now
	for _, p := range x.partitions {
		for id := range p.timeouts.Due(0, x.l.Now) {
			p.noteChange(p.leaves[id].of)
		}
		p.beginReviews(x.l.Now, len(x.l.Effects()) == 0)
	}
	return fired
}

// MakeRoomFirst is MakeRoom for the starved queues alone. It leaves a leaf to ordinary placement from its first request that can start.
func (x *Preemption) MakeRoomFirst(of *ledger.Partition) bool { return x.makeRoom(of, true) }

// MakeRoom stops containers for the first request that may have their room, reserves that room, and reports
// whether there was one. Any request may take back lent nodes; one of a starved queue may also take from others.
func (x *Preemption) MakeRoom(of *ledger.Partition) bool { return x.makeRoom(of, false) }

func (x *Preemption) makeRoom(of *ledger.Partition, early bool) bool {
	x.CatchUp()
	p := x.partition(of)
	if p == nil {
		return false
	}
	x.reviewShares(p)
	x.watchChanged(p)
	x.reviewLeaves(p)

	found := x.firstPlan(p, early)
	// Fair shares may lag in a large tree, and nothing is stopped on the word of old ones.
	if found != nil && x.refreshShares(p) {
		found = x.firstPlan(p, early)
	}
	if found == nil {
		return false
	}
	found.carryOutAndRepeat()
	return true
}

// partition returns what is watched in a partition, or nil if nothing can be preempted there.
func (x *Preemption) partition(of *ledger.Partition) *partition {
	if config := x.l.Config; x.checked != config {
		x.checked, x.enabled = config, settings.AnyPreempts(&config.Root)
	}
	if !x.enabled && !of.Lends && of.LentNodes == 0 {
		delete(x.partitions, of)
		return nil
	}
	p := x.partitions[of]
	if p == nil {
		p = newPartition(of)
		x.partitions[of] = p
	}
	return p
}

// EndRound lets go of what holds only within a round. It reports whether a search was cut short, and needs another round at once.
func (x *Preemption) EndRound() (unfinished bool) {
	x.CatchUp()
	for of, p := range x.partitions {
		if x.l.FindPartition(of.Name) != of || !of.Declared {
			delete(x.partitions, of)
			continue
		}
		// The id of a queue that has gone may pass to another after this round.
		x.watchChanged(p)
		p.endReviews(x.l.Now)
		p.forgetPlans()
		p.effort, p.sorted = 0, false
		unfinished = unfinished || p.cutShort
	}
	return unfinished
}
