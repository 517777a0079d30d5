package fit

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"example.com/allot/scheduler/internal/btree"
	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/scheduler/internal/resource"
)

// Check compares the index with the ledger's nodes. It is for tests, once the index has caught up.
// It changes nothing, so it cannot mend what it looks for.
func (x *Index) Check() error {
	members := map[*pool]map[Tag]map[*node]struct{}{}
	for _, p := range x.l.Partitions {
		members[x.pools.At(p.ID)] = map[Tag]map[*node]struct{}{}
	}
	for of := range x.l.Nodes().All {
		n := x.nodes.At(of.ID)
		if err := x.checkNode(n, of); err != nil {
			return fmt.Errorf("in the index, node %q %w", of.Name, err)
		}
		if !of.Ready {
			continue
		}
		for tag := range Tags(of.Rack, of.Labels) {
			if members[n.pool][tag] == nil {
				members[n.pool][tag] = map[*node]struct{}{}
			}
			members[n.pool][tag][n] = struct{}{}
		}
	}
	for _, of := range x.l.Partitions {
		p := x.pools.At(of.ID)
		if err := x.checkPool(p, members[p]); err != nil {
			return fmt.Errorf("in the index, partition %q %w", of.Name, err)
		}
	}
	return errors.Join(x.checkCrowded(), x.checkClosings())
}

func (x *Index) checkNode(n *node, of *ledger.Node) error {
	switch {
	case !of.Ready && n.pool == nil:
		return nil
	case !of.Ready || n.of != of || n.pool != x.pools.At(of.Partition.ID):
		return errors.New("is in the wrong pool")
	case n.onTrial != nil:
		return errors.New("is still in a trial")
	case n.stale && !slices.Contains(n.pool.stale, n):
		return errors.New("is stale, and not listed as such")
	case n.stale:
		return nil
	}
	fresh := node{of: of, closesAt: of.ClosesAt, worth: worthOf(of)}
	fresh.measure(x.l, x.spread)
	if !n.room.Equal(fresh.room) || n.kind != fresh.kind || n.order != fresh.order {
		return fmt.Errorf("has room %v and kind %x, and its rows give %v and %x", n.room, n.kind, fresh.room, fresh.kind)
	}
	return nil
}

func (x *Index) checkPool(p *pool, members map[Tag]map[*node]struct{}) error {
	if len(p.groups) != len(members) || p.all != p.groups[Tag{}] {
		return errors.New("has other groups than its nodes have tags")
	}
	for tag, nodes := range members {
		g := p.groups[tag]
		if g == nil || !maps.Equal(g.members, nodes) {
			return fmt.Errorf("has the wrong nodes for %+v", tag)
		}
		if g.indexed && !x.isSorted(g) {
			return fmt.Errorf("has the nodes for %+v sorted wrongly", tag)
		}
	}
	reserved := func(n *node) bool { return n.kind.inReservedTree() }
	if !x.holds(&p.reserved, members[Tag{}], reserved, func(n *node) resource.Vector { return n.of.Free() }) {
		return errors.New("has its reserved nodes sorted wrongly")
	}
	return nil
}

func (x *Index) isSorted(g *group) bool {
	for n := range g.members {
		at := slices.Index(g.kinds, n.kind)
		if !n.stale && (at < 0 || !n.of.Capacity.Fits(g.classes[at].ceiling)) {
			return false
		}
	}
	for _, c := range g.classes {
		ofKind := func(n *node) bool { return n.kind == c.kind }
		if !x.holds(&c.nodes, g.members, ofKind, func(n *node) resource.Vector { return n.room }) {
			return false
		}
	}
	return slices.IsSorted(g.kinds)
}

// holds reports whether a tree has just those of some nodes that belong in it, each with its room. A stale node may be missing.
func (x *Index) holds(tree *btree.Tree[extent], nodes map[*node]struct{}, belongs func(*node) bool, room func(*node) resource.Vector) bool {
	missing := 0
	for n := range nodes {
		if !n.stale && belongs(n) {
			missing++
		}
	}
	for e := range tree.All {
		n := x.nodes.At(ledger.NodeID(e.ID))
		if _, member := nodes[n]; !member || !belongs(n) || e.Key != n.key() {
			return false
		}
		if n.stale {
			continue
		}
		if e.Summary != extentOf(room(n)) || !tree.Summary().covers(e.Summary) {
			return false
		}
		missing--
	}
	return missing == 0
}

func (x *Index) checkCrowded() error {
	for id, counted := range x.crowded {
		of := x.l.Nodes().Find(id)
		if of == nil {
			return errors.New("the index counts containers on a node that has gone")
		}
		byUser := map[*ledger.User]int{}
		for c := range x.l.RunningOn(of) {
			byUser[x.l.PartitionApp(c.Charged).App.Payer]++
		}
		if !maps.Equal(counted, byUser) {
			return fmt.Errorf("the index miscounts the users' containers on node %q", of.Name)
		}
	}
	return nil
}
