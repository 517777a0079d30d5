package scheduler_test

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"example.com/allot/scheduler"
	"example.com/allot/schemas"
)

func rollupsOf(s *scheduler.Scheduler) (all []schemas.Rollup) {
	for _, r := range s.Clusters() {
		all = append(all, r)
	}
	for _, r := range s.Queues() {
		all = append(all, r)
	}
	return append(all, s.Members()...)
}

// checkRollups holds the rollups to sums over the twin's containers, reservations and requests.
func (t *twin) checkRollups(rollups []schemas.Rollup) error {
	var faults []error
	scopes := map[string]int{}
	for _, rollup := range rollups {
		scopes[rollup.Scope()]++
		if got, want := t.figures(rollup); !slices.Equal(got, want) {
			faults = append(faults, fmt.Errorf("%s has %v, want %v", schemas.AppendRollup(nil, rollup), got, want))
		}
		if app, ok := rollup.(*schemas.AppRollup); ok {
			if want := t.waitReasons(app.Name); !maps.Equal(app.Waiting, want) {
				faults = append(faults, fmt.Errorf("app %s waits for %v, want %v", app.Name, app.Waiting, want))
			}
		}
	}
	if scopes["app"] != len(t.apps) || scopes["node"] != len(t.nodes) {
		faults = append(faults, fmt.Errorf("there are rollups of %v, want %d apps and %d nodes", scopes, len(t.apps), len(t.nodes)))
	}
	return errors.Join(faults...)
}

func allAmounts(named ...schemas.Resources) (all []amounts) {
	for _, resources := range named {
		all = append(all, amountsOf(resources))
	}
	return all
}

func (t *twin) figures(rollup schemas.Rollup) (got, want []amounts) {
	sums := func(who party, more ...amounts) []amounts {
		return append([]amounts{t.used(who), t.reservedFor(who), t.pending(who)}, more...)
	}
	switch r := rollup.(type) {
	case *schemas.ClusterRollup:
		return allAmounts(r.Used, r.Reserved, r.Pending, r.Capacity), sums(queueIn(r.Partition, t.queue("root")), t.total(r.Partition))
	case *schemas.QueueRollup:
		who := queueIn(r.Partition, t.queue(r.Name))
		counts := amounts{int64(len(filter(t.containers, who.pays)))}
		for _, asked := range filter(t.requests, who.asks) {
			counts = counts.plus(amounts{0, int64(len(asked.waiting)), int64(len(t.reservationsOf(asked)))}, 1)
		}
		got = append(allAmounts(r.Used, r.Reserved, r.Pending, r.MinShare, r.FairShare), amounts{int64(r.Containers.Running), int64(r.Containers.Pending), int64(r.Containers.Reserved)})
		return got, sums(who, t.min(r.Partition, t.queue(r.Name)), t.fairShare(r.Partition, t.queue(r.Name)), counts)
	case *schemas.UserRollup:
		q := t.queue(r.Queue)
		who := userIn(r.Partition, q, r.Name)
		got = append(allAmounts(r.Used, r.Reserved, r.Pending, r.MasterUsed), amounts{int64(count(r.Active))})
		return got, sums(who, t.mastersCharged(who), amounts{int64(count(t.active(q, r.Name)))})
	case *schemas.AppRollup:
		var pending amounts
		for _, p := range t.partitions() {
			pending = pending.plus(t.pending(party{p, func(a *twinApp) bool { return a.name == r.Name }}), 1)
		}
		return allAmounts(r.Used, r.Pending), []amounts{t.running(func(c *twinContainer) bool { return c.request.App == r.Name }), pending}
	case *schemas.NodeRollup:
		n := t.node(r.Name)
		return allAmounts(r.Capacity, r.Used, r.Reserved), []amounts{n.capacity, t.usedOn(n), t.free(n).plus(t.room(n), -1)}
	}
	panic(rollup.Scope())
}

func (t *twin) waitReasons(app string) map[schemas.WaitReason]int {
	reasons := map[schemas.WaitReason]int{}
	for _, r := range t.requests {
		if r.App == app && len(r.delayed) > 0 {
			reasons[schemas.WaitRetryDelay] += len(r.delayed)
		}
		if r.App == app && len(r.kept)+len(r.held) > 0 {
			reasons[r.keptFor()] += len(r.kept) + len(r.held)
		}
		if r.App == app && len(r.waiting) > 0 {
			reasons[t.waitReason(r)] += len(r.waiting)
		}
	}
	return reasons
}

func (t *twin) waitReason(r *twinRequest) schemas.WaitReason {
	switch a := r.app; {
	case a.lacksLease():
		return schemas.WaitNoLease
	case !slices.ContainsFunc(t.partitionsFor(r), func(p string) bool { return t.couldFitIn(p, r) }):
		if slices.ContainsFunc(t.partitionsFor(r), func(p string) bool { return t.couldFit(t.unhindered(r, p)) }) {
			return schemas.WaitMaintenance
		}
		return schemas.WaitNoNodeFits
	case a.queue.paused():
		return schemas.WaitQueuePaused
	case !a.admitted && t.atAppLimit(a):
		return schemas.WaitAppLimit
	case (t.awaitsMaster(a) || r.lacksPermit()) && (!r.master() || t.couldStart(r)):
		return schemas.WaitMasterLimit
	case t.blocker(r.Partition, r, t.ahead(r)) != nil:
		return schemas.WaitQueueMax
	case t.passesCap(r, t.used) || !t.holdsRoom(r) && (t.passesCap(r, t.held) || t.behindAtUserMax(r) || t.heldByUserLimit(r)):
		return schemas.WaitUserLimit
	}
	for _, x := range t.sites(r, r.Partition) {
		x.avoided, x.held = nil, nil
		faultyWithRoom := func(n *twinNode) bool {
			return n.state == schemas.NodeFaulty && x.takes(n) && r.size.fits(t.freeFor(n, r.size))
		}
		if t.freeSlots(x) != nil || slices.ContainsFunc(t.nodes, faultyWithRoom) {
			return schemas.WaitFaultyNodes
		}
		x.reach = x.widest
		if t.freeSlots(x) != nil {
			return schemas.WaitLocality
		}
	}
	if t.isScattered(r) {
		return schemas.WaitScattered
	}
	if t.freeSlots(t.unhindered(r, r.Partition)) != nil {
		return schemas.WaitMaintenance
	}
	return schemas.WaitBusy
}

func (t *twin) heldByUserLimit(r *twinRequest) bool {
	p, q := r.Partition, r.app.queue
	standing := t.standing(p, q, r.User, t.held(userIn(p, q, r.User)), false)
	return standing == pastFactor || standing == pastPercent && slices.ContainsFunc(t.orderInLeaf(p, q), func(other *twinRequest) bool {
		return t.eligible(other) && t.standing(p, q, other.User, t.held(userIn(p, q, other.User)), false) == withinLimit && t.namesKnown(other.size)
	})
}

func (t *twin) namesKnown(size amounts) bool {
	for _, i := range t.known {
		size[i] = 0
	}
	return size == amounts{}
}
