package scheduler

import (
	"slices"

	"example.com/allot/scheduler/nodes"
	"example.com/allot/scheduler/resource"
	"example.com/allot/schemas"
)

// A gang's members are alike, so it fits exactly if the nodes have enough slots between them,
// and taking any slot leaves one fewer. No order of placing them can go wrong.

// berth is where one member of a gang goes.
type berth struct {
	node     *node
	distance reach
}

// gangRoom returns the choice of nodes for a whole gang, or none. On reserved nodes it may
// use the room of its own reservations, and of those that yield; it takes those first if eager.
func (x *siting) gangRoom(yields func(*reservation) bool, eager bool) choice {
	r, pool := x.request, &x.partition.pool
	size := r.shape.size
	var onReserved []*node
	pool.EachReserved(size, func(candidate *nodes.Node) bool {
		if n := x.s.nodes.get(candidate.ID); x.takes(n) {
			kept := n.takenBeside(func(res *reservation) bool { return res.request == r || yields != nil && yields(res) })
			for range x.afford(n, min(size.Times(kept, n.Capacity), r.count-len(onReserved))) {
				onReserved = append(onReserved, n)
			}
		}
		return len(onReserved) < r.count
	})
	x.only = func(n *node) bool { return len(n.reservations) == 0 }
	q, unreserved := x.query(x.reach), 0
	pool.EachWithRoom(&q, func(n *nodes.Node) bool {
		unreserved += x.afford(x.s.nodes.get(n.ID), size.Times(n.Used, n.Capacity))
		return unreserved < r.count
	})
	if len(onReserved)+unreserved < r.count {
		x.only = nil
		return choice{}
	}
	if !eager {
		onReserved = onReserved[:max(r.count-unreserved, 0)]
	}
	chosen := x.tryOut(r.count - len(onReserved))
	x.only = nil
	c := x.onAll(actStart, slices.Concat(onReserved, chosen))
	if own := r.reservations(); len(own) > 0 && yields == nil {
		c.reservation = own[0]
	}
	return c
}

func (x *siting) onAll(act act, nodes []*node) choice {
	berths := make([]berth, len(nodes))
	for i, n := range nodes {
		berths[i] = berth{n, x.distance(n)}
	}
	return choice{act: act, request: x.request, node: nodes[0], berths: &berths}
}

// tryOut returns the nodes that count containers would get one after another, and leaves all as it was.
func (x *siting) tryOut(count int) (chosen []*node) {
	charge := func(n *node, times int) {
		n.Used.Add(x.request.shape.size, times)
		n.tried += times
		x.partition.pool.Changed(&n.Node)
	}
	for range count {
		n := x.best()
		charge(n, 1)
		chosen = append(chosen, n)
	}
	for _, n := range chosen {
		charge(n, -1)
	}
	return chosen
}

// takenBeside returns what is used or reserved on n, without the reservations that give way.
func (n *node) takenBeside(givesWay func(*reservation) bool) resource.Vector {
	taken := slices.Clone(n.Used)
	for _, res := range n.reservations {
		if !givesWay(res) {
			taken.Add(res.request.shape.size, 1)
		}
	}
	return taken
}

// gangReservation returns a node for each member to wait on, or nil. As with single
// containers, it waits for other apps' masters only if it must, and never for its own.
func (x *siting) gangReservation() []*node {
	r := x.request
	chosen := x.reservable(func(n *node) resource.Vector { return n.masters })
	if chosen == nil && x.s.runsMasters() {
		chosen = x.reservable(func(n *node) resource.Vector { return n.ownMasters(r) })
	}
	return chosen
}

// reservable is gangReservation beside what is to stay on each node.
func (x *siting) reservable(stays func(*node) resource.Vector) []*node {
	size := x.request.shape.size
	most := func(n *node) int { return x.afford(n, size.Times(stays(n), n.Capacity)) }
	x.only = func(n *node) bool { return n.Reserved.IsZero() && n.Open() && most(n) > 0 }
	defer func() { x.only = nil }()
	q, slots := x.query(x.reach), 0
	x.partition.pool.EachLargeEnough(&q, func(n *nodes.Node) bool {
		slots += most(x.s.nodes.get(n.ID))
		return slots < x.request.count
	})
	if slots < x.request.count {
		return nil
	}
	if chosen := x.soonest(&q, most); chosen != nil {
		return chosen
	}
	return x.nearestSlots(&q, most)
}

// soonest returns slots that are all free by the earliest time at which enough are, if estimates say when that is.
// Of those it takes the ones that come last, which delays nothing and leaves most room to others meanwhile.
func (x *siting) soonest(q *nodes.Query, most func(*node) int) []*node {
	p, size, count := x.partition, x.request.shape.size, x.request.count
	if p.ending.Empty() {
		return nil
	}
	var slots []*node
	listed, staying := map[*node]int{}, map[*node]resource.Vector{}
	list := func(n *node, taken resource.Vector) {
		for free := min(size.Times(taken, n.Capacity), most(n), count); listed[n] < free; listed[n]++ {
			slots = append(slots, n)
		}
	}
	p.pool.EachWithRoom(q, func(n *nodes.Node) bool {
		list(x.s.nodes.get(n.ID), n.Used)
		return len(slots) < count
	})
	var at schemas.Time
	for e := range p.ending.All {
		if len(slots) >= count && e.at > at {
			break
		}
		if n := e.task.node; e.at > x.s.now && n.partition == p && x.takes(n) {
			taken, started := staying[n]
			if !started {
				taken = slices.Clone(n.Used)
			}
			taken.Add(e.task.request.shape.size, -1)
			at, staying[n] = e.at, taken
			list(n, taken)
		}
	}
	if len(slots) < count {
		return nil
	}
	return slots[len(slots)-count:]
}

// nearestSlots takes what is free, then one slot on each of the nodes nearest to fitting, and then more on those.
func (x *siting) nearestSlots(q *nodes.Query, most func(*node) int) (slots []*node) {
	pool, size, count := &x.partition.pool, x.request.shape.size, x.request.count
	var chosen []*node
	taken := map[*node]int{}
	take := func(n *node, upTo int) {
		for ; taken[n] < min(upTo, most(n)) && len(slots) < count; taken[n]++ {
			slots = append(slots, n)
		}
	}
	for len(slots) < count {
		found := pool.Nearest(q)
		if found == nil {
			break
		}
		n := x.s.nodes.get(found.ID)
		take(n, max(size.Times(n.Used, n.Capacity), 1))
		// The index passes over a node that looks reserved.
		n.Reserved.Add(size, 1)
		pool.Changed(found)
		chosen = append(chosen, n)
	}
	for _, n := range chosen {
		n.Reserved.Add(size, -1)
		pool.Changed(&n.Node)
	}
	for len(slots) < count {
		chosen = slices.DeleteFunc(chosen, func(n *node) bool { return taken[n] == most(n) })
		for _, n := range chosen {
			take(n, taken[n]+1)
		}
	}
	return slots
}
