package preempt

import (
	"slices"

	"example.com/allot/scheduler/internal/fit"
	"example.com/allot/scheduler/internal/ledger"
)

// mostDomainsTried bounds the domains for which a plan looks for headroom, since each look visits all the containers under a max.
const mostDomainsTried = 8

// pricedDomain is a domain in which a gang's room can be made.
type pricedDomain struct {
	nodes []*ledger.Node
	cost  cost
}

// listDomains has a plan choose among the domains that could hold its gang.
func (x *plan) listDomains(f *fit.Filter) {
	x.domains = f.Domains(func(n *ledger.Node) int {
		x.in.effort++
		if !n.Open() {
			return 0
		}
		return x.shape.Size.Times(n.Capacity)
	})
}

// findWithin is find for a gang that has to stay in one domain. It takes the one whose victims cost least.
func (x *plan) findWithin(r *ledger.Request) bool {
	var priced []pricedDomain
	for _, nodes := range x.domains {
		x.confine(r, nodes)
		if x.takeSlots() {
			x.spareNeedless()
			priced = append(priced, pricedDomain{nodes, x.costOf(x.unitsOfVictims())})
		}
	}
	slices.SortStableFunc(priced, func(a, b pricedDomain) int { return a.cost.compare(b.cost) })

	for _, domain := range priced[:min(len(priced), mostDomainsTried)] {
		x.confine(r, domain.nodes)
		if x.takeSlots() && x.makeHeadroom() {
			x.spareNeedless()
			return x.isWorthwhile()
		}
	}
	return false
}

// confine empties the plan, and ranks only the nodes of one domain.
func (x *plan) confine(r *ledger.Request, nodes []*ledger.Node) {
	for _, n := range x.confinedTo {
		x.allowed.Remove(n.ID)
		// A site has dropped the victims of the last try.
		delete(x.sites, n)
	}
	clear(x.under)
	x.confinedTo, x.options = nodes, x.options[:0]
	x.begin(r)
	for _, n := range nodes {
		x.allowed.Add(n.ID)
		x.rankNode(n)
	}
}

// unitsOfVictims returns the victims, with one member standing for each gang.
func (x *plan) unitsOfVictims() (units []*ledger.Container) {
	gangs := map[ledger.RequestID]bool{}
	for _, c := range x.victims {
		if !gangs[c.Request] {
			gangs[c.Request] = x.l.RequestOf(c).Gang
			units = append(units, c)
		}
	}
	return units
}
