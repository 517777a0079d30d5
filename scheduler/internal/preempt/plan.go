package preempt

import (
	"container/heap"
	"slices"

	"example.com/allot/scheduler/internal/fit"
	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/scheduler/internal/resource"
	"example.com/allot/schemas"
)

// plan finds free room and victims together, for one container or one whole gang at a time.
// It changes nothing until it is carried out.
type plan struct {
	*Preemption
	in      *partition
	request *ledger.Request
	shape   *ledger.Shape
	leaf    *ledger.PartitionQueue
	// owed is the starved queue that the request acts for, or nil if it may stop only borrowers.
	owed *ledger.PartitionQueue
	// allowed has the nodes that the request may go to.
	allowed map[*ledger.Node]bool
	// options has a way to make one slot on each node that has one. It may have gone stale.
	options options

	// crowded is the highest queue whose max is in the way. Victims under it free both room and headroom.
	crowded *ledger.PartitionQueue
	// displaced has, for each queue with a max above the request, the reservations there that give way.
	displaced map[*ledger.PartitionQueue]resource.Vector

	slots   []*ledger.Node
	slotsOn map[*ledger.Node]int
	victims []*ledger.Container
	// A unit is the containers that stop together: one, or all of a gang. chosen has the leader of each unit of victims.
	chosen    map[*ledger.Container]bool
	gangSizes map[*ledger.Request]int
	// losing has what the victims hold in each queue.
	losing map[*ledger.PartitionQueue]resource.Vector
}

// planFor returns a plan that has found room for a request, or nil.
func (x *Preemption) planFor(r *ledger.Request, p *partition) *plan {
	owed := x.owedTo(r, p)
	if owed == nil && p.of.LentNodes == 0 {
		return nil
	}
	for w := range x.index.Next(r) {
		attempt := &plan{Preemption: x, in: p, request: r, shape: x.l.Shape(r), leaf: x.l.Owner(r).Queue, owed: owed}
		attempt.reset()
		f := x.index.Filter(r, p.of, w)
		x.placer.Watch(f)
		attempt.rankNodes(f)
		if attempt.find() {
			return attempt
		}
	}
	return nil
}

func (x *plan) rankNodes(f *fit.Filter) {
	x.allowed = map[*ledger.Node]bool{}
	f.EachLargeEnough(func(n *ledger.Node) bool {
		if !n.Open() {
			return true
		}
		x.allowed[n] = true
		if o, found := x.optionOn(n); found {
			x.options = append(x.options, o)
		}
		return true
	})
	heap.Init(&x.options)
}

// reset empties the plan, and keeps its ranking of the nodes.
func (x *plan) reset() {
	x.slots, x.slotsOn, x.victims = nil, map[*ledger.Node]int{}, nil
	x.chosen, x.gangSizes = map[*ledger.Container]bool{}, map[*ledger.Request]int{}
	x.losing, x.displaced = map[*ledger.PartitionQueue]resource.Vector{}, map[*ledger.PartitionQueue]resource.Vector{}
	x.crowded = nil
	for q := x.leaf; q != nil; q = q.Parent {
		if !x.shares.Bounds(q).Capped {
			continue
		}
		x.displaced[q] = x.displacedUnder(q)
		if !x.hasHeadroom(q) {
			x.crowded = q
		}
	}
}

func (x *plan) displacedUnder(q *ledger.PartitionQueue) (sum resource.Vector) {
	for _, holder := range q.Partition.Holders {
		if q.Contains(x.l.Owner(holder).Queue) && x.outranks(holder) {
			sum.Add(x.l.Shape(holder).Size, x.l.Holding(holder).Unclaimed())
		}
	}
	return sum
}

// displaces reports whether a reservation gives way to the plan. One for which containers were stopped never does.
func (x *plan) displaces(res *ledger.Reservation) bool {
	return !res.Claimed && x.outranks(res.Request)
}

// outranks holds for the plan's own request, and in a starved queue's plan for any that is not within another queue's min.
func (x *plan) outranks(holder *ledger.Request) bool {
	if holder == x.request || x.owed == nil {
		return holder == x.request
	}
	if !x.shares.NeedyRequest(holder) {
		return true
	}
	g := x.shares.Guarantor(x.l.Owner(holder).Queue)
	return g.Contains(x.leaf) || compare(g, g.Used.Plus(x.l.Shape(holder).Total), x.shares.Bounds(g).Min, schemas.One) > 0
}

