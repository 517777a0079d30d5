package preempt

import (
	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/scheduler/internal/rows"
	"example.com/allot/scheduler/internal/timer"
	"example.com/allot/schemas"
)

// partition is what is watched in one. A leaf is looked at as soon as it changes or one of its clocks runs out.
// What happens elsewhere can help it too, and it learns of that when it is next reviewed.
type partition struct {
	of *ledger.Partition
	// leaves has the queues whose own apps wait.
	leaves map[ledger.PartitionQueueID]*watchedLeaf
	// belowMin has the clocks of the queues that are below their min in something that they wait for.
	belowMin map[*ledger.PartitionQueue]*clocks
	// timeouts has when the next of each leaf's clocks runs out.
	timeouts timer.Heap[ledger.PartitionQueueID]

	// changed has the queues whose own work has changed, and allChanged stands for every one.
	changed    []*ledger.PartitionQueue
	isChanged  rows.Set[ledger.PartitionQueueID]
	allChanged bool

	reviews
	looks
}

func newPartition(of *ledger.Partition) *partition {
	return &partition{
		of: of, leaves: map[ledger.PartitionQueueID]*watchedLeaf{}, belowMin: map[*ledger.PartitionQueue]*clocks{}, allChanged: true,
		reviews: reviews{nextReview: timer.Never, version: 1}, looks: looks{plans: map[attempt]*plan{}},
	}
}

// watchedLeaf is a queue whose own apps wait.
type watchedLeaf struct {
	of *ledger.PartitionQueue
	// belowFair is since when it has been below its part of its fair share, or timer.Never.
	belowFair schemas.Time
	// gone is for the lists that still have it.
	gone bool

	// listed says that it is among the partition's due leaves, and postponed that it is among the postponed ones.
	listed, postponed bool
	// failed has what was tried in vain since its last review. failures is what that cost, and passed
	// is the most requests that one look has passed over.
	failed           map[attempt]bool
	failures, passed int
	// price is what is still to pay for its next review, and reviewed is the partition's version at its last one.
	price, reviewed int
}

// CatchUp follows the ledger's changes.
func (x *Preemption) CatchUp() { x.follow(nil) }

// followPlan follows the changes that a plan has just made. The partition's plans outlive those, and no others.
func (x *Preemption) followPlan(p *partition) { x.follow(p) }

func (x *Preemption) follow(planned *partition) {
	changes := x.l.Since(&x.cursor)
	if len(changes) == 0 || len(x.partitions) == 0 {
		return
	}
	for _, p := range x.partitions {
		p.outdateReviews()
		if p != planned {
			p.forgetPlans()
		}
	}
	for _, change := range changes {
		x.followChange(change)
		if kind := change.Kind; planned != nil && (kind == ledger.ContainerStopping || kind == ledger.Reserved || kind == ledger.Unreserved) {
			planned.touched = append(planned.touched, change.Node)
		}
	}
}

func (x *Preemption) followChange(change ledger.Change) {
	switch change.Kind {
	case ledger.RequestChanged, ledger.ContainerStarted, ledger.ContainerEnded:
		x.appChanged(x.l.PartitionApp(change.Owner))
	case ledger.AppChanged:
		for _, in := range x.l.App(ledger.AppID(change.ID)).Partitions {
			x.appChanged(in)
		}
	case ledger.Configured, ledger.Recovered:
		for _, p := range x.partitions {
			p.allChanged = true
		}
	}
}

func (x *Preemption) appChanged(a *ledger.PartitionApp) {
	if p := x.partitions[a.Queue.Partition]; p != nil {
		p.noteChange(a.Queue)
	}
}

func (p *partition) noteChange(q *ledger.PartitionQueue) {
	if !p.isChanged.Has(q.ID) {
		p.isChanged.Add(q.ID)
		p.changed = append(p.changed, q)
	}
}

// watchChanged watches each queue that has changed.
func (x *Preemption) watchChanged(p *partition) {
	if p.allChanged {
		p.allChanged = false
		for _, leaf := range p.rotation {
			if !leaf.gone {
				p.noteChange(leaf.of)
			}
		}
		x.order.EachWaitingLeaf(p.of, p.noteChange)
	}
	for _, q := range p.changed {
		p.isChanged.Remove(q.ID)
		x.watch(p, q)
	}
	p.changed = p.changed[:0]
}

// watch brings the clocks at and above a queue up to date, and has it looked at if its requests may have a right to room.
func (x *Preemption) watch(p *partition, q *ledger.PartitionQueue) {
	x.setMinClocks(p, q)
	leaf := p.leaves[q.ID]
	if _, ownAppsWait := q.WaitingSince.Earliest(); !ownAppsWait {
		if leaf != nil {
			p.drop(leaf)
		}
		return
	}
	if leaf == nil {
		leaf = &watchedLeaf{of: q, belowFair: timer.Never}
		p.leaves[q.ID] = leaf
		p.rotation = append(p.rotation, leaf)
	}

	x.setFairClock(p, leaf)
	ranOut, next := x.readClocks(p, leaf)
	if next == timer.Never {
		p.timeouts.Clear(q.ID)
	} else {
		p.timeouts.Set(q.ID, next, 0)
	}
	if ranOut || p.of.LentNodes > 0 {
		p.list(leaf)
	}
}

func (p *partition) drop(leaf *watchedLeaf) {
	leaf.gone, leaf.failed = true, nil
	p.setPrices(leaf, 0, 0)
	delete(p.leaves, leaf.of.ID)
	p.timeouts.Clear(leaf.of.ID)
	if leaf.reviewed == p.version {
		p.upToDate--
	}
}
