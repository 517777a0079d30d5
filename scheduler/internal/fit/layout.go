package fit

import (
	"cmp"
	"math/bits"
	"slices"

	"example.com/allot/scheduler/internal/compact"
	"example.com/allot/scheduler/internal/ledger"
)

// tier ranks a node by what counts for more than keeping a gang close: whether the gang has failed there,
// how far it is from the preferred places, and how many scarce resources it would waste. The lowest is best.
type tier int

func (f *Filter) tierOf(n *node) tier {
	t := tier(f.Distance(n.of))<<5 | tier(bits.OnesCount16(n.kind.spare()&^f.Shape.Size.Named()))
	if slices.Contains(f.lastResorts, n.of) {
		t |= 1 << 7
	}
	return t
}

// candidate is a node without reservations that has slots for a gang.
type candidate struct {
	node  *node
	slots int
	tier  tier
}

// candidates returns those that the filter takes, the best tier first. They are valid until the next call.
func (f *Filter) candidates() []candidate {
	found, q := f.x.candidates[:0], f.query(f.Allowed)
	f.x.eachWithRoom(f.x.settled(f.Partition), &q, func(n *node) bool {
		if slots := f.FreeSlots(n.of); slots > 0 && isUnreserved(n.of) {
			found = append(found, candidate{n, slots, f.tierOf(n)})
		}
		return true
	})
	f.x.candidates = found
	slices.SortFunc(found, func(a, b candidate) int { return cmp.Compare(a.tier, b.tier) })
	return found
}

// layOut returns a node without reservations for each of count members. They must all fit.
func (f *Filter) layOut(count int) (nodes []*ledger.Node) {
	if count == 0 {
		return nil
	}
	if n := f.nodeForAll(count); n != nil {
		return slices.Repeat([]*ledger.Node{n}, count)
	}
	for candidates := f.candidates(); len(nodes) < count; {
		bins, slots, best := f.x.bins[:0], 0, candidates[0].tier
		for ; len(candidates) > 0 && candidates[0].tier == best; candidates = candidates[1:] {
			bins = append(bins, compact.Bin[*node]{Node: candidates[0].node, Rack: candidates[0].node.rack, Slots: candidates[0].slots})
			slots += candidates[0].slots
		}
		f.x.bins = bins
		for _, n := range compact.Lay(bins, min(slots, count-len(nodes)), compareKeys) {
			nodes = append(nodes, n.of)
		}
	}
	return nodes
}

// nodeForAll returns the node that one container as large as count members would get, unless a better tier has room for some.
// It spares most gangs a look at every node.
func (f *Filter) nodeForAll(count int) *ledger.Node {
	f.Only, f.together = func(n *ledger.Node) bool { return isUnreserved(n) && f.FreeSlots(n) >= count }, count
	forAll := f.search()
	f.Only, f.together = isUnreserved, 0
	defer func() { f.Only = nil }()
	if forAll == nil || f.tierOf(f.search()) < f.tierOf(forAll) {
		return nil
	}
	return forAll.of
}
