package admit

import (
	"maps"

	"example.com/allot/scheduler/internal/fit"
	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/scheduler/internal/resource"
	"example.com/allot/scheduler/internal/rows"
	"example.com/allot/scheduler/internal/waitlist"
)

// dormant has the apps under a limit that wait with nothing running. Whether they count towards it depends on the nodes.
type dormant struct {
	// counted has those that are admitted. No node that joins can take their place from them.
	counted map[*ledger.App]struct{}
	// misfits lists the requests of the others for a node that could take them.
	misfits waitlist.Lists[ledger.RequestID]
	// tooLarge has those of the others with a request that only a max keeps out. A percentage grows with any node.
	tooLarge map[*ledger.App]struct{}
	// changedNodes has those that have changed since the last review, and knownNodes those that were there by then.
	changedNodes, knownNodes rows.Set[ledger.NodeID]
}

func newDormant() dormant {
	return dormant{counted: map[*ledger.App]struct{}{}, tooLarge: map[*ledger.App]struct{}{}}
}

func (x *Admission) watchDormant(a *ledger.App) {
	x.forgetDormant(a)
	switch {
	case a.Running > 0 || a.Waiting == 0 || x.inLine[a].line != nil:
	case a.Admitted:
		x.counted[a] = struct{}{}
		x.watchLapsesOf(a)
	case !a.Queue.Paused && a.Blocks&ledger.Suspended == 0:
		for r := range x.l.Arrived(a) {
			x.listMisfit(r)
		}
	}
}

// forgetDormant leaves the app's requests listed, which costs at most one needless review.
func (x *Admission) forgetDormant(a *ledger.App) {
	delete(x.counted, a)
	delete(x.tooLarge, a)
}

// listMisfit leaves out a request for a resource that the cluster lacks, since it changes when a node brings that.
func (x *Admission) listMisfit(r *ledger.Request) {
	x.misfits.Remove(r.ID)
	if r.Waiting == 0 || !x.l.Shape(r).Sized() {
		return
	}
	for _, p := range x.l.Partitions {
		switch {
		case !x.index.Serves(p, r):
		case x.index.CouldFitIn(p, r):
			x.tooLarge[x.l.Owner(r).App] = struct{}{}
		default:
			x.index.EnlistForAnyNode(&x.misfits, r, p)
		}
	}
}

// unlistIfOver leaves a request that still waits. A review changes the masters of the app that it lists, and none follows that.
func (x *Admission) unlistIfOver(id ledger.RequestID) {
	if !x.misfits.Empty() && x.l.Request(id).Waiting == 0 {
		x.misfits.Remove(id)
	}
}

// reviewDormant has those apps reviewed on which the changes to the nodes may bear.
func (x *Admission) reviewDormant() {
	onlyJoined := true
	var slots fit.SlotCounts
	for id := range x.changedNodes.Drain {
		onlyJoined = onlyJoined && !x.knownNodes.Has(id)
		x.knownNodes.Add(id)
		if n := x.l.Node(id); n == nil || n.Forgotten {
			x.knownNodes.Remove(id)
		} else if n.Ready && !x.misfits.Empty() {
			x.offerToMisfits(n, &slots)
		}
	}
	maps.Copy(x.toReview, x.tooLarge)
	if !onlyJoined {
		maps.Copy(x.toReview, x.counted)
	}
}

func (x *Admission) offerToMisfits(n *ledger.Node, slots *fit.SlotCounts) {
	var seen fit.Seen
	seen.Update(n)
	for _, at := range seen.Spots {
		holds := func(size resource.Vector, members int) bool {
			return slots.MayHold(x.index, n, at, fit.RoomIfEmpty, size, members)
		}
		for _, id := range x.misfits.Takers(at, &waitlist.Offer{Room: n.Capacity, Holds: holds}, nil) {
			x.misfits.Remove(id)
			x.toReview[x.l.Owner(x.l.Request(id)).App] = struct{}{}
		}
	}
}