// find plans the next container or gang, and reports whether there is a whole plan.
func (x *plan) find() bool {
	for len(x.slots) < x.shape.Together() {
		if len(x.options) == 0 {
			return false
		}
		ranked := heap.Pop(&x.options).(option)
		switch current, found := x.optionOn(ranked.node); {
		case !found:
		case current.compare(ranked) > 0:
			heap.Push(&x.options, current)
		default:
			x.takeSlot(current)
		}
	}
	if !x.makeHeadroom() {
		return false
	}
	x.spareNeedless()
	// Without victims, the request must be waiting for some that were stopped before, or for a reservation that it outranks.
	return len(x.victims) > 0 || x.owed != nil || slices.ContainsFunc(x.slots, func(n *ledger.Node) bool { return n.Borrowers > 0 })
}

func (x *plan) takeSlot(o option) {
	x.slots = append(x.slots, o.node)
	x.slotsOn[o.node]++
	changed := []*ledger.Node{o.node}
	for _, c := range o.victims {
		x.choose(c)
		for member := range x.unitOf(c) {
			x.victims = append(x.victims, member)
			if n := x.l.Node(member.Node); n != changed[len(changed)-1] && x.allowed[n] {
				changed = append(changed, n)
			}
		}
	}
	for _, n := range changed {
		if next, found := x.optionOn(n); found {
			heap.Push(&x.options, next)
		}
	}
}

// fitsOn reports whether the planned slots on a node, and some more, would be free.
func (x *plan) fitsOn(n *ledger.Node, more int) bool {
	x.in.effort += len(n.Containers) + 1
	freed := x.forecast.FreeWithout(n, func(c *ledger.Container) bool { return c.Stop != 0 || x.isChosen(c) }).Minus(n.Free())
	room := x.index.RoomIfYielded(n, x.displaces).Plus(freed)
	return x.index.Slots(x.request, n, room) >= x.slotsOn[n]+more
}

func (x *plan) hasHeadroom(q *ledger.PartitionQueue) bool {
	b := x.shares.Bounds(q)
	if !b.Capped {
		return true
	}
	taken := q.Used.Plus(q.Reserved).Minus(x.displaced[q]).Minus(q.Stopping).Minus(x.losing[q])
	// Taking back lent nodes gives a request no right to headroom that another holds.
	if own := x.l.Holding(x.request); x.owed == nil && own.Unclaimed() == 0 && own.HeadroomAt == nil {
		taken.Add(q.Held, 1)
	}
	return x.shape.Total.Fits(b.Max.Minus(taken))
}

// makeHeadroom adds victims under each max that is still in the way, and reports whether there were enough.
func (x *plan) makeHeadroom() bool {
	for q := x.leaf; q != nil; q = q.Parent {
		if x.hasHeadroom(q) {
			continue
		}
		victims, found := x.cheapest(slices.Values(x.runningUnder(q)), func() bool { return x.hasHeadroom(q) })
		if !found {
			return false
		}
		for _, c := range victims {
			x.choose(c)
			x.victims = slices.AppendSeq(x.victims, x.unitOf(c))
		}
	}
	return true
}

func (x *plan) runningUnder(q *ledger.PartitionQueue) (under []*ledger.Container) {
	for n := range x.l.Nodes().All {
		x.in.effort += len(n.Containers) + 1
		for c := range x.l.RunningOn(n) {
			if q.Contains(x.leafOf(c)) {
				under = append(under, c)
			}
		}
	}
	return under
}

// spareNeedless lets off the victims that later ones have made needless, the dearest first.
func (x *plan) spareNeedless() {
	if len(x.slots) == 1 && x.crowded == nil {
		return
	}
	judgedGangs := map[*ledger.Request]bool{}
	for _, c := range slices.Backward(slices.SortedFunc(slices.Values(x.victims), x.compareVictims)) {
		r := x.l.RequestOf(c)
		if judgedGangs[r] {
			continue
		}
		judgedGangs[r] = r.Gang
		x.letOff(c)
		if !x.holdsWithout(c) {
			x.choose(c)
		}
	}
	x.victims = slices.DeleteFunc(x.victims, func(c *ledger.Container) bool { return !x.isChosen(c) })
}

// holdsWithout reports whether the plan still has its room and headroom, now that a container's unit has been let off.
func (x *plan) holdsWithout(c *ledger.Container) bool {
	for member := range x.unitOf(c) {
		if n := x.l.Node(member.Node); x.slotsOn[n] > 0 && !x.fitsOn(n, 0) {
			return false
		}
	}
	for q := x.leaf; q != nil; q = q.Parent {
		if !x.hasHeadroom(q) {
			return false
		}
	}
	return true
}
