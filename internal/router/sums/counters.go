package sums

import (
	"cmp"
	"maps"
	"slices"

	"example.com/allot/schemas"
)

const plainCounters = 18

// counters is all of a queue's rollup that only rises.
type counters struct {
	plain              [plainCounters]int64
	buckets            []schemas.WaitBucket
	seconds, preempted schemas.ResourceSeconds
}

// plainOf lists them in the order in which they are stored.
func plainOf(q *schemas.QueueRollup) [plainCounters]*int64 {
	t, apps := &q.Totals, &q.AppTotals
	return [...]*int64{
		&t.Allocated, &t.Succeeded, &t.Failed, &t.Killed, &t.Preempted, &t.Lost, &t.Expired,
		&apps.Submitted, &apps.Succeeded, &apps.Failed, &apps.Killed,
		&q.Locality.Node, &q.Locality.Rack, &q.Locality.Any,
		&q.FirstWait.Count, &q.FirstWait.SumMS, &q.WaitBuckets.Count, &q.WaitBuckets.SumMS,
	}
}

func countersOf(q *schemas.QueueRollup) counters {
	c := counters{buckets: q.WaitBuckets.Buckets, seconds: q.ResourceSeconds, preempted: q.PreemptedResourceSeconds}
	for i, count := range plainOf(q) {
		c.plain[i] = *count
	}
	return c
}

func (c counters) fill(q *schemas.QueueRollup) {
	q.WaitBuckets.Buckets, q.ResourceSeconds, q.PreemptedResourceSeconds = c.buckets, c.seconds, c.preempted
	for i, count := range plainOf(q) {
		*count = c.plain[i]
	}
}

func (c counters) equal(other counters) bool {
	return c.plain == other.plain && slices.Equal(c.buckets, other.buckets) &&
		maps.Equal(c.seconds, other.seconds) && maps.Equal(c.preempted, other.preempted)
}

func (c counters) plus(other counters) counters {
	return c.join(other, add, func(a, b float64) float64 { return a + b })
}

func (c counters) atLeast(other counters) counters {
	return c.join(other, larger[int64], larger[float64])
}

func larger[N cmp.Ordered](a, b N) N { return max(a, b) }

// join changes neither of the two, and shares nothing with them.
func (c counters) join(other counters, counts func(a, b int64) int64, amounts func(a, b float64) float64) counters {
	joined := counters{
		buckets: slices.Clone(c.buckets),
		seconds: joinMaps(c.seconds, other.seconds, amounts), preempted: joinMaps(c.preempted, other.preempted, amounts),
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

func joinMaps[M ~map[string]N, N int64 | float64](a, b M, join func(a, b N) N) M {
	joined := make(M, len(a))
	maps.Copy(joined, a)
	for name, amount := range b {
		joined[name] = join(joined[name], amount)
	}
	return joined
}
