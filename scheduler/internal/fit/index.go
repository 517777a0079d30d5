// Package fit says where a container can go. It has the index of free room, which finds the best
// node without looking at those that cannot take it, and the one answer to "does it fit here": a Filter.
package fit

import (
	"iter"
	"maps"
	"slices"

	"example.com/allot/scheduler/internal/btree"
	"example.com/allot/scheduler/internal/compact"
	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/scheduler/internal/resource"
	"example.com/allot/scheduler/internal/rows"
	"example.com/allot/schemas"
)

// Index holds the ready nodes of each partition, by their room.
type Index struct {
	l      *ledger.Ledger
	cursor ledger.Cursor
	pools  rows.Column[ledger.PartitionID, pool]
	nodes  rows.Column[ledger.NodeID, node]
	// closings are in order.
	closings []closing
	// spread says that searches take the emptiest node, and not the fullest.
	spread bool
	// filter is reused, since there is one for each container that is tried.
	filter Filter
	// candidates and bins are reused, since a gang that needs several nodes looks at all that have room.
	candidates []candidate
	bins       []compact.Bin[*node]
	// prefetched is a sum that means nothing. It is kept so that the compiler keeps the reads.
	prefetched int64
	// crowded counts the containers of each user, on the nodes that have come near their limit on containers.
	crowded map[ledger.NodeID]map[*ledger.User]int
}

// New returns the index of a ledger's nodes.
func New(l *ledger.Ledger) *Index {
	return &Index{l: l, crowded: map[ledger.NodeID]map[*ledger.User]int{}}
}

// pool is the ready nodes of one partition. It is empty again by the time that a partition goes.
type pool struct {
	groups map[Tag]*group
	// all is the group of the zero Tag, which most searches want.
	all *group
	// reserved has the open nodes with a reservation, by what is free if that is left aside.
	reserved btree.Tree[extent]
	// stale has the nodes whose room has changed. They are sorted again at the next search.
	stale   []*node
	filling filling
}

// Tag names a set of nodes: all of them (the zero Tag), a rack, or those with a label.
type Tag struct{ Rack, Label, Value string }

// Tags yields the sets that a node with a rack and labels belongs to.
func Tags(rack string, labels map[string]string) iter.Seq[Tag] {
	return func(yield func(Tag) bool) {
		if !yield(Tag{}) || rack != "" && !yield(Tag{Rack: rack}) {
			return
		}
		for key, value := range labels {
			if !yield(Tag{Label: key, Value: value}) {
				return
			}
		}
	}
}

// group is the nodes with one tag. It is sorted from its first search on, so that
// racks and labels that no request names cost nothing per allocation.
type group struct {
	// classes are in the order of their kinds, so that it does not depend on which came first.
	classes []*class
	kinds   []kind
	indexed bool
	members map[*node]struct{}
	// listed repeats the members of a small group, from when they are first scanned until they change.
	listed []*node
}

// mostScanned is the size up to which looking at each node of a rack costs less than keeping the rack sorted.
const mostScanned = 64

func (g *group) scanned() []*node {
	if g == nil {
		return nil
	}
	if g.listed == nil {
		g.listed = slices.Collect(maps.Keys(g.members))
	}
	return g.listed
}

// class is the nodes of one kind in a group, in the order in which they are chosen.
type class struct {
	nodes btree.Tree[extent]
	kind  kind
	// ceiling is at least the capacity of every member.
	ceiling resource.Vector
	// closesBy is no earlier than the closing of any member.
	closesBy schemas.Time
}

// membership is a node's place in one indexed group. Its class is nil until it is first sorted.
type membership struct {
	group *group
	class *class
}

// CatchUp follows the ledger's changes.
func (x *Index) CatchUp() {
	for _, change := range x.l.Since(&x.cursor) {
		switch change.Kind {
		case ledger.ContainerStarted:
			x.countContainer(change, 1)
			x.roomChanged(x.nodes.At(change.Node), true)
		case ledger.ContainerEnded:
			x.countContainer(change, -1)
			x.roomChanged(x.nodes.At(change.Node), false)
		case ledger.Reserved, ledger.Unreserved:
			x.roomChanged(x.nodes.At(change.Node), false)
		case ledger.NodeChanged:
			x.relist(x.l.Node(change.Node))
		case ledger.Configured:
			x.configure()
		}
	}
}

func (x *Index) configure() {
	spread := x.l.Config.Placement == schemas.PlacementSpread
	for _, p := range x.l.Partitions {
		in := x.pools.At(p.ID)
		in.filling = filling{}
		if spread != x.spread && in.all != nil {
			for n := range in.all.members {
				x.roomChanged(n, false)
			}
		}
	}
	x.spread = spread
}

