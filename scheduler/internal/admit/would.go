package admit

import "example.com/allot/scheduler/internal/ledger"

// WouldPermit reports whether max_master_share, as it stands, would let a master through if a node could take it.
func (x *Admission) WouldPermit(r *ledger.Request) bool {
	owner, size := x.l.Owner(r), x.l.Shape(r).Total
	q, u := owner.Queue, owner.User
	if _, crowded := x.Crowded(q, size); crowded || !x.shares.MastersWithinUserMax(u, size) {
		return false
	}
	most, gauge := x.shares.MasterLimits(q), x.shares.Gauge(q.Partition)
	return q.MasterUse.IsZero() || gauge.Measure(q.MasterUse.Plus(size)) <= most.All && gauge.Measure(u.MasterUse.Plus(size)) <= most.Of(u.User)
}
