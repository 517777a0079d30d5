package preempt

import (
	"slices"

	"example.com/allot/scheduler/internal/fit"
	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/scheduler/internal/order"
	"example.com/allot/schemas"
)

const (
	// A plan looks at every node. Once a round has looked at this many nodes and containers it
	// begins no other plan, and the search goes on in the next round, after other tenants' events.
	mostEffort = 200_000
	// More due leaves than this are sorted only once a round, since a sort for each plan would be quadratic.
	fewLeaves = 64
)

// looks has the leaves of a partition that are to be looked at, and what one look leaves for the next.
type looks struct {
	// due has the leaves that may have a request with a plan. postponed has those that ordinary placement goes first for.
	due, postponed []*watchedLeaf
	// sorted says that a long list of due leaves has been sorted in this round.
	sorted bool

	// plans has, by kind, those that have succeeded in this round, and touched the nodes that they have changed.
	plans   map[attempt]*plan
	touched []ledger.NodeID

	// effort counts in this round. cutShort is set while a search has run out of it, and has yet to end.
	effort   int
	cutShort bool
}

// attempt is what a plan is for. Containers without conditions of their own share one for their shape.
type attempt struct {
	right
	leaf  *ledger.PartitionQueue
	shape *ledger.Shape
	// missed is the latest closing of a node that is too soon for the container, or 0.
	missed schemas.Time
	// The rest is set only for a container with such conditions.
	serial    uint64
	container int32
	allowed   fit.Locality
}

// kind is the same for the attempts that can share a ranking of the nodes: those of sibling queues, which differ only in whom they spare.
func (a attempt) kind() attempt {
	a.leaf = nil
	if a.owed != nil && a.owed.Parent != nil {
		a.owed = a.owed.Parent
	}
	return a
}

// pressed returns the attempt that follows one for a min. Any other has none, and is returned as it is.
func (a attempt) pressed() attempt {
	a.pressing = a.wanted != 0
	return a
}

func (s *looks) list(leaf *watchedLeaf) {
	if !leaf.listed {
		leaf.listed = true
		s.due = append(s.due, leaf)
	}
}

func (s *looks) postpone(leaf *watchedLeaf) {
	if !leaf.postponed {
		leaf.postponed = true
		s.postponed = append(s.postponed, leaf)
	}
}

func (s *looks) forgetPlans() {
	clear(s.plans)
	s.touched = s.touched[:0]
}

// firstPlan returns the plan of the first request in the due leaves that has one, or nil. It is early before ordinary placement.
func (x *Preemption) firstPlan(p *partition, early bool) *plan {
	if !early {
		for _, leaf := range p.postponed {
			leaf.postponed = false
			p.list(leaf)
		}
		p.postponed = nil
	}
	x.placer.CatchUp()
	x.sortDue(p)
	for ; len(p.due) > 0; p.due = p.due[1:] {
		leaf := p.due[0]
		at := (&look{Preemption: x, in: p, leaf: leaf, early: early}).run()
		if at.found != nil || at.cutShort {
			p.cutShort = p.cutShort || at.cutShort
			return at.found
		}
		leaf.listed = false
		if early && (at.canStart || p.of.LentNodes > 0) {
			p.postpone(leaf)
		}
	}
	// Only the last call of a round sees the postponed leaves.
	p.cutShort = p.cutShort && early
	return nil
}

// sortDue puts the due leaves in the order in which they are served. Plans do not change that.
func (x *Preemption) sortDue(p *partition) {
	many := len(p.due) > fewLeaves
	if len(p.due) < 2 || many && p.sorted {
		return
	}
	p.sorted = p.sorted || many
	first := map[*watchedLeaf]*ledger.Request{}
	for _, leaf := range p.due {
		first[leaf] = x.sweepLeaf(leaf, &order.Sweep{Try: func(*ledger.Request, bool) bool { return true }})
		leaf.listed = first[leaf] != nil
	}
	p.due = slices.DeleteFunc(p.due, func(leaf *watchedLeaf) bool { return !leaf.listed })
	slices.SortFunc(p.due, func(a, b *watchedLeaf) int {
		if x.order.Precedes(first[a], first[b]) {
			return -1
		}
		return 1
	})
}

// sweepLeaf runs a sweep over the requests of a leaf that may claim room. It leaves out any children that the leaf has had since a reload.
func (x *Preemption) sweepLeaf(leaf *watchedLeaf, sweep *order.Sweep) *ledger.Request {
	if leaf.gone {
		return nil
	}
	sweep.Under, sweep.Claimable = leaf.of, true
	sweep.Narrow = func(q *ledger.PartitionQueue, shapes order.ShapeSet) order.ShapeSet {
		if q != leaf.of {
			return 0
		}
		return shapes
	}
	return x.order.Sweep(sweep)
}

// look is one search of a leaf for a request that has a plan.
type look struct {
	*Preemption
	in    *partition
	leaf  *watchedLeaf
	early bool
	sweep order.Sweep
	// holders counts, by shape, the requests yet to be met that have a better chance than others of that shape.
	holders map[*ledger.Shape]int
	passed  int
	// tooLate has the requests that no node could take, even empty, while some nodes close.
	tooLate []*ledger.Request

	// endings has each request at which the look could end. A sweep may find several before it knows which is first.
	endings map[*ledger.Request]ending
}

