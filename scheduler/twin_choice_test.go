package scheduler_test

import (
	"cmp"
	"math"
	"math/big"
	"slices"

	"example.com/allot/schemas"
)

// byPlacement puts the smallest and then the fullest node first, or under spread the emptiest. Shares count to 23 binary places.
func (t *twin) byPlacement(a, b *twinNode) int {
	fullness := func(n *twinNode) []int64 {
		var largest, sum, resources int64
		for i, used := range t.usedOn(n) {
			if n.capacity[i] > 0 {
				share := used << 23 / n.capacity[i]
				largest, sum, resources = max(largest, share), sum+share, resources+1
			}
		}
		return []int64{largest, sum / resources}
	}
	order := slices.Compare(fullness(b), fullness(a))
	if t.config.Placement == schemas.PlacementSpread {
		return cmp.Or(-order, a.number-b.number)
	}
	return cmp.Or(a.size()-b.size(), len(a.Labels)-len(b.Labels), order, a.number-b.number)
}

// size has 32 steps for each resource, and 32 more for each time that its amount doubles. A scarce resource makes it the largest.
func (n *twinNode) size() (steps int) {
	if slices.Max(n.capacity[firstScarce:]) > 0 {
		return math.MaxInt32
	}
	for _, amount := range filter(n.capacity[:], func(amount int64) bool { return amount > 0 }) {
		part, exponent := math.Frexp(float64(amount))
		steps += 32*(exponent-1) + int(64*part)
	}
	return steps
}

// firstNode returns the first of the open nodes that x takes and that suit, or nil.
func (t *twin) firstNode(x twinSite, suits func(*twinNode) bool, order func(a, b *twinNode) int) *twinNode {
	nodes := filter(t.nodes, func(n *twinNode) bool { return x.takes(n) && suits(n) && t.open(n) })
	if len(nodes) == 0 {
		return nil
	}
	return slices.MinFunc(nodes, order)
}

// best returns the node on which the container starts, or nil if none has room.
func (t *twin) best(x twinSite) *twinNode {
	r := x.request
	wasted := func(n *twinNode) (resources int) {
		var leaves, cramps bool
		for i, room := range t.roomForOne(n) {
			resources += count(i >= firstScarce && room > 0 && r.size[i] == 0)
			leaves = leaves || i >= firstScarce && r.size[i] > 0 && room > r.size[i]
			cramps = cramps || i < firstScarce && room < 2*r.size[i]
		}
		return 2*resources + count(leaves && cramps && t.config.Placement != schemas.PlacementSpread)
	}
	failedOn := func(n *twinNode) int { return count(slices.Contains(x.task.failedOn, n)) }
	return t.firstNode(x, func(n *twinNode) bool { return r.size.fits(t.roomForOne(n)) }, func(a, b *twinNode) int {
		order := t.byPlacement(a, b)
		if r.master() && t.config.Placement == schemas.PlacementSpread {
			order = -order
		}
		return cmp.Or(failedOn(a)-failedOn(b), x.distance(a)-x.distance(b), wasted(a)-wasted(b), order)
	})
}

// slotsFor returns the node for the container, or one for each of its gang, or nil. It may use reservations that yield.
func (t *twin) slotsFor(x twinSite, yields func(*twinReservation) bool, eager bool) []*twinNode {
	if x.request.Gang {
		return t.gangNodes(x, yields, eager)
	}
	n := t.best(x)
	if n == nil {
		n = t.firstNode(x, func(n *twinNode) bool { return x.request.size.fits(t.roomDespite(n, x.request.size, yields)) }, t.byPlacement)
	}
	return filter([]*twinNode{n}, func(n *twinNode) bool { return n != nil })
}

func (t *twin) freeSlots(x twinSite) []*twinNode {
	return t.slotsFor(x, func(*twinReservation) bool { return false }, true)
}

// nearest returns the node to reserve, or nil.
func (t *twin) nearest(x twinSite) *twinNode {
	r := x.request
	lack := func(n *twinNode) *big.Rat {
		shares := []*big.Rat{new(big.Rat)}
		for i, room := range t.roomForOne(n) {
			if r.size[i] > 0 {
				shares = append(shares, fraction(r.size[i]-room, r.size[i]))
			}
		}
		return slices.MaxFunc(shares, (*big.Rat).Cmp)
	}
	suits := func(n *twinNode) bool {
		return r.size.fits(n.capacity) && t.room(n) == t.free(n) && !t.ownMastersBlock(n, r) && t.freeInTime(r, n)
	}
	return t.firstNode(x, suits, func(a, b *twinNode) int {
		return cmp.Or(count(t.mastersBlock(a, r.size))-count(t.mastersBlock(b, r.size)), lack(a).Cmp(lack(b)), t.byPlacement(a, b))
	})
}
