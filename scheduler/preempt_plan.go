package scheduler

import (
	"cmp"
	"container/heap"
	"slices"

	"example.com/allot/scheduler/nodes"
	"example.com/allot/scheduler/resource"
	"example.com/allot/schemas"
)

// plan finds free room and victims together, for one container or one whole gang at a time.
// It changes nothing until it is carried out.
type plan struct {
	s       *Scheduler
	request *request
	// entitled is the starved lane that the request acts for, or nil if it may stop only borrowers.
	entitled *lane
	allowed  map[*node]bool
	// options has a way to make one slot on each node that has one. It may have gone stale.
	options options
	// crowded is the highest lane whose max is in the way. Victims under it serve twice.
	crowded *lane
	// displaced has, for each lane with a max above the request, the reservations there that give way.
	displaced map[*lane]resource.Vector

	slots   []*node
	slotsOn map[*node]int
	victims []*task
	// chosen has the leader of each unit of victims, and gangSizes how many containers a gang would lose.
	chosen    map[*task]bool
	gangSizes map[*request]int
	losing    map[*lane]resource.Vector
}

// planFor returns a plan that has found room for the request, or nil.
func (s *Scheduler) planFor(r *request) *plan {
	p, entitled := r.partition(), s.entitled(r)
	if entitled == nil && len(p.borrowedNodes) == 0 {
		return nil
	}
	for t := range r.turns {
		x := &plan{s: s, request: r, entitled: entitled, allowed: map[*node]bool{}}
		x.reset()
		site := s.site(r, p, t)
		site.watch()
		q := site.query(site.reach)
		p.pool.EachLargeEnough(&q, func(candidate *nodes.Node) bool {
			if n := s.nodes.get(candidate.ID); n.Open() {
				x.allowed[n] = true
				if o, found := x.optionOn(n); found {
					x.options = append(x.options, o)
				}
			}
			return true
		})
		heap.Init(&x.options)
		if x.find() {
			return x
		}
	}
	return nil
}

func (x *plan) reset() {
	x.slots, x.victims, x.crowded, x.gangSizes = nil, nil, nil, map[*request]int{}
	x.slotsOn, x.chosen, x.losing = map[*node]int{}, map[*task]bool{}, map[*lane]resource.Vector{}
	x.displaced = map[*lane]resource.Vector{}
	for l := x.request.ask.lane; l != nil; l = l.parent {
		if l.bounds().max == nil {
			continue
		}
		if x.displaced[l] = x.displacedUnder(l); !x.hasHeadroom(l) {
			x.crowded = l
		}
	}
}

func (x *plan) displacedUnder(l *lane) (sum resource.Vector) {
	for holder := range l.partition.promised {
		if l.contains(holder.ask.lane) && x.outranks(holder) {
			sum.Add(holder.shape.size, holder.unclaimed())
		}
	}
	return sum
}

// find plans the next container or gang, and reports whether there is a whole plan.
func (x *plan) find() bool {
	for len(x.slots) < x.request.shape.unit() {
		if len(x.options) == 0 {
			return false
		}
		ranked := heap.Pop(&x.options).(option)
		switch o, found := x.optionOn(ranked.node); {
		case !found:
		case o.compare(ranked) > 0:
			heap.Push(&x.options, o)
		default:
			x.takeSlot(o)
		}
	}
	if !x.makeHeadroom() {
		return false
	}
	x.spare()
	// Without victims, the request must be waiting for some that were stopped before, or for a reservation that it outranks.
	return len(x.victims) > 0 || x.entitled != nil || slices.ContainsFunc(x.slots, func(n *node) bool { return n.borrowers > 0 })
}

func (x *plan) takeSlot(o option) {
	x.slots = append(x.slots, o.node)
	x.slotsOn[o.node]++
	changed := []*node{o.node}
	for _, t := range o.victims {
		x.choose(t, 1)
		for member := range t.unit {
			x.victims = append(x.victims, member)
			if member.node != changed[len(changed)-1] && x.allowed[member.node] {
				changed = append(changed, member.node)
			}
		}
	}
	for _, n := range changed {
		if next, found := x.optionOn(n); found {
			heap.Push(&x.options, next)
		}
	}
}

// unit yields the containers that stop with t: itself, or all of its gang that have not been told to.
func (t *task) unit(yield func(*task) bool) {
	if t.request.gang == nil {
		yield(t)
		return
	}
	for _, member := range t.request.tasks {
		if member.node != nil && member.stop == "" && !yield(member) {
			return
		}
	}
}

// leader returns the task that stands for t's unit.
func (t *task) leader() *task {
	if t.request.gang != nil {
		return t.request.tasks[0]
	}
	return t
}

// unitSize counts a gang only once, as it is weighed on each of its nodes.
func (x *plan) unitSize(t *task) int {
	r := t.request
	if r.gang == nil {
		return 1
	}
	if x.gangSizes[r] == 0 {
		x.gangSizes[r] = len(slices.Collect(t.unit))
	}
	return x.gangSizes[r]
}

