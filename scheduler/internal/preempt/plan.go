package preempt

import (
	"container/heap"
	"slices"

	"example.com/allot/scheduler/internal/fit"
	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/scheduler/internal/resource"
	"example.com/allot/scheduler/internal/rows"
)

// plan finds free room and victims together, for one container or one whole gang at a time. It changes nothing until it
// is carried out. It then serves the next container of the same kind, for which it need not rank the nodes again.
type plan struct {
	*Preemption
	attempt
	in      *partition
	watched *watchedLeaf
	request *ledger.Request

	// allowed has the nodes that the request may go to, and versions counts how often each has been ranked again.
	allowed  rows.Set[ledger.NodeID]
	versions map[*ledger.Node]int
	// domains is only for a gang that has to stay in one. The nodes of confinedTo are then all that are allowed.
	domains    [][]*ledger.Node
	confinedTo []*ledger.Node
	// sites has the nodes on which it has looked for victims, and under the queues whose max has been in the way.
	sites map[*ledger.Node]*site
	under map[*ledger.PartitionQueue]*site
	// options has a way to make one slot on each node that has one. Each may have become dearer since.
	options options
	// followed counts the partition's touched nodes for which the options are up to date, and outdated has further nodes for which they are not.
	followed int
	outdated []ledger.NodeID
	// particular has the nodes whose options could be cheaper for another queue.
	particular []ledger.NodeID

	// couldPress is set once it has spared a container that a pressing plan would not.
	couldPress bool

	// crowded is the highest queue whose max is in the way. Victims under it free both room and headroom.
	crowded *ledger.PartitionQueue
	// displaced has, for each queue with a max above the request, the reservations there that give way.
	displaced map[*ledger.PartitionQueue]resource.Vector

	slots     []*ledger.Node
	slotsOn   map[*ledger.Node]int
	victims   []*ledger.Container
	chosen    map[unit]bool
	gangSizes map[*ledger.Request]int
	// losing has what the victims hold in each queue, and freed what those that are in no gang hold on each node.
	losing map[*ledger.PartitionQueue]resource.Vector
	freed  map[ledger.NodeID]resource.Vector
}

// newPlan ranks the nodes that a filter allows.
func (x *Preemption) newPlan(p *partition, leaf *watchedLeaf, of attempt, f *fit.Filter) *plan {
	made := &plan{
		Preemption: x, attempt: of, in: p, watched: leaf, followed: len(p.touched),
		versions: map[*ledger.Node]int{}, sites: map[*ledger.Node]*site{}, under: map[*ledger.PartitionQueue]*site{},
	}
	if f.Shape.Within != "" {
		made.listDomains(f)
		return made
	}
	made.begin(f.Request)
	f.EachLargeEnough(func(n *ledger.Node) bool {
		if n.Open() {
			made.allowed.Add(n.ID)
			made.rankNode(n)
		}
		return true
	})
	return made
}

// turnTo has the plan serve another attempt of the same kind.
func (x *plan) turnTo(of attempt, leaf *watchedLeaf) {
	if of != x.attempt {
		x.outdated, x.particular = x.particular, nil
	}
	x.attempt, x.watched = of, leaf
}

// rankNode lists a node's option.
func (x *plan) rankNode(n *ledger.Node) {
	if o, found := x.optionOn(n); found {
		o.version = x.versions[n]
		heap.Push(&x.options, o)
	}
}

// rankNodes lists the option of each of some nodes once, in place of any that it had.
func (x *plan) rankNodes(nodes []ledger.NodeID) {
	for _, id := range slices.Compact(slices.Sorted(slices.Values(nodes))) {
		if x.allowed.Has(id) {
			n := x.l.Node(id)
			x.versions[n]++
			x.rankNode(n)
		}
	}
}

