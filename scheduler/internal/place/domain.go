package place

import (
	"cmp"
	"slices"

	"example.com/allot/scheduler/internal/fit"
	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/scheduler/internal/release"
	"example.com/allot/scheduler/internal/resource"
	"example.com/allot/schemas"
)

// A gang with a within reserves all its room in one domain. It starts in any other that has room first,
// and moves to one that others are about to refill, if its room will likely come sooner there.

// prospect is when a domain will likely have room for a gang.
type prospect struct {
	domain string
	wait   schemas.Duration
	// lacking counts the members that have no room there now.
	lacking int
}

// likeliestDomain returns the best prospect, or the zero one if the gang can reserve in no domain.
func (g *gangReservation) likeliestDomain() (best prospect) {
	var waits []schemas.Duration
	size := g.filter.Shape.Size
	for _, nodes := range g.filter.Domains(g.most) {
		p := prospect{domain: fit.DomainOf(nodes[0], g.filter.Shape.Within), lacking: g.count}
		waits = waits[:0]
		for _, n := range nodes {
			waits = g.forecast.AppendLikelyWaits(waits, n, size, min(g.most(n), g.count))
			p.lacking = max(p.lacking-g.filter.FreeSlots(n), 0)
		}
		slices.Sort(waits)
		p.wait = waits[g.count-1]
		if best.domain == "" || cmp.Or(cmp.Compare(p.wait, best.wait), p.lacking-best.lacking) < 0 {
			best = p
		}
	}
	return best
}

// weighing is a gang's look at another domain. That visits all the domain's containers, so each is made once a round.
type weighing struct {
	gang   ledger.RequestID
	domain string
}

// moveGang moves all of a gang's reservations to the domain of a node, if it is better off there. It reports whether it did.
func (x *Placer) moveGang(stalled *ledger.Reservation, to *ledger.Node) bool {
	l, r := x.l, stalled.Request
	look := weighing{r.ID, fit.DomainOf(to, l.Shape(r).Within)}
	if x.weighed[look] || len(to.Reservations) > 0 {
		return false
	}
	f := x.index.Filter(r, to.Partition, fit.Waiting{Since: r.WaitingSince, FailedOn: l.Gang(r).FailedOn})
	if !f.Takes(to) {
		return false
	}
	x.weighed[look] = true

	here := x.likelyStart(r)
	if stalled.Since != stalled.First {
		here /= 2
	}
	f.Confine(look.domain)
	g := x.newGangReservation(f, nil, x.mastersOrAllIfClosing(f.Shape.Size))
	if there := g.likeliestDomain(); there.domain == "" || there.wait >= here {
		return false
	}
	g.takeLikeliest()
	release.All(l, r)
	for _, n := range g.slots {
		l.Reserve(r, n, false)
	}
	return true
}

// likelyStart guesses how long it will be until all of a gang's reserved room is free.
func (x *Placer) likelyStart(r *ledger.Request) (wait schemas.Duration) {
	seen := map[*ledger.Node]bool{}
	for _, res := range x.l.Reservations(r) {
		if n := res.Node; !seen[n] {
			seen[n] = true
			wait = max(wait, x.forecast.LikelyWait(n, resource.Vector{}))
		}
	}
	return wait
}

// sameDomain reports whether two nodes are in one domain of a request. Without a within, any are.
func (x *Placer) sameDomain(r *ledger.Request, a, b *ledger.Node) bool {
	within := x.l.Shape(r).Within
	return fit.DomainOf(a, within) == fit.DomainOf(b, within)
}