// choose marks t's unit as victims, or with times -1 unmarks it.
func (x *plan) choose(t *task, times int) {
	if delete(x.chosen, t.leader()); times > 0 {
		x.chosen[t.leader()] = true
	}
	count := x.unitSize(t)
	x.request.partition().preemptEffort++
	for l := t.ask.lane; l != nil; l = l.parent {
		losing := x.losing[l]
		losing.Add(t.request.shape.size, count*times)
		x.losing[l] = losing
	}
}

// mayStop reports whether t borrows, or else runs in a queue that, with every queue above it that the claimant is not in, is above its share.
func (x *plan) mayStop(t *task) bool {
	leaf := t.ask.lane
	switch {
	case t.stop != "" || x.chosen[t.leader()] || leaf.partition != x.request.partition():
		return false
	case t.borrows():
		return true
	case x.entitled == nil || leaf.queue.preemption.protected || x.entitled.contains(leaf) || leaf.contains(x.entitled):
		return false
	}
	shares := x.s.fairShares(leaf.partition)
	for l := leaf; !l.contains(x.entitled); l = l.parent {
		if !l.aboveShare(t.request.shape.size, shares[l], x.losing[l]) {
			return false
		}
	}
	return true
}

// displaces reports whether a reservation gives way to the plan. One for which containers were stopped never does.
func (x *plan) displaces(res *reservation) bool { return !res.claimed && x.outranks(res.request) }

// outranks holds for the plan's own request, and in a starved queue's plan for any that is not within another queue's min.
func (x *plan) outranks(holder *request) bool {
	if holder == x.request || x.entitled == nil {
		return holder == x.request
	}
	g := holder.ask.lane.guarantor()
	return !holder.needy() || g.contains(x.request.ask.lane) || g.against(g.used.Plus(holder.shape.total), g.bounds().min, schemas.One) > 0
}

// fitsOn reports whether the planned slots on n, and more further ones, would be free.
func (x *plan) fitsOn(n *node, more int) bool {
	taken := n.takenBeside(x.displaces)
	for _, t := range n.tasks {
		taken.Add(t.request.shape.size, -oneIf(t.stop != "" || x.chosen[t.leader()]))
	}
	x.request.partition().preemptEffort += len(n.tasks) + 1
	wanted := x.slotsOn[n] + more
	return x.request.shape.size.Times(taken, n.Capacity) >= wanted && x.s.affordOn(n, x.request.app.user, wanted) == wanted
}

func (x *plan) hasHeadroom(l *lane) bool {
	most := l.bounds().max
	if most == nil {
		return true
	}
	// Taking back lent nodes gives a request no right to headroom that another holds.
	r := x.request
	taken := l.used.Plus(l.reserved)
	taken.Add(x.displaced[l], -1)
	taken.Add(l.holding, oneIf(x.entitled == nil && r.unclaimed() == 0 && !r.holdsHeadroom()))
	taken.Add(l.stopping, -1)
	taken.Add(x.losing[l], -1)
	return r.shape.total.FitsBeside(taken, most)
}

// makeHeadroom adds victims under each max that is still in the way.
func (x *plan) makeHeadroom() bool {
	for l := x.request.ask.lane; l != nil; l = l.parent {
		if x.hasHeadroom(l) {
			continue
		}
		var under []*task
		for n := range x.s.nodes.all {
			under = append(under, slices.DeleteFunc(slices.Clone(n.tasks), func(t *task) bool { return !l.contains(t.ask.lane) })...)
			l.partition.preemptEffort += len(n.tasks) + 1
		}
		victims, found := x.fewest(under, func() bool { return x.hasHeadroom(l) })
		if !found {
			return false
		}
		for _, t := range victims {
			x.choose(t, 1)
			x.victims = slices.AppendSeq(x.victims, t.unit)
		}
	}
	return true
}

// spare lets off the victims that later ones have made needless.
func (x *plan) spare() {
	if len(x.slots) == 1 && x.crowded == nil {
		return
	}
	enough := func(t *task) bool {
		for member := range t.unit {
			if x.slotsOn[member.node] > 0 && !x.fitsOn(member.node, 0) {
				return false
			}
		}
		for l := x.request.ask.lane; l != nil; l = l.parent {
			if !x.hasHeadroom(l) {
				return false
			}
		}
		return true
	}
	judged := map[*request]bool{}
	for _, t := range slices.Backward(slices.SortedFunc(slices.Values(x.victims), compareVictims)) {
		if !judged[t.request] {
			judged[t.request] = t.request.gang != nil
			if x.choose(t, -1); !enough(t) {
				x.choose(t, 1)
			}
		}
	}
	x.victims = slices.DeleteFunc(x.victims, func(t *task) bool { return !x.chosen[t.leader()] })
}

// compareVictims puts first the container that is stopped first: borrowed, then of low priority, then young; a master last.
func compareVictims(a, b *task) int {
	return cmp.Or(
		oneIf(a.request.shape.master)-oneIf(b.request.shape.master),
		oneIf(b.borrows())-oneIf(a.borrows()),
		cmp.Compare(a.request.priority, b.request.priority),
		cmp.Compare(b.since, a.since),
		cmp.Compare(b.tie(), a.tie()),
	)
}