// begin empties the plan for a request, and keeps its ranking of the nodes.
func (x *plan) begin(r *ledger.Request) {
	x.request, x.slots, x.slotsOn, x.victims = r, nil, map[*ledger.Node]int{}, nil
	x.chosen, x.gangSizes, x.freed = map[unit]bool{}, map[*ledger.Request]int{}, map[ledger.NodeID]resource.Vector{}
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
	if q.Reserved.Equal(q.Claimed) {
		return sum
	}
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

// outranks holds for the plan's own request. A plan for a min outranks every other too, and
// one for a fair share those that are not within another queue's min.
func (x *plan) outranks(holder *ledger.Request) bool {
	switch {
	case holder == x.request || x.wanted != 0:
		return true
	case x.owed == nil:
		return false
	}
	g := x.shares.Guarantor(x.l.Owner(holder).Queue)
	if g == nil || g.Contains(x.leaf) {
		return true
	}
	size, least := x.l.Shape(holder).Total, x.shares.Bounds(g).Min
	guaranteed := size.Named() & least.Named()
	return guaranteed == 0 || guaranteed&shortfall(g.Used.Plus(size), least).Named() != 0
}

// find plans a request's next container or gang, and reports whether there is a whole plan.
func (x *plan) find(r *ledger.Request) bool {
	if x.shape.Within != "" {
		return x.findWithin(r)
	}
	x.begin(r)
	x.rankNodes(append(x.outdated, x.in.touched[x.followed:]...))
	x.outdated, x.followed = nil, len(x.in.touched)
	if !x.takeSlots() || !x.makeHeadroom() {
		return false
	}
	x.spareNeedless()
	return x.isWorthwhile()
}

// isWorthwhile is for a whole plan. Without victims, the request must be waiting for some that were stopped before, or for a reservation that it outranks.
func (x *plan) isWorthwhile() bool {
	return len(x.victims) > 0 || x.owed != nil || slices.ContainsFunc(x.slots, func(n *ledger.Node) bool { return n.Borrowers > 0 })
}

// takeSlots takes the cheapest slots, and reports whether there were enough.
func (x *plan) takeSlots() bool {
	for len(x.slots) < x.shape.Together() {
		if len(x.options) == 0 {
			return false
		}
		ranked := heap.Pop(&x.options).(option)
		if ranked.version != x.versions[ranked.node] {
			continue
		}
		switch current, found := x.optionOn(ranked.node); {
		case !found:
		case current.compare(ranked) > 0:
			current.version = ranked.version
			heap.Push(&x.options, current)
		default:
			x.takeSlot(current)
		}
	}
	return true
}

func (x *plan) takeSlot(o option) {
	x.slots = append(x.slots, o.node)
	x.slotsOn[o.node]++
	earlier := len(x.victims)
	x.take(o.victims)
	if len(x.slots) == x.shape.Together() {
		return
	}
	changed := []ledger.NodeID{o.node.ID}
	for _, c := range x.victims[earlier:] {
		changed = append(changed, c.Node)
	}
	x.rankNodes(changed)
}

// take adds some containers to the victims, each with its whole unit.
func (x *plan) take(victims []*ledger.Container) {
	for _, c := range victims {
		x.choose(c)
		x.victims = slices.AppendSeq(x.victims, x.unitOf(c))
	}
}

// roomOn returns the room that the plan has on a node without any victim of its own.
func (x *plan) roomOn(n *ledger.Node) resource.Vector {
	room := n.Free().Plus(n.Stopping).Minus(n.Reserved)
	for _, res := range x.unclaimedOn(n) {
		switch {
		case res.Ended, res.Claimed:
		case x.displaces(res):
			room.Add(x.l.Shape(res.Request).Size, 1)
		default:
			x.particular = append(x.particular, n.ID)
		}
	}
	return room
}

// freedOn returns what the plan's victims hold on a node.
func (x *plan) freedOn(n *ledger.Node) resource.Vector {
	if len(x.chosen) == 0 {
		return resource.Vector{}
	}
	freed := x.freed[n.ID]
	for _, gang := range x.siteOn(n).gangs {
		if x.isChosen(gang.first) {
			freed.Add(x.sizeOf(gang.first), gang.members)
		}
	}
	return freed
}

// fits reports whether the planned slots on a node, and some more, fit in its room and what the victims free.
func (x *plan) fits(n *ledger.Node, room resource.Vector, more int) bool {
	return x.index.Slots(x.request, n, x.usable(n, room.Plus(x.freedOn(n)), true)) >= x.slotsOn[n]+more
}

// headroomIn returns what the plan has under a queue's max without any victim of its own.
func (x *plan) headroomIn(q *ledger.PartitionQueue) resource.Vector {
	taken := q.Used.Plus(q.Reserved).Minus(x.displaced[q]).Minus(q.Stopping)
	// Taking back lent nodes gives a request no right to headroom that another holds.
	if x.owed == nil && !x.holdsUnclaimed(x.request) {
		taken.Add(q.Held, 1)
	}
	return x.shares.Bounds(q).Max.Minus(taken)
}

func (x *plan) hasHeadroom(q *ledger.PartitionQueue) bool {
	return !x.shares.Bounds(q).Capped || x.shape.Total.Fits(x.headroomIn(q).Plus(x.losing[q]))
}

// makeHeadroom adds victims under each max that is still in the way, and reports whether there were enough.
func (x *plan) makeHeadroom() bool {
	for q := x.leaf; q != nil; q = q.Parent {
		if !x.shares.Bounds(q).Capped {
			continue
		}
		headroom := x.headroomIn(q)
		lacking := shortfall(x.shape.Total, headroom).Named()
		if lacking&x.over != 0 {
			return false
		}
		if x.hasHeadroom(q) {
			continue
		}
		candidates := x.shortlist(x.siteUnder(q), lacking, shortfall(x.shape.Total, headroom.Plus(x.losing[q])))
		victims, found := x.cheapest(candidates, nil, lacking, func() bool { return x.hasHeadroom(q) })
		if !found {
			return false
		}
		x.take(victims)
	}
	return true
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
	x.relist(slices.DeleteFunc(slices.Clone(x.victims), x.isChosen))
	x.victims = slices.DeleteFunc(x.victims, func(c *ledger.Container) bool { return !x.isChosen(c) })
}

// holdsWithout reports whether the plan still has its room and headroom, now that a container's unit has been let off.
func (x *plan) holdsWithout(c *ledger.Container) bool {
	for member := range x.unitOf(c) {
		if n := x.l.Node(member.Node); x.slotsOn[n] > 0 && !x.fits(n, x.roomOn(n), 0) {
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
