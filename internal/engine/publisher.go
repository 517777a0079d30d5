package engine

import (
	"context"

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

// add encodes no more at a time than one write takes.
func (p *publisher) add(ctx context.Context, out *output) error {
	for decisions := out.decisions; len(decisions) > 0; {
		count := countFitting(decisions, replica.MaxWriteBytes)
		for i, value := range p.shards.Encode(decisions[:count]) {
			topic, key := schemas.RouteDecision(decisions[i])
			if err := p.Add(ctx, topic, key, value); err != nil {
				return err
			}
		}
		decisions = decisions[count:]
	}
	return p.AddReports(ctx, out.rollups, out.invalids)
}

// countFitting returns how many of the first decisions take about so many bytes once they are encoded.
func countFitting(decisions []schemas.Decision, bytes int) (count int) {
	for count < len(decisions) && bytes > 0 {
		bytes -= recordBytes + copiedBytes(decisions[count])
		count++
	}
	return count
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
