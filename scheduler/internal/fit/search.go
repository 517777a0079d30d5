package fit

import (
	"cmp"
	"math/bits"
	"slices"

	"example.com/allot/scheduler/internal/btree"
	"example.com/allot/scheduler/internal/gpus"
	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/scheduler/internal/resource"
	"example.com/allot/scheduler/internal/terms"
)

// query describes the node that a container needs.
type query struct {
	size    resource.Vector
	require terms.Selector
	// If only is set, the node must be one of nodes or in one of racks.
	only  bool
	nodes []*ledger.Node
	racks []string
	// filter, unless it is nil, has the last word.
	filter *Filter
	// pack asks for the fullest node even where the placement spreads.
	pack bool
}

func shapeQuery(sh *ledger.Shape) *query { return &query{size: sh.Size, require: sh.Require} }

func (q *query) allows(n *node) bool {
	return (len(q.require) == 0 || q.require.Matches(n.labels)) && (q.filter == nil || q.filter.allows(n.of))
}

func (x *Index) at(e *btree.Entry[extent]) *node { return x.nodes.At(ledger.NodeID(e.ID)) }

// eachClass visits the classes that cover every node that q may take, its own list of
// nodes aside. It leaves out those whose nodes are all too small, or all close too soon.
func (p *pool) eachClass(q *query, visit func(*class)) {
	in := func(g *group) {
		for _, c := range g.sorted() {
			if !c.nodes.Empty() && q.size.Fits(c.ceiling) && (q.filter == nil || !q.filter.outlasts(c.closesBy)) {
				visit(c)
			}
		}
	}
	switch {
	case q.only:
		for _, rack := range q.racks {
			in(p.groups[Tag{Rack: rack}])
		}
	case len(q.require) > 0:
		narrowest := p.narrowest(q.require)
		for _, value := range narrowest.Values {
			in(p.groups[Tag{Label: narrowest.Key, Value: value}])
		}
	default:
		in(p.all)
	}
}

// narrowest returns the requirement that the fewest nodes meet.
func (p *pool) narrowest(s terms.Selector) (best terms.Requirement) {
	fewest := -1
	for _, r := range s {
		count := 0
		for _, value := range r.Values {
			if g := p.groups[Tag{Label: r.Key, Value: value}]; g != nil {
				count += len(g.members)
			}
		}
		if fewest < 0 || count < fewest {
			best, fewest = r, count
		}
	}
	return best
}

// mostStranding is how many nodes a search looks at on which the container would strand
// a scarce resource, before it looks only at those with room to spare.
const mostStranding = 256

// nodeSearch is a search for the node with room that the placement prefers.
//
// Nodes with a scarce resource to spare that the container does not need come last. Before
// them, where the placement packs, come those on which it would strand one that it needs.
type nodeSearch struct {
	q *query
	// named has the resources that the container needs, and scarce those of them that are.
	named, scarce uint16
	need          extent
	// backward reverses the placement's order, and avoidsStranding adds the rule above.
	backward, avoidsStranding bool
	stranding                 int

	best  *node
	waste int
}

// best returns the node that the placement prefers for q, or nil.
func (x *Index) best(p *pool, q *query) *node {
	named := q.size.Named()
	c := nodeSearch{q: q, named: named, scarce: named >> resource.FirstScarce << resource.FirstScarce, need: extentOf(q.size)}
	c.backward, c.avoidsStranding = q.pack && x.spread, c.scarce != 0 && !x.spread
	// A count of stranding nodes depends on the order in which they are met, and only the classes have one.
	if q.only && !c.avoidsStranding && p.areSmall(q.racks) {
		c.scanRacks(p)
	} else {
		p.eachClass(q, func(in *class) { c.searchClass(x, in) })
	}
	for _, listed := range q.nodes {
		if listed.Open() {
			c.consider(x.nodes.At(listed.ID))
		}
	}
	return c.best
}

func (c *nodeSearch) searchClass(x *Index, in *class) {
	if in.kind.is(closedKind) || c.scarce&^in.kind.spare() != 0 {
		return
	}
	admits := func(e *extent) bool { return e.covers(c.need) }
	visit := func(e *btree.Entry[extent]) bool { return c.mayWin(in.kind, e.Key) && c.consider(x.at(e)) }
	if c.backward {
		in.nodes.WalkBackward(admits, visit)
	} else {
		in.nodes.Walk(admits, visit)
	}
}

