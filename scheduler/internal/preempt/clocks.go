package preempt

import (
	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/scheduler/internal/timer"
	"example.com/allot/schemas"
)

// Clocks is how the clocks of starvation stand, by name, so that a copy of the ledger can go on from there.
type Clocks struct {
	belowMin  map[queueName]clocks
	belowFair []fairClock
}

type queueName struct{ partition, path string }

type fairClock struct {
	queueName
	since schemas.Time
}

// Clocks reads them, between rounds.
func (x *Preemption) Clocks() Clocks {
	read := Clocks{belowMin: map[queueName]clocks{}}
	for of, p := range x.partitions {
		for q, since := range p.belowMin {
			read.belowMin[queueName{of.Name, q.Queue.Path}] = *since
		}
		for _, leaf := range p.rotation {
			if !leaf.gone && leaf.belowFair != timer.Never {
				read.belowFair = append(read.belowFair, fairClock{queueName{of.Name, leaf.of.Queue.Path}, leaf.belowFair})
			}
		}
	}
	return read
}

// SetClocks is for a ledger that has just been restored.
func (x *Preemption) SetClocks(read Clocks) {
	for name, since := range read.belowMin {
		if q := x.findWatched(name); q != nil {
			p := x.partition(q.Partition)
			p.belowMin[q] = &since
		}
	}
	for _, clock := range read.belowFair {
		if q := x.findWatched(clock.queueName); q != nil {
			p, leaf := x.partition(q.Partition), &watchedLeaf{of: q, belowFair: clock.since}
			p.leaves[q.ID] = leaf
			p.rotation = append(p.rotation, leaf)
		}
	}
}

// findWatched returns nil if the queue is gone, or if nothing can be preempted in its partition.
func (x *Preemption) findWatched(name queueName) *ledger.PartitionQueue {
	of := x.l.FindPartition(name.partition)
	q, missing := x.l.FindQueue(name.path)
	if of == nil || len(missing) > 0 || x.partition(of) == nil {
		return nil
	}
	return q.Find(of)
}
