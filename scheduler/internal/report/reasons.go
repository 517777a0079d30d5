package report

import (
	"example.com/allot/scheduler/internal/gpus"
	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/scheduler/internal/limits"
	"example.com/allot/schemas"
)

// contested remembers, for one view, whether a user who is within the limit waits in a leaf.
type contested map[*ledger.PartitionQueue]bool

// waitReason says why a request waits. It reads the same Blocks, limits and Filter that placement does.
func (x *Reporter) waitReason(r *ledger.Request, known contested) schemas.WaitReason {
	owner := x.l.Owner(r)
	switch blocks := x.l.Blocks(r); {
	case blocks&ledger.SetAside != 0:
		return schemas.WaitSetAside
	case blocks&ledger.NoLease != 0:
		return schemas.WaitNoLease
	case !x.index.CouldRun(r):
		return x.misfitReason(r)
	case blocks&ledger.Paused != 0:
		return schemas.WaitQueuePaused
	case blocks&ledger.NotAdmitted != 0 && owner.App.FullLimit() != nil:
		return schemas.WaitAppLimit
	case blocks&(ledger.AwaitsMaster|ledger.LacksPermit) != 0 && (!r.IsMaster() || x.admission.CouldStart(r)):
		return schemas.WaitMasterLimit
	case x.shares.BlockingRequest(r) != nil:
		return schemas.WaitQueueMax
	case x.passesCap(r) || !r.HoldsRoom && (x.heldByLimit(owner.User, known) || x.order.AheadAtUserMax(r) != nil):
		return schemas.WaitUserLimit
	}
	return x.nodesReason(r)
}

// passesCap reports whether a request would take its user past the user_max or, if it is a gang, past the user_limit_factor.
func (x *Reporter) passesCap(r *ledger.Request) bool {
	return !x.shares.WithinCap(x.l.Owner(r).User, x.heldBeside(r), x.l.Shape(r))
}

// heldByLimit counts the percentage only while another user could use the room.
func (x *Reporter) heldByLimit(u *ledger.PartitionUser, known contested) bool {
	if verdict := x.shares.Verdict(u); verdict != limits.OverPercent {
		return verdict == limits.OverFactor
	}
	if _, found := known[u.Queue]; !found {
		known[u.Queue] = false
		for other := range x.order.EligibleUsers(u.Queue) {
			if x.shares.Verdict(other) == limits.Within {
				known[u.Queue] = true
				break
			}
		}
	}
	return known[u.Queue]
}

// nodesReason tells whether there is room that the request's next container is kept from.
func (x *Reporter) nodesReason(r *ledger.Request) schemas.WaitReason {
	p := x.l.Owner(r).Queue.Partition
	for w := range x.index.Next(r) {
		f := x.index.Filter(r, p, w)
		avoided := f.Avoids()
		f.IgnoreFaults()
		if avoided && f.HasRoom() {
			return schemas.WaitFaultyNodes
		}
		for n := range p.Faulty {
			if f.Shape.Size.Fits(gpus.Free(x.l, n, f.Shape.Size)) && f.Takes(n) {
				return schemas.WaitFaultyNodes
			}
		}
		if f.Allowed == f.Widest {
			continue
		}
		f.Allowed = f.Widest
		if f.HasRoom() {
			return schemas.WaitLocality
		}
	}
	if x.isScattered(r) {
		return schemas.WaitScattered
	}
	if x.hasRoomButForClosings(r) {
		return schemas.WaitMaintenance
	}
	return schemas.WaitBusy
}