func (p *pool) areSmall(racks []string) bool {
	return !slices.ContainsFunc(racks, func(rack string) bool {
		g := p.groups[Tag{Rack: rack}]
		return g != nil && len(g.members) > mostScanned
	})
}

func (c *nodeSearch) scanRacks(p *pool) {
	for _, rack := range c.q.racks {
		for _, n := range p.groups[Tag{Rack: rack}].scanned() {
			if c.q.size.Fits(n.room) && !n.kind.is(closedKind) && c.mayWin(n.kind, n.key()) {
				c.consider(n)
			}
		}
	}
}

func (c *nodeSearch) wasteOf(k kind) int { return 2 * bits.OnesCount16(k.spare()&^c.named) }

func (c *nodeSearch) beats(waste int, key btree.Key) bool {
	return c.best == nil || waste < c.waste || waste == c.waste && key.Before(c.best.key()) != c.backward
}

// mayWin is false if neither the node with a key nor any after it in its class can win. It spares reading the node.
func (c *nodeSearch) mayWin(k kind, key btree.Key) bool {
	// Stranding nodes are counted as they are met, so then none is passed over.
	return c.avoidsStranding || c.beats(c.wasteOf(k), key)
}

// consider enters a node, and reports whether one after it in its class may still be better.
func (c *nodeSearch) consider(n *node) (goOn bool) {
	if !c.q.size.Fits(n.room) || !c.q.allows(n) {
		return true
	}
	waste, strands := c.wasteOf(n.kind), c.avoidsStranding && n.strands(c.q.size)
	if strands {
		waste++
		c.stranding++
	}
	if c.beats(waste, n.key()) {
		c.best, c.waste = n, waste
	}
	// Only the index keeps this from becoming a scan, and it cannot find the nodes whose last GPU the container would take.
	if strands && c.stranding == mostStranding {
		roomier := extentOf(c.q.size.Plus(c.q.size))
		c.need.memory, c.need.vcores = roomier.memory, roomier.vcores
	}
	return strands
}

// each visits, until visit returns false, the nodes of q that may have so much room. Their
// order depends only on their state, though it is not the placement's.
func (x *Index) each(p *pool, q *query, need extent, visit func(*node) bool) {
	goOn := true
	p.eachClass(q, func(c *class) {
		goOn = goOn && c.nodes.Walk(func(e *extent) bool { return e.covers(need) }, func(e *btree.Entry[extent]) bool { return visit(x.at(e)) })
	})
	for _, listed := range q.nodes {
		goOn = goOn && (!listed.Ready || len(q.racks) > 0 && q.filter.preferred.hasRack(listed.Rack) || visit(x.nodes.At(listed.ID)))
	}
}

// eachLargeEnough visits the nodes that could take q if they were empty.
func (x *Index) eachLargeEnough(p *pool, q *query, visit func(*node) bool) {
	x.each(p, q, extent{}, func(n *node) bool { return !q.size.Fits(n.of.Capacity) || !q.allows(n) || visit(n) })
}

// eachWithRoom visits the nodes that have room for q.
func (x *Index) eachWithRoom(p *pool, q *query, visit func(*node) bool) {
	x.each(p, q, extentOf(q.size), func(n *node) bool {
		return n.kind.is(closedKind) || !q.size.Fits(n.room) || !q.allows(n) || visit(n)
	})
}

// nearest returns the node without a reservation that could take q if it were empty, and lacks the least now.
func (x *Index) nearest(p *pool, q *query) (best *node) {
	consider := func(n *node) {
		if best == nil || cmp.Or(lack(q.size, n.room).Compare(lack(q.size, best.room)), compareKeys(n, best)) < 0 {
			best = n
		}
	}
	p.eachClass(q, func(c *class) {
		if c.kind.is(closedKind | reservedKind) {
			return
		}
		if n := x.nearestIn(c, q); n != nil {
			consider(n)
		}
	})
	for _, listed := range q.nodes {
		if n := x.nodes.At(listed.ID); listed.Open() && !n.kind.is(reservedKind) && q.size.Fits(listed.Capacity) && q.allows(n) {
			consider(n)
		}
	}
	return best
}

func compareKeys(a, b *node) int {
	return cmp.Or(cmp.Compare(a.order, b.order), cmp.Compare(a.id, b.id))
}

