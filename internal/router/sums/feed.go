package sums

import (
	"cmp"
	"maps"
	"slices"

	"example.com/allot/schemas"
)

const (
	rootQueue = "root"
	// mostArriving bounds the sets that are kept while they are not whole.
	mostArriving = 16
)

// key names a queue in a partition.
type key struct{ partition, queue string }

func (k key) compare(other key) int {
	return cmp.Or(cmp.Compare(k.partition, other.partition), cmp.Compare(k.queue, other.queue))
}

// set is a cell's rollups of one time. They come through several partitions of its topic, so in any order.
type set struct {
	at         schemas.Time
	partitions map[string]*schemas.ClusterRollup
	queues     map[key]*schemas.QueueRollup
}

func (s *set) add(rollup schemas.Rollup) {
	switch r := rollup.(type) {
	case *schemas.ClusterRollup:
		s.partitions[r.Partition] = r
	case *schemas.QueueRollup:
		s.queues[key{r.Partition, r.Name}] = r
	}
}

func (s *set) isWhole() bool {
	first := s.partitions[""]
	return first != nil && len(s.partitions)+len(s.queues) >= first.SetSize
}

// feed is what this leader has heard from one cell.
type feed struct {
	// latest is the latest whole set, or nil.
	latest   *set
	arriving map[schemas.Time]*set
	// finals are of the queues that have gone since the fleet's last set.
	finals []*schemas.QueueRollup
	// latest does not show the results between these times. Both are 0 if it shows all.
	owedFrom, owedTo schemas.Time
}

// add reports whether latest has changed.
func (f *feed) add(now schemas.Time, rollup schemas.Rollup) bool {
	at := rollup.Head().Time
	queue, isQueue := rollup.(*schemas.QueueRollup)
	switch {
	case rollup.Head().Final:
		if isQueue {
			f.finals = append(f.finals, queue)
		}
		return false
	case f.latest != nil && at <= f.latest.at:
		return false
	}
	s := f.arrivingAt(at)
	s.add(rollup)
	if !s.isWhole() {
		return false
	}
	f.latest = s
	maps.DeleteFunc(f.arriving, func(other schemas.Time, _ *set) bool { return other <= at })
	if at >= f.owedTo {
		f.owedFrom, f.owedTo = 0, 0
	} else {
		f.owedFrom = max(f.owedFrom, min(now, at+1))
	}
	return true
}

func (f *feed) arrivingAt(at schemas.Time) *set {
	if f.arriving[at] != nil {
		return f.arriving[at]
	}
	if len(f.arriving) >= mostArriving {
		delete(f.arriving, slices.Min(slices.Collect(maps.Keys(f.arriving))))
	}
	f.arriving[at] = &set{at: at, partitions: map[string]*schemas.ClusterRollup{}, queues: map[key]*schemas.QueueRollup{}}
	return f.arriving[at]
}

// owe notes a result of a time by the cell's clock.
func (f *feed) owe(now, at schemas.Time) {
	if f.latest != nil && at <= f.latest.at {
		return
	}
	f.owedFrom = min(cmp.Or(f.owedFrom, now), at)
	f.owedTo = max(f.owedTo, at)
}
