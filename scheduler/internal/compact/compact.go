// Package compact divides a gang among as few racks and nodes as it can.
package compact

import (
	"cmp"
	"slices"
)

// Bin is a node with room for some members.
type Bin[T any] struct {
	Node  T
	Rack  string
	Slots int
}

// Lay returns a node for each of count members, with those on one node side by side. The bins must hold them all.
// Among bins that are as large, the first by order is taken.
func Lay[T any](bins []Bin[T], count int, order func(a, b T) int) (nodes []T) {
	for _, rack := range racksFor(bins, count, order) {
		onRack := min(count-len(nodes), rack.slots)
		for _, bin := range fewest(rack.bins, onRack, func(bin Bin[T]) (int, T) { return bin.Slots, bin.Node }, order) {
			for range min(bin.Slots, count-len(nodes)) {
				nodes = append(nodes, bin.Node)
			}
		}
	}
	return nodes
}

type rack[T any] struct {
	name  string
	bins  []Bin[T]
	slots int
	// first is that of its nodes, by the order.
	first T
}

// racksFor returns the racks to fill. If one node is enough, racks do not matter.
func racksFor[T any](bins []Bin[T], count int, order func(a, b T) int) []rack[T] {
	if slices.ContainsFunc(bins, func(bin Bin[T]) bool { return bin.Slots >= count }) {
		return []rack[T]{{bins: bins, slots: count}}
	}
	var racks []rack[T]
	positions := map[string]int{}
	for _, bin := range bins {
		at, known := positions[bin.Rack]
		if !known {
			at = len(racks)
			positions[bin.Rack] = at
			racks = append(racks, rack[T]{name: bin.Rack, first: bin.Node})
		}
		racks[at].slots += bin.Slots
		if order(bin.Node, racks[at].first) < 0 {
			racks[at].first = bin.Node
		}
	}
	chosen := fewest(racks, count, func(r rack[T]) (int, T) { return r.slots, r.first }, order)

	// Only the chosen racks need their bins.
	clear(positions)
	for at := range chosen {
		positions[chosen[at].name] = at
	}
	for _, bin := range bins {
		if at, isChosen := positions[bin.Rack]; isChosen {
			chosen[at].bins = append(chosen[at].bins, bin)
		}
	}
	return chosen
}

// fewest returns the largest of some things until one holds the rest, and then the smallest that does. It reorders them.
func fewest[E, T any](all []E, count int, measure func(E) (slots int, node T), order func(a, b T) int) []E {
	slots := func(e E) int {
		count, _ := measure(e)
		return count
	}
	bySlots := func(sign int) func(a, b E) int {
		return func(a, b E) int {
			slotsA, nodeA := measure(a)
			slotsB, nodeB := measure(b)
			if slotsA != slotsB {
				return sign * cmp.Compare(slotsA, slotsB)
			}
			return order(nodeA, nodeB)
		}
	}
	smallestFirst, largestFirst := bySlots(1), bySlots(-1)

	taken := 0
	if !slices.ContainsFunc(all, func(e E) bool { return slots(e) >= count }) {
		slices.SortFunc(all, largestFirst)
		for ; slots(all[taken]) < count; taken++ {
			count -= slots(all[taken])
		}
	}
	last := -1
	for i := taken; i < len(all); i++ {
		if slots(all[i]) >= count && (last < 0 || smallestFirst(all[i], all[last]) < 0) {
			last = i
		}
	}
	all[taken], all[last] = all[last], all[taken]
	return all[:taken+1]
}