// nearestIn returns the first of a class's nodes that lack the least.
func (x *Index) nearestIn(c *class, q *query) (best *node) {
	moreThanAnyLacks := resource.Ratio{Part: 2, Of: 1}
	least := moreThanAnyLacks
	consider := func(e *btree.Entry[extent]) bool {
		n := x.at(e)
		if own := lack(q.size, n.room); own.Compare(least) < 0 && q.size.Fits(n.of.Capacity) && q.allows(n) {
			best, least = n, own
		}
		return true
	}
	// Usually some node is as near as the summary allows. Looking for it first saves
	// visiting every nearer node on the way from the fullest.
	bound := c.nodes.Summary().leastLack(q.size)
	c.nodes.Walk(func(e *extent) bool { return least.Compare(bound) > 0 && e.leastLack(q.size).Compare(bound) <= 0 }, consider)
	if least.Compare(bound) > 0 {
		best, least = nil, moreThanAnyLacks
		c.nodes.Walk(func(e *extent) bool { return e.leastLack(q.size).Compare(least) < 0 }, consider)
	}
	return best
}

// EachReserved visits, in the placement's order and until visit returns false, the nodes with a reservation that have size free.
func (x *Index) EachReserved(of *ledger.Partition, size resource.Vector, visit func(*ledger.Node) bool) {
	if len(of.Holders) == 0 {
		return
	}
	need := extentOf(size)
	x.settled(of).reserved.Walk(func(e *extent) bool { return e.covers(need) }, func(e *btree.Entry[extent]) bool {
		n := x.at(e).of
		return !size.Fits(n.Free()) || visit(n)
	})
}

// The questions below are about a shape, whatever else its requests ask for. So a "no" holds for them all.

// HasRoom reports whether the nodes have room for as many containers of a shape as start at once.
func (x *Index) HasRoom(of *ledger.Partition, sh *ledger.Shape) bool {
	missing := sh.Together()
	x.eachWithRoom(x.settled(of), shapeQuery(sh), func(n *node) bool {
		missing -= sh.Size.Times(gpus.Unreserved(x.l, n.of, sh.Size))
		return missing > 0
	})
	return missing <= 0
}

// CouldFit is HasRoom if the nodes were empty.
func (x *Index) CouldFit(of *ledger.Partition, sh *ledger.Shape) bool {
	missing := sh.Together()
	x.eachLargeEnough(x.settled(of), shapeQuery(sh), func(n *node) bool {
		missing -= sh.Size.Times(n.of.Capacity)
		return missing > 0
	})
	return missing <= 0
}

// CanReserve reports whether any node could be reserved for a shape.
func (x *Index) CanReserve(of *ledger.Partition, sh *ledger.Shape) bool {
	return x.nearest(x.settled(of), shapeQuery(sh)) != nil
}

// FitsIfYielded reports whether a shape fits on any reserved node, once the reservations that yield are gone.
func (x *Index) FitsIfYielded(of *ledger.Partition, sh *ledger.Shape, yields func(*ledger.Reservation) bool) (fits bool) {
	x.EachReserved(of, sh.Size, func(n *ledger.Node) bool {
		fits = sh.Require.Matches(n.Labels) && sh.Size.Fits(x.RoomIfYielded(n, sh.Size, yields))
		return !fits
	})
	return fits
}

// RoomIfYielded returns what is free on a node for containers of a size, beside those of its reservations that do not yield.
func (x *Index) RoomIfYielded(n *ledger.Node, size resource.Vector, yields func(*ledger.Reservation) bool) resource.Vector {
	room := n.Free()
	for _, res := range n.Reservations {
		if !yields(res) {
			room.Add(x.l.Shape(res.Request).Size, -1)
		}
	}
	return gpus.Case{Kept: func(res *ledger.Reservation) bool { return !yields(res) }}.Usable(x.l, n, size, room)
}

// MayHaveRoom is false only if no node has room for size.
func (x *Index) MayHaveRoom(of *ledger.Partition, size resource.Vector) bool {
	return x.best(x.settled(of), &query{size: size}) != nil
}

// MayReserve is false only if no node could be reserved for size. It takes no search.
func (x *Index) MayReserve(of *ledger.Partition, size resource.Vector) (may bool) {
	x.settled(of).eachClass(&query{size: size}, func(c *class) { may = may || !c.kind.is(closedKind|reservedKind) })
	return may
}
