package scheduler_test

import (
	"cmp"
	"slices"
	"strings"

	"example.com/allot/schemas"
)

// domainOf returns "" for a node that is in no domain of the request, and one name for all nodes if the request has no within.
func (r *twinRequest) domainOf(n *twinNode) string {
	name, special := map[string]string{"": "all", "node": n.Node, "rack": n.Rack}[r.Within]
	if special {
		return name
	}
	return n.Labels[r.Within]
}

func (x twinSite) inDomain(n *twinNode) bool {
	domain := x.request.domainOf(n)
	return domain != "" && (x.domain == "" || x.domain == domain)
}

// domains returns the site as confined to each domain of some nodes, in the order of their lowest numbers.
func (x twinSite) domains(nodes []*twinNode) (sites []twinSite) {
	for _, n := range slices.SortedFunc(slices.Values(filter(nodes, x.takes)), func(a, b *twinNode) int { return a.number - b.number }) {
		confined := x
		confined.domain = x.request.domainOf(n)
		if !slices.ContainsFunc(sites, func(other twinSite) bool { return other.domain == confined.domain }) {
			sites = append(sites, confined)
		}
	}
	return sites
}

// tier is what counts for more than keeping a gang close.
func (t *twin) tier(x twinSite, n *twinNode) []int {
	wasted := 0
	for i, room := range t.roomForOne(n) {
		wasted += count(i >= firstScarce && room > 0 && x.request.size[i] == 0)
	}
	return []int{count(slices.Contains(x.task.failedOn, n)), x.distance(n), wasted}
}

// layOut returns a node for each of some members, given the slots on the nodes without reservations.
func (t *twin) layOut(x twinSite, slots map[*twinNode]int, members int) (nodes []*twinNode) {
	left := filter(t.nodes, func(n *twinNode) bool { return slots[n] > 0 })
	byTier := func(a, b *twinNode) int { return slices.Compare(t.tier(x, a), t.tier(x, b)) }
	slices.SortFunc(left, func(a, b *twinNode) int { return cmp.Or(byTier(a, b), t.byPlacement(a, b)) })

	whole, all := x, *x.request
	all.size = amounts{}.plus(all.size, members)
	if x.request.isFraction() {
		all.size[gpuAt] = x.request.size[gpuAt]
	}
	whole.request = &all
	whole.avoided = slices.Concat(x.avoided, filter(t.nodes, func(n *twinNode) bool { return slots[n] < max(members, 1) }))
	if n := t.best(whole); n != nil && byTier(n, left[0]) == 0 {
		return slices.Repeat([]*twinNode{n}, members)
	}

	for len(nodes) < members {
		best := filter(left, func(n *twinNode) bool { return byTier(n, left[0]) == 0 })
		left = left[len(best):]
		oneHolds := slices.ContainsFunc(best, func(n *twinNode) bool { return slots[n] >= members-len(nodes) })
		racks := groupBy(best, func(n *twinNode) string { return strings.Repeat(n.Rack, count(!oneHolds)) })
		for _, rack := range fewestGroups(racks, slots, members-len(nodes)) {
			for _, one := range fewestGroups(groupBy(rack, func(n *twinNode) string { return n.Node }), slots, members-len(nodes)) {
				nodes = append(nodes, slices.Repeat(one, min(slots[one[0]], members-len(nodes)))...)
			}
		}
	}
	return nodes
}

// groupBy keeps the nodes' order, within each group and among the groups' first nodes.
func groupBy(nodes []*twinNode, key func(*twinNode) string) (groups [][]*twinNode) {
	for _, n := range nodes {
		group := filter(nodes, func(other *twinNode) bool { return key(other) == key(n) })
		if group[0] == n {
			groups = append(groups, group)
		}
	}
	return groups
}

func slotsOn(nodes []*twinNode, slots map[*twinNode]int) (sum int) {
	for _, n := range nodes {
		sum += slots[n]
	}
	return sum
}

