package engine

import (
	"context"
	"slices"

	"example.com/allot/internal/replica"
	"example.com/allot/internal/telemetry"
	"example.com/allot/scheduler"
	"example.com/allot/schemas"
)

// publisher encodes the output of rounds, and writes it to the topics.
type publisher struct {
	*replica.Publisher
	shards *scheduler.Shards
}

// newPublisher starts the shards that encode decisions. Close it after use.
func newPublisher(o Options, partitions map[schemas.Topic]int) *publisher {
	return &publisher{replica.NewPublisher(o.Link, o.Logger, partitions), scheduler.NewShards(o.Shards)}
}

func (p *publisher) close() { p.shards.Close() }

// run is the stage that publishes.
func (p *publisher) run(ctx context.Context, out *replica.Outbox[output], metrics *telemetry.Metrics) error {
	return out.Publish(ctx, func(waiting []*item) error {
		records := 0
		for _, next := range waiting {
			if err := p.add(ctx, &next.Output); err != nil {
				return err
			}
			records += next.Output.records()
		}
		if err := p.Write(ctx); err != nil {
			return err
		}
		metrics.Unpublished.Sub(float64(records))
		return nil
	})
}

// encodedAtOnce is few enough for the JSON of usual decisions to stay in the processor's cache until it is in the batch.
const encodedAtOnce = 512

func (p *publisher) add(ctx context.Context, out *output) error {
	for decisions := range slices.Chunk(out.decisions, encodedAtOnce) {
		for i, value := range p.shards.Encode(decisions) {
			topic, key := schemas.RouteDecision(decisions[i])
			if err := p.Add(ctx, topic, key, value); err != nil {
				return err
			}
		}
	}
	return p.AddReports(ctx, out.rollups, out.invalids)
}

// publishUnpublished is for a repair or a restore, which has no stages.
func (h *history) publishUnpublished(ctx context.Context, o Options, partitions map[schemas.Topic]int) error {
	p := newPublisher(o, partitions)
	defer p.close()
	for i := range h.Unpublished {
		if err := p.add(ctx, &h.Unpublished[i].Output); err != nil {
			return err
		}
	}
	return p.Write(ctx)
}
