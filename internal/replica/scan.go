package replica

import (
	"cmp"
	"context"
	"fmt"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/broker/connect"
)

const scanBytes = 1 << 20

// Scan passes on a partition's records up to an end that it was seen to have. It waits for an open transaction.
func Scan(ctx context.Context, link connect.Link, from broker.Position, end int64, take func(broker.Record)) error {
	for from.Offset < end {
		batch, err := FetchFrom(ctx, link, from)
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return fmt.Errorf("reading %s: %w", from.Partition, err)
		}
		for _, record := range batch.Records {
			if record.Offset < end {
				take(record)
			}
		}
		from.Offset = batch.Next
	}
	return nil
}

// FetchFrom reads one batch of a partition, and rides out an outage.
func FetchFrom(ctx context.Context, link connect.Link, from broker.Position) (batch broker.Batch, _ error) {
	err := link.Retries.Do(ctx, func() error {
		batches, err := link.Log.Fetch(ctx, []broker.Position{from}, broker.FetchLimits{MaxWait: FollowWait, MaxBytes: scanBytes})
		if err == nil {
			batch = batches[0]
		}
		return cmp.Or(err, batch.Err)
	})
	return batch, err
}
