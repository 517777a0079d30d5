package consumers

import (
	"context"
	"slices"
	"time"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/retry"
)

// fetch asks the broker for more of each partition that has nothing left to take.
func (c *Consumer) fetch(ctx context.Context) error {
	asked := time.Now()
	ready, wait := c.ready(asked)
	if len(ready) == 0 {
		retry.Pause(ctx, wait)
		return ctx.Err()
	}
	from := make([]broker.Position, len(ready))
	for i, cur := range ready {
		from[i] = broker.Position{Partition: broker.Partition{Topic: cur.name, Index: cur.Partition}, Offset: cur.Offset}
	}
	isolated := func(i int) bool { return c.monitors[ready[i].Topic] != nil }
	batches, err := c.link.Log.Fetch(ctx, from, broker.FetchLimits{MaxWait: wait, MaxBytes: pollBytes, MayTrail: isolated})
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if err != nil {
		batches = slices.Repeat([]broker.Batch{{Err: err}}, len(ready))
	}
	for i, cur := range ready {
		if err := cur.check(batches[i]); err != nil {
			return &ReadError{Topic: cur.Topic, Where: from[i].String(), Err: err}
		}
	}
	answered := time.Now()
	for i, cur := range ready {
		if err := batches[i].Err; err != nil {
			cur.retryAt = answered.Add(cur.call.Failed(err))
			continue
		}
		cur.call.Succeeded()
		cur.fetched, cur.asked = batches[i], asked
	}
	return nil
}

// ready returns the partitions to fetch, and how long the fetch may wait for records.
func (c *Consumer) ready(now time.Time) (ready []*cursor, wait time.Duration) {
	ready, wait = make([]*cursor, 0, len(c.cursors)), pollWait
	for _, cur := range c.cursors {
		switch pause := cur.retryAt.Sub(now); {
		case len(cur.fetched.Records) > 0:
			wait = 0
		case pause > 0: // a failing partition sits out its pause, so that it does not hold up the others
			wait = min(wait, pause)
		default:
			ready = append(ready, cur)
		}
	}
	return ready, wait
}
