package scheduler_test

import (
	"cmp"
	"slices"

	"example.com/allot/schemas"
)

// soonestOr returns the node on which estimates say that a container's room comes first, among those as good as the nearest.
func (t *twin) soonestOr(x twinSite, nearest *twinNode) *twinNode {
	r := x.request
	timed := filter(t.containers, func(c *twinContainer) bool {
		return c.partition == r.Partition && c.expected > 0 && c.ends() > t.now
	})
	slices.SortFunc(timed, func(a, b *twinContainer) int { return cmp.Or(byEnd(a, b), t.newestFirst(b, a)) })
	for i, last := range timed {
		n := last.node
		suits := x.takes(n) && t.freeInTime(r, n) && t.open(n) && len(t.reservationsOn(n)) == 0 && !t.ownMastersBlock(n, r) && (!t.mastersBlock(n, r.size) || t.mastersBlock(nearest, r.size))
		endedToo := func(c *twinContainer) bool {
			return c.expected > 0 && c.ends() > t.now && c.ends() <= last.ends()
		}
		if suits && r.size.fits(t.roomIf(n, r.size, endedToo, noReservation)) && r.size.fits(t.freeWithout(n, func(c *twinContainer) bool { return slices.Contains(timed[:i+1], c) })) {
			return n
		}
	}
	return nearest
}

// likelyWait is for the reservations on a node, and one more of a size.
func (t *twin) likelyWait(n *twinNode, more amounts) schemas.Duration {
	return t.likelyUntil(func(gone func(*twinContainer) bool) bool { return t.holds(n, gone, more) })
}

func (t *twin) likelyWaitFor(n *twinNode, size amounts, slots int) schemas.Duration {
	return t.likelyUntil(func(gone func(*twinContainer) bool) bool {
		return size.times(t.roomIf(n, size, gone, noReservation)) >= slots
	})
}

// likelyUntil takes a container without an estimate to run as long again.
func (t *twin) likelyUntil(enough func(gone func(*twinContainer) bool) bool) schemas.Duration {
	left := func(c *twinContainer) schemas.Duration {
		if c.expected > 0 && c.ends() > t.now {
			return schemas.Duration(c.ends() - t.now)
		}
		return schemas.Duration(t.now - c.started)
	}
	waits := []schemas.Duration{0}
	for _, c := range t.containers {
		waits = append(waits, left(c))
	}
	return slices.Min(append(filter(waits, func(wait schemas.Duration) bool {
		return enough(func(c *twinContainer) bool { return left(c) <= wait })
	}), schemas.Never))
}

// moveStalled moves a reservation that has stood for long to the node that a request is about to refill, if that is much better for it.
// A gang may move to that node's domain instead, also if the request only reserves.
func (t *twin) moveStalled(overtaker *twinRequest, to *twinNode, reserves bool) bool {
	for _, from := range filter(t.nodes, func(n *twinNode) bool { return n != to && n.Partition == to.Partition && len(t.reservationsOn(n)) > 0 }) {
		res := reversed(t.reservationsOn(from))[0]
		r := res.request
		unknown := slices.ContainsFunc(t.together(res), func(member *twinReservation) bool {
			_, known := t.readyAt(member.node)
			return !known
		})
		switch {
		case res.claimed || t.now < res.since.Add(max(4*schemas.Minute, schemas.Duration(res.since-res.first))):
		case t.outranks(overtaker, r):
		case r.domainOf(from) != r.domainOf(to):
			if t.moveGang(res, to) {
				return true
			}
		case reserves || r.Gang && !unknown || !t.mayMoveInTime(res, to):
		case !t.allYield(to, func(other *twinReservation) bool { return r.Gang && other.request == r }) || !t.holds(to, isNoMaster, r.size):
		case t.likelyWait(to, r.size) >= t.likelyWait(from, amounts{})/schemas.Duration(1+count(res.since != res.first)):
		case slices.ContainsFunc(t.sites(r, r.Partition), func(x twinSite) bool { return x.takes(to) }):
			remove(&t.reservations, res)
			t.predict(&schemas.Unreserve{App: r.App, Request: r.ID, Node: from.Node})
			t.reserve(r, to, false)
			return true
		}
	}
	return false
}
