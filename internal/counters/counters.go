// Package counters adds up the parts of queues' rollups that only rise, across cells, partitions or queues.
package counters

import (
	"cmp"
	"maps"
	"slices"

	"example.com/allot/internal/resourcemap"
	"example.com/allot/internal/wire"
	"example.com/allot/schemas"
)

const plainCounters = 18

// Queue is all of a queue's rollup that only rises.
type Queue struct {
	plain              [plainCounters]int64
	buckets            []schemas.WaitBucket
	seconds, preempted schemas.ResourceSeconds
}

// plainOf lists the plain counters in the order in which they are stored.
func plainOf(q *schemas.QueueRollup) [plainCounters]*int64 {
	t, apps := &q.Totals, &q.AppTotals
	return [...]*int64{
		&t.Allocated, &t.Succeeded, &t.Failed, &t.Killed, &t.Preempted, &t.Lost, &t.Expired,
		&apps.Submitted, &apps.Succeeded, &apps.Failed, &apps.Killed,
		&q.Locality.Node, &q.Locality.Rack, &q.Locality.Any,
		&q.FirstWait.Count, &q.FirstWait.SumMS, &q.WaitBuckets.Count, &q.WaitBuckets.SumMS,
	}
}

// Of returns the counters of a rollup, and shares their memory with it.
func Of(q *schemas.QueueRollup) Queue {
	c := Queue{buckets: q.WaitBuckets.Buckets, seconds: q.ResourceSeconds, preempted: q.PreemptedResourceSeconds}
	for i, count := range plainOf(q) {
		c.plain[i] = *count
	}
	return c
}

// Fill puts the counters into a rollup.
func (c Queue) Fill(q *schemas.QueueRollup) {
	q.WaitBuckets.Buckets, q.ResourceSeconds, q.PreemptedResourceSeconds = c.buckets, c.seconds, c.preempted
	for i, count := range plainOf(q) {
		*count = c.plain[i]
	}
}

// Equal reports whether every counter is the same.
func (c Queue) Equal(other Queue) bool {
	return c.plain == other.plain && slices.Equal(c.buckets, other.buckets) &&
		maps.Equal(c.seconds, other.seconds) && maps.Equal(c.preempted, other.preempted)
}

// Plus returns the sum of each counter.
func (c Queue) Plus(other Queue) Queue {
	return c.join(other, resourcemap.Add, func(a, b float64) float64 { return a + b })
}

// AtLeast returns the larger of each counter.
func (c Queue) AtLeast(other Queue) Queue {
	return c.join(other, larger[int64], larger[float64])
}

// larger is max, as a function that can be passed.
func larger[N cmp.Ordered](a, b N) N { return max(a, b) }

// join changes neither of the two, and shares nothing with them.
func (c Queue) join(other Queue, counts func(a, b int64) int64, amounts func(a, b float64) float64) Queue {
	joined := Queue{
		buckets: slices.Clone(c.buckets),
		seconds: resourcemap.Join(c.seconds, other.seconds, amounts), preempted: resourcemap.Join(c.preempted, other.preempted, amounts),
	}
	for i := range joined.plain {
		joined.plain[i] = counts(c.plain[i], other.plain[i])
	}
	for _, bucket := range other.buckets {
		i, found := slices.BinarySearchFunc(joined.buckets, bucket, func(a, b schemas.WaitBucket) int { return cmp.Compare(a.AtMostMS, b.AtMostMS) })
		if found {
			joined.buckets[i].Count = counts(joined.buckets[i].Count, bucket.Count)
		} else {
			joined.buckets = slices.Insert(joined.buckets, i, bucket)
		}
	}
	return joined
}

// Code reads or writes the counters as a router stores them.
func (c *Queue) Code(codec *wire.Codec) {
	for i := range c.plain {
		wire.Int(codec, &c.plain[i])
	}
	wire.Slice(codec, &c.buckets, func(codec *wire.Codec, b *schemas.WaitBucket) { wire.Ints(codec, &b.AtMostMS, &b.Count) })
	wire.Map(codec, &c.seconds, wire.Float)
	wire.Map(codec, &c.preempted, wire.Float)
}
