package brokertest

import (
	"context"
	"testing"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/broker/connect"
	"example.com/allot/internal/testkit/must"
	"example.com/allot/schemas"
)

// Dial connects as allot's clients do, until the test ends.
func Dial(t testing.TB, options connect.Options) connect.Link {
	t.Helper()
	link, err := connect.Dial(t.Context(), options)
	must.OK(t, err)
	t.Cleanup(func() { link.Log.Close() })
	return link
}

// Stored returns a topic's records, one partition after another. Unlike a consumer, it keeps the repeats.
func Stored(ctx context.Context, t testing.TB, link connect.Link, topic schemas.Topic) (records []broker.Record) {
	t.Helper()
	ranges, err := link.Offsets(ctx, topic)
	must.OK(t, err)
	for i, held := range ranges {
		at := broker.Position{Partition: broker.Partition{Topic: link.Name(topic), Index: i}, Offset: held.Start}
		for at.Offset < held.End {
			batches, err := link.Log.Fetch(ctx, []broker.Position{at}, broker.FetchLimits{MaxBytes: 1 << 20})
			must.OK(t, err)
			must.OK(t, batches[0].Err)
			records, at.Offset = append(records, batches[0].Records...), batches[0].Next
		}
	}
	return records
}
