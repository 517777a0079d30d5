package preempt

import (
	"cmp"
	"math/bits"
	"slices"

	"example.com/allot/scheduler/internal/gpus"
	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/scheduler/internal/resource"
)

// option is a way to make one slot on a node. Each victim stands for its whole unit.
type option struct {
	node    *ledger.Node
	victims []*ledger.Container
	cost    cost
	// version is that of the node when the option was listed. A later option replaces it.
	version int
}

func (o option) compare(other option) int {
	return cmp.Or(o.cost.compare(other.cost), cmp.Compare(o.node.ID, other.node.ID))
}

// options is a heap, the cheapest first.
type options []option

func (h options) Len() int           { return len(h) }
func (h options) Less(i, j int) bool { return h[i].compare(h[j]) < 0 }
func (h options) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *options) Push(o any)        { *h = append(*h, o.(option)) }

func (h *options) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}

// cost counts the containers that some victims take with them. Its fields are compared in this order.
type cost struct {
	masters, unborrowed, all int
	// outside counts those that free no headroom under a max that is in the way.
	outside int
	dearest rank
}

func (x *plan) costOf(victims []*ledger.Container) (total cost) {
	for i, c := range victims {
		count, own := 1, x.rankOf(c)
		if r := x.l.RequestOf(c); r.Gang {
			count = int(r.Running)
		}
		total.all += count
		if own.master {
			total.masters += count
		}
		if !own.borrows {
			total.unborrowed += count
		}
		if x.crowded != nil && !x.crowded.Contains(x.leafOf(c)) {
			total.outside += count
		}
		if i == 0 || own.compare(total.dearest) > 0 {
			total.dearest = own
		}
	}
	return total
}

func (c cost) compare(other cost) int {
	return cmp.Or(c.masters-other.masters, c.unborrowed-other.unborrowed, c.all-other.all, c.outside-other.outside, c.dearest.compare(other.dearest))
}

// optionOn returns the cheapest way that it finds to make one more slot on a node.
func (x *plan) optionOn(n *ledger.Node) (option, bool) {
	x.in.effort++
	if x.lacksBeyondMin(n) {
		return option{}, false
	}
	var need resource.Vector
	need.Add(x.shape.Size, x.slotsOn[n]+1)
	room := x.roomOn(n)
	enough := func() bool { return x.fits(n, room, 1) }
	lacking := shortfall(need, x.usable(n, room, false)).Named()
	switch {
	case lacking&x.over != 0:
		return option{}, false
	case enough():
		return option{node: n}, !x.takesOnlyReserved(n, need)
	}
	candidates := x.shortlist(x.siteOn(n), lacking, shortfall(need, x.usable(n, room.Plus(x.freedOn(n)), true)))
	victims, found := x.cheapest(candidates, x.byDevice(n, candidates), lacking, enough)
	return option{node: n, victims: victims, cost: x.costOf(victims)}, found
}

// lacksBeyondMin reports whether a node, even without reservations, lacks something that the plan may take from nobody.
// It is a quick way to pass over most nodes of a full cluster.
func (x *plan) lacksBeyondMin(n *ledger.Node) bool {
	for rest := x.over; rest != 0; rest &= rest - 1 {
		i := bits.TrailingZeros16(rest)
		if x.shape.Size.At(i) > max(n.Capacity.At(i)-n.Used.At(i)+n.Stopping.At(i), 0) {
			return true
		}
	}
	return false
}

// takesOnlyReserved reports whether room that needs no victim is reserved in what the request's min does not cover.
// Where vcores run out first, most queues are below their min in memory. If that alone displaced reservations,
// small requests would starve large ones. GPUs and the like are never so plentiful.
func (x *plan) takesOnlyReserved(n *ledger.Node, need resource.Vector) bool {
	const common = 1<<resource.Memory | 1<<resource.VCores
	room := gpus.Case{Gone: gpus.IsStopping, Kept: gpus.AllReservations}.Usable(x.l, n, x.shape.Size, n.Free().Plus(n.Stopping).Minus(n.Reserved))
	return x.wanted&^common == 0 && shortfall(need, room).Named()&x.over != 0
}

// cheapest returns the cheapest victims that it finds among some candidates, with which enough holds.
// The true minimum is a knapsack problem. This tries the cheapest first, each alone, the largest first, and any further orders.
func (x *plan) cheapest(candidates []*ledger.Container, orders [][]*ledger.Container, lacking resources, enough func() bool) (best []*ledger.Container, found bool) {
	try := func(inTurn []*ledger.Container) {
		victims, suffice := x.gather(inTurn, lacking, enough)
		if suffice && (!found || x.costOf(victims).compare(x.costOf(best)) < 0) {
			best, found = victims, true
		}
	}

	slices.SortFunc(candidates, x.compareVictims)
	try(candidates)
	if found && x.costOf(best).all == 1 && best[0] == candidates[0] {
		return best, true
	}

	// Of one request's containers on one GPU, the first is the cheapest and the rest free no more.
	tried := map[[2]int]bool{}
	for i, c := range candidates {
		if alike := [2]int{int(c.Request), gpus.SharedBy(x.l, c)}; !tried[alike] {
			tried[alike] = true
			try(candidates[i : i+1])
		}
	}

	slices.SortStableFunc(candidates, func(a, b *ledger.Container) int {
		return cmp.Or(falseFirst(x.l.RequestOf(a).IsMaster(), x.l.RequestOf(b).IsMaster()), x.covered(b).Compare(x.covered(a)))
	})
	try(candidates)
	for _, order := range orders {
		try(order)
	}
	return best, found
}

// covered returns the largest part that a container holds of any resource that the plan needs.
func (x *plan) covered(c *ledger.Container) resource.Ratio {
	_, part := x.sizeOf(c).Dominant(x.shape.Size)
	return part
}

// gather takes candidates in turn, while their queues can spare them, until they are enough.
// It then lets off those that it can, the dearest first, and leaves the plan as it was.
func (x *plan) gather(candidates []*ledger.Container, lacking resources, enough func() bool) (victims []*ledger.Container, suffice bool) {
	for i := 0; i < len(candidates) && !suffice; i++ {
		if c := candidates[i]; x.mayStop(c, lacking) {
			x.choose(c)
			victims = append(victims, c)
			suffice = enough()
		}
	}
	slices.SortFunc(victims, x.compareVictims)
	for i := len(victims) - 1; suffice && len(victims) > 1 && i >= 0; i-- {
		x.letOff(victims[i])
		if enough() {
			victims = slices.Delete(victims, i, i+1)
		} else {
			x.choose(victims[i])
		}
	}
	for _, c := range victims {
		x.letOff(c)
	}
	return victims, suffice
}
