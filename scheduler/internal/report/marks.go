package report

import (
	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/scheduler/internal/resource"
	"example.com/allot/schemas"
)

const (
	// starvedAfter keeps the mark from a queue that has only just asked.
	starvedAfter = 30 * schemas.Second
	// triedPerQueue bounds the time that one queue's mark takes from the rounds.
	triedPerQueue = 100
)

// QueueMarks describes the queues that are paused, stopped or starved.
func (x *Reporter) QueueMarks() (marked []schemas.QueueMarks) {
	for _, p := range x.l.Partitions {
		fairShares := x.shares.FairShares(p)
		for queues := []*ledger.PartitionQueue{p.Root}; len(queues) > 0; queues = queues[1:] {
			q := queues[0]
			m := schemas.QueueMarks{Queue: q.Queue.Path, Partition: p.Name, Paused: q.Queue.Paused, Stopped: q.Queue.Stopped, Starved: x.starved(q, fairShares[q])}
			if m.Paused || m.Stopped || m.Starved {
				marked = append(marked, m)
			}
			queues = append(queues, x.shares.ShownChildren(q)...)
		}
	}
	return marked
}

func (x *Reporter) starved(q *ledger.PartitionQueue, fairShare resource.Vector) bool {
	since, waits := q.WaitingSince.Earliest()
	if !waits || q.Queue.Paused || x.l.Now < since.Add(starvedAfter) {
		return false
	}
	least, wanted := x.shares.Bounds(q).Min, q.Pending.Vector()
	belowMin := false
	for i := range x.l.Names {
		belowMin = belowMin || wanted.At(i) > 0 && q.Used.At(i) < least.At(i)
	}
	_, held := q.Used.Dominant(fairShare)
	belowHalf := !fairShare.IsZero() && held.Compare(resource.Ratio{Part: 1, Of: 2}) < 0
	work := prospects{x, triedPerQueue, visitedAtMost}
	return (belowMin || belowHalf) && work.queueCouldStart(q)
}