// roomChanged has a node sorted again. It is told whether the node has only become fuller.
func (x *Index) roomChanged(n *node, onlyFuller bool) {
	p := n.pool
	if p == nil {
		return
	}
	if !onlyFuller || p.filling.node != n {
		p.filling.node = nil
	}
	if !n.stale {
		n.stale = true
		p.stale = append(p.stale, n)
	}
}

// relist follows a change to a node's state, partition, size or tags.
func (x *Index) relist(of *ledger.Node) {
	n := x.nodes.At(of.ID)
	if n.pool != nil {
		x.remove(n)
	}
	if of.Forgotten {
		delete(x.crowded, of.ID)
	}
	if of.Ready {
		x.add(n, of)
	}
}

func (x *Index) add(n *node, of *ledger.Node) {
	p := x.pools.At(of.Partition.ID)
	if p.groups == nil {
		p.groups = map[Tag]*group{}
	}
	// A node that is stale stays listed as such in its old pool, which will pass over it.
	*n = node{of: of, id: of.ID, worth: worthOf(of), pool: p, rack: of.Rack, labels: of.Labels, closesAt: of.ClosesAt}
	x.countClosing(n, 1)
	n.memberships = n.firstMemberships[:0]
	for tag := range Tags(n.rack, n.labels) {
		g := p.groups[tag]
		if g == nil {
			g = &group{members: map[*node]struct{}{}}
			p.groups[tag] = g
		}
		g.members[n], g.listed = struct{}{}, nil
		if g.indexed {
			n.memberships = append(n.memberships, membership{group: g})
		}
	}
	p.all = p.groups[Tag{}]
	x.roomChanged(n, false)
}

func (x *Index) remove(n *node) {
	x.countClosing(n, -1)
	p := n.pool
	p.unsort(n)
	for tag := range Tags(n.rack, n.labels) {
		g := p.groups[tag]
		delete(g.members, n)
		g.listed = nil
		if len(g.members) == 0 {
			delete(p.groups, tag)
		}
	}
	p.all, p.filling = p.groups[Tag{}], filling{}
	*n = node{}
}

// unsort takes a node out of every tree.
func (p *pool) unsort(n *node) {
	for _, s := range n.memberships {
		if s.class != nil {
			s.class.nodes.Remove(n.key())
		}
	}
	if n.kind.inReservedTree() {
		p.reserved.Remove(n.key())
	}
}

// settled returns a partition's pool, with every node in its place.
func (x *Index) settled(of *ledger.Partition) *pool {
	x.CatchUp()
	p := x.pools.At(of.ID)
	if len(p.stale) > 1 {
		x.prefetch(p.stale)
	}
	for _, n := range p.stale {
		if n.pool == p && n.stale {
			x.resort(p, n)
		}
	}
	p.stale = p.stale[:0]
	return p
}

// prefetch reads what sorting some nodes needs, so that their cache misses overlap.
func (x *Index) prefetch(stale []*node) {
	for _, n := range stale {
		if n.pool != nil {
			x.prefetched += int64(len(n.memberships)) + n.of.Used.At(0) + n.of.Reserved.At(0) + int64(n.of.ID)
		}
	}
}

func (x *Index) resort(p *pool, n *node) {
	p.unsort(n)
	n.stale = false
	n.measure(x.l, x.spread)
	for i := range n.memberships {
		n.memberships[i].sort(n)
	}
	if n.kind.inReservedTree() {
		p.reserved.Put(n.entry(n.of.Free()))
	}
}

func (s *membership) sort(n *node) {
	if s.class == nil || s.class.kind != n.kind {
		s.class = s.group.classFor(n)
	}
	if n.closesAt != 0 {
		s.class.admitClosing(n.closesAt)
	}
	s.class.nodes.Put(n.entry(n.room))
}

func (g *group) classFor(n *node) *class {
	at, found := slices.BinarySearch(g.kinds, n.kind)
	if !found {
		g.kinds = slices.Insert(g.kinds, at, n.kind)
		g.classes = slices.Insert(g.classes, at, &class{kind: n.kind})
	}
	c := g.classes[at]
	if !n.of.Capacity.Fits(c.ceiling) {
		c.ceiling = c.ceiling.Max(n.of.Capacity)
	}
	return c
}

// sorted returns the classes of a group in a settled pool. The group may be nil.
func (g *group) sorted() []*class {
	if g == nil {
		return nil
	}
	if !g.indexed {
		g.indexed = true
		for n := range g.members {
			n.memberships = append(n.memberships, membership{group: g})
			n.memberships[len(n.memberships)-1].sort(n)
		}
	}
	return g.classes
}