// ending is how a look ends: with a plan, at a request that can start without one, or for want of effort. The zero ending is none.
type ending struct {
	found              *plan
	canStart, cutShort bool
}

func (x *look) run() ending {
	if !x.early && x.in.of.LentNodes > 0 {
		x.countHolders()
	}
	x.sweep.Try = func(r *ledger.Request, overLimit bool) bool {
		end := x.try(r, overLimit)
		if end == (ending{}) {
			return false
		}
		if x.endings == nil {
			x.endings = map[*ledger.Request]ending{}
		}
		x.endings[r] = end
		return true
	}
	first := x.sweepLeaf(x.leaf, &x.sweep)
	x.placer.ParkForClaiming(x.tooLate)
	x.in.setPrices(x.leaf, x.leaf.failures, max(x.leaf.passed, x.passed))
	return x.endings[first]
}

// countHolders is for taking back lent nodes. There alone a request may use the room that it holds, and not that of others.
func (x *look) countHolders() {
	x.holders = map[*ledger.Shape]int{}
	if x.leaf.of.Containers.Reserved+x.leaf.of.Holds == 0 {
		return
	}
	for _, r := range x.in.of.Holders {
		if x.l.Owner(r).Queue == x.leaf.of && x.holdsUnclaimed(r) {
			x.holders[x.l.Shape(r)]++
		}
	}
}

func (x *look) try(r *ledger.Request, overLimit bool) ending {
	x.passed++
	sh := x.l.Shape(r)
	if x.holders != nil && x.holdsUnclaimed(r) {
		x.holders[sh]--
	}
	if !x.mayClaim(r, overLimit) {
		return ending{}
	}
	if x.index.AnyCloses() && !r.HoldsRoom && !x.index.CouldFitIn(x.in.of, r) {
		x.tooLate = append(x.tooLate, r)
		return ending{}
	}
	rights := x.rightsOf(x.in, x.leaf, sh.Total)
	if x.early {
		rights = slices.DeleteFunc(rights, func(by right) bool { return by.owed == nil })
		if len(rights) > 0 && x.placer.CanStart(r, overLimit) {
			return ending{canStart: true}
		}
	}
	hopeless := true
	for _, by := range rights {
		if end := x.tryRight(r, by); end != (ending{}) {
			return end
		}
		hopeless = hopeless && x.leaf.failed[attempt{right: by, leaf: x.leaf.of, shape: sh}]
	}
	if hopeless && sh.Bit != ledger.SharedBit && x.holders[sh] == 0 {
		x.sweep.Hopeless |= order.SetOf(sh)
	}
	return ending{}
}

// tryRight plans by one right, for the first of a request's containers that has not failed before and does not now.
func (x *look) tryRight(r *ledger.Request, by right) ending {
	for w := range x.index.Next(r) {
		f := x.index.Filter(r, x.in.of, w)
		x.placer.Watch(f)
		f.StartIn(x.l.Config.StopGrace)
		common := attempt{right: by, leaf: x.leaf.of, shape: f.Shape}
		own, holds := common, by.owed == nil && x.holdsUnclaimed(r)
		own.missed = f.Missed()
		if r.HasPlaces || f.Avoids() || holds {
			own.serial, own.container, own.allowed = r.Serial, w.Index, f.Allowed
		}
		if x.leaf.failed[own] || x.leaf.failed[common] && !holds {
			continue
		}
		if end := x.plan(own, f); end != (ending{}) {
			return end
		}
		if own.missed != 0 && own.serial == 0 {
			x.ruleOutWhateverCloses(common, f)
		}
	}
	return ending{}
}

// ruleOutWhateverCloses finds out whether a shape would have no plan even if no node closed. Only such a failure
// lets a look pass over all the shape's requests, whatever their time limits. A plan that it finds is dropped.
func (x *look) ruleOutWhateverCloses(common attempt, f *fit.Filter) {
	f.IgnoreClosings()
	x.plan(common, f)
}

// plan goes on with the plan that last served an attempt of the same kind, or else makes one. It remembers a failure.
func (x *look) plan(of attempt, f *fit.Filter) ending {
	p := x.in
	if kept := p.plans[of.kind()]; kept != nil {
		delete(p.plans, of.kind())
		kept.turnTo(of, x.leaf)
		if kept.find(f.Request) {
			return ending{found: kept}
		}
	}
	// Among many leaves, one that has had to press speaks for its siblings.
	if len(p.due) > fewLeaves && p.plans[of.pressed().kind()] != nil {
		return ending{}
	}
	if p.effort >= mostEffort {
		// A plan that has been found is better than a search that might never get past it.
		return ending{cutShort: len(x.endings) == 0}
	}
	before := p.effort
	made := x.newPlan(p, x.leaf, of, f)
	if made.find(f.Request) {
		return ending{found: made}
	}
	if x.leaf.failed == nil {
		x.leaf.failed = map[attempt]bool{}
	}
	x.leaf.failed[of] = true
	if !made.couldPress {
		x.leaf.failed[of.pressed()] = true
	}
	p.setPrices(x.leaf, x.leaf.failures+planPrice+(p.effort-before)/effortPerPrice, x.leaf.passed)
	return ending{}
}