// fewestGroups takes the largest group for as long as none holds the rest, and then the smallest that does.
func fewestGroups(groups [][]*twinNode, slots map[*twinNode]int, members int) (taken [][]*twinNode) {
	bySlots := func(a, b []*twinNode) int { return slotsOn(a, slots) - slotsOn(b, slots) }
	for members > 0 && len(groups) > 0 {
		next := slices.MaxFunc(groups, bySlots)
		if holding := filter(groups, func(group []*twinNode) bool { return slotsOn(group, slots) >= members }); len(holding) > 0 {
			next = slices.MinFunc(holding, bySlots)
		}
		taken, members = append(taken, next), members-slotsOn(next, slots)
		groups = filter(groups, func(group []*twinNode) bool { return group[0] != next[0] })
	}
	return taken
}

// likeliestDomain narrows some slots down to the domain in which enough will likely be free first, and says when. It returns nil if none has enough.
func (t *twin) likeliestDomain(x twinSite, most map[*twinNode]int) (best map[*twinNode]int, wait schemas.Duration) {
	r, leastLacking := x.request, 0
	for _, confined := range x.domains(filter(t.nodes, func(n *twinNode) bool { return most[n] > 0 })) {
		nodes, there, lacking := filter(t.nodes, confined.takes), map[*twinNode]int{}, r.unit()
		for _, n := range filter(nodes, func(n *twinNode) bool { return most[n] > 0 }) {
			there[n], lacking = most[n], max(lacking-r.size.times(t.freeFor(n, r.size)), 0)
		}
		if slotsOn(nodes, there) < r.unit() {
			continue
		}
		if own := t.likelyStart(r, t.likeliest(r, there)); best == nil || own < wait || own == wait && lacking < leastLacking {
			best, wait, leastLacking = there, own, lacking
		}
	}
	return best, wait
}

// likelyStart is the likely wait until all of some slots are free.
func (t *twin) likelyStart(r *twinRequest, slots []*twinNode) (wait schemas.Duration) {
	for _, n := range slots {
		wait = max(wait, t.likelyWaitFor(n, r.size, len(filter(slots, func(other *twinNode) bool { return other == n }))))
	}
	return wait
}

// twinWeighing is a gang's look at another domain, which it takes once a round.
type twinWeighing struct {
	gang   *twinRequest
	domain string
	round  int
}

// moveGang moves all of a gang's reservations to the domain of a node, if that is much better for it.
func (t *twin) moveGang(stalled *twinReservation, to *twinNode) bool {
	r := stalled.request
	x, look := t.sites(r, r.Partition)[0], twinWeighing{r, r.domainOf(to), t.rounds}
	if t.readyWithout(stalled.node, noContainer) || slices.Contains(t.weighed, look) || len(t.reservationsOn(to)) > 0 || !x.takes(to) {
		return false
	}
	t.weighed = append(t.weighed, look)
	var here schemas.Duration
	for _, res := range t.reservationsOf(r) {
		here = max(here, t.likelyWait(res.node, amounts{}))
	}
	x.domain = look.domain
	most, there := t.likeliestDomain(x, t.reservableBeside(x, yieldsNone, t.besideMasters, 0))
	if most == nil || there >= here/schemas.Duration(1+count(stalled.since != stalled.first)) {
		return false
	}
	t.unreserve(stalled)
	for _, n := range t.likeliest(r, most) {
		t.reserve(r, n, false)
	}
	return true
}

// isScattered reports whether a gang would have room if all its domains were one.
func (t *twin) isScattered(r *twinRequest) bool {
	onReserved, slots := t.gangSlots(t.sites(r, r.Partition)[0], yieldsNone)
	return r.Within != "" && len(onReserved)+slotsOn(t.nodes, slots) >= r.unit()
}

// firstToReserve returns the node that a request is about to reserve. That of a gang is the scheduler's choice.
// If another gang has moved there instead, the node that this took first stands for it.
func (t *twin) firstToReserve(x twinSite) *twinNode {
	if !x.request.Gang {
		return t.soonestOr(x, t.nearest(x))
	}
	for _, decision := range t.upcoming() {
		if d, ok := decision.(*schemas.Reserve); ok {
			return t.node(d.Node)
		}
	}
	return find(t.nodes, x.takes)
}
