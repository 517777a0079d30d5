package preempt

import (
	"cmp"
	"iter"
	"slices"

	"example.com/allot/scheduler/internal/gpus"
	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/scheduler/internal/resource"
)

// site is where a plan looks for victims: on a node, or under a queue's max. It is sorted
// once, so that each further slot costs only as much as there are different containers there.
type site struct {
	// Each of groups has containers of one leaf and shape, and of one GPU if they share it, the cheapest first. A gang has a group of its own, with one member.
	groups [][]*ledger.Container
	gangs  []gangPart
	// unclaimed is nil until it is needed. It has a node's reservations that may give way.
	unclaimed []*ledger.Reservation
}

// fewReservations is how many on a node are simply read again for each slot.
const fewReservations = 8

// gangPart is the members that a gang has at a site.
type gangPart struct {
	first   *ledger.Container
	members int
}

func (x *plan) siteOn(n *ledger.Node) *site {
	if x.sites[n] == nil {
		x.sites[n] = x.newSite(x.l.RunningOn(n))
	}
	return x.sites[n]
}

// unclaimedOn returns a node's reservations, or at least those that may give way. A long list is sifted once, since each slot adds a claim to it.
func (x *plan) unclaimedOn(n *ledger.Node) []*ledger.Reservation {
	if len(n.Reservations) <= fewReservations {
		return n.Reservations
	}
	s := x.siteOn(n)
	if s.unclaimed == nil {
		s.unclaimed = slices.DeleteFunc(slices.Clone(n.Reservations), func(res *ledger.Reservation) bool { return res.Claimed })
	}
	return s.unclaimed
}

func (x *plan) siteUnder(q *ledger.PartitionQueue) *site {
	if x.under[q] != nil {
		return x.under[q]
	}
	var running []*ledger.Container
	for n := range x.l.Nodes().All {
		x.in.effort += len(n.Containers) + 1
		for c := range x.l.RunningOn(n) {
			if q.Contains(x.leafOf(c)) {
				running = append(running, c)
			}
		}
	}
	x.under[q] = x.newSite(slices.Values(running))
	return x.under[q]
}

// candidate is a container with what it is sorted by. Ids only bring a group together, and decide nothing.
type candidate struct {
	of    *ledger.Container
	group [4]int32
	rank  rank
}

// newSite leaves out the containers that have only just started, and has the plan tried again when they are older.
func (x *plan) newSite(running iter.Seq[*ledger.Container]) *site {
	var candidates []candidate
	for c := range running {
		x.in.effort++
		switch {
		case !x.isExposed(c):
		case c.Since == x.l.Now:
			x.in.spared, x.in.sparedAt = true, x.l.Now
		default:
			candidates = append(candidates, candidate{c, x.groupOf(c), x.rankOf(c)})
		}
	}
	slices.SortFunc(candidates, func(a, b candidate) int {
		return cmp.Or(slices.Compare(a.group[:], b.group[:]), a.rank.compare(b.rank))
	})

	s := new(site)
	for i, c := range candidates {
		inGang := x.l.RequestOf(c.of).Gang
		switch {
		case i == 0 || c.group != candidates[i-1].group:
			s.groups = append(s.groups, []*ledger.Container{c.of})
			if inGang {
				s.gangs = append(s.gangs, gangPart{c.of, 1})
			}
		case inGang:
			s.gangs[len(s.gangs)-1].members++
		default:
			s.groups[len(s.groups)-1] = append(s.groups[len(s.groups)-1], c.of)
		}
	}
	return s
}

func (x *plan) groupOf(c *ledger.Container) [4]int32 {
	r, gang := x.l.RequestOf(c), int32(-1)
	device := gpus.SharedBy(x.l, c)
	if r.Gang {
		gang, device = int32(r.ID), -1
	}
	return [4]int32{int32(x.leafOf(c).ID), int32(x.l.Shape(r).ID), gang, int32(device)}
}

// shortlist returns the containers of a site that may be stopped to make up a shortfall: from each group, as many of the cheapest as could help.
func (x *plan) shortlist(s *site, lacking resources, short resource.Vector) (candidates []*ledger.Container) {
	isTaken := func(c *ledger.Container) bool { return c.Stop != 0 || x.isChosen(c) }
	for at, group := range s.groups {
		x.in.effort++
		for len(group) > 0 && isTaken(group[0]) {
			group = group[1:]
		}
		s.groups[at] = group
		if len(group) == 0 || !x.mayStop(group[0], lacking) {
			continue
		}
		wanted := toCover(short, x.sizeOf(group[0]))
		for i := 0; i < len(group) && wanted > 0; i++ {
			if !isTaken(group[i]) {
				candidates = append(candidates, group[i])
				wanted--
			}
		}
	}
	return candidates
}

// toCover returns how many containers of a size make up a shortfall, in the resources that they hold.
func toCover(short, size resource.Vector) (count int64) {
	for i := range size.Len() {
		if each := size.At(i); each > 0 {
			count = max(count, (short.At(i)+each-1)/each)
		}
	}
	return count
}

// relist has the sites of some containers made again, since they dropped those when they became victims.
func (x *plan) relist(spared []*ledger.Container) {
	if len(spared) > 0 {
		clear(x.under)
	}
	for _, c := range spared {
		delete(x.sites, x.l.Node(c.Node))
	}
}
