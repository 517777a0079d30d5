package admit

import (
	"example.com/allot/scheduler/internal/fair"
	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/scheduler/internal/limits"
	"example.com/allot/scheduler/internal/resource"
)

// masterLimits is max_master_share as it stands in one leaf. It is valid until the next effect.
type masterLimits struct {
	fair.MasterLimits
	x     *Admission
	leaf  *ledger.PartitionQueue
	gauge *limits.Gauge
}

func (x *Admission) masterLimits(leaf *ledger.PartitionQueue) masterLimits {
	return masterLimits{x.shares.MasterLimits(leaf), x, leaf, x.shares.Gauge(leaf.Partition)}
}

// allowInLeaf reports whether the leaf, and the queues above it, have a place for more masters of a size.
func (m *masterLimits) allowInLeaf(size resource.Vector) bool {
	_, crowded := m.x.Crowded(m.leaf, size)
	return !crowded && m.within(m.All, m.leaf.MasterUse, size)
}

// allow is allowInLeaf for one user's masters, which have limits of their own too.
func (m *masterLimits) allow(u *ledger.PartitionUser, size resource.Vector) bool {
	return m.allowInLeaf(size) && m.within(m.Of(u.User), u.MasterUse, size) && m.x.shares.MastersWithinUserMax(u, size)
}

// within always holds for a leaf's first master, or a small leaf could run nothing.
func (m *masterLimits) within(limit int64, held, size resource.Vector) bool {
	return m.leaf.MasterUse.IsZero() || m.gauge.Measure(held.Plus(size)) <= limit
}

// WouldPermit reports whether max_master_share, as it stands, would let a master through if a node could take it.
func (x *Admission) WouldPermit(r *ledger.Request) bool {
	owner := x.l.Owner(r)
	most := x.masterLimits(owner.Queue)
	return most.allow(owner.User, x.l.Shape(r).Total)
}
