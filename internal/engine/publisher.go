package engine

import (
	"context"

	"example.com/allot/internal/client/producers"
	"example.com/allot/scheduler"
	"example.com/allot/schemas"
)

// maxWriteBytes is the size at which a batch is written. It also bounds how much output is encoded at a time.
const maxWriteBytes = 4 << 20

// publisher encodes the output of rounds, and writes it to the topics in batches.
type publisher struct {
	outbox *outbox
	shards *scheduler.Shards
	batch  producers.Batch
}

// newPublisher starts the shards that encode decisions. Close it after use.
func (o *outbox) newPublisher() *publisher {
	return &publisher{outbox: o, shards: scheduler.NewShards(o.options.Shards)}
}

func (p *publisher) close() { p.shards.Close() }

// add puts a round's output into the batch, and writes the batch whenever it is full.
func (p *publisher) add(ctx context.Context, out *output) error {
	if err := p.addDecisions(ctx, out.decisions); err != nil {
		return err
	}
	for _, rollup := range out.rollups {
		if err := p.batch.AddRollup(rollup); err != nil {
			p.outbox.leaveOut(schemas.TopicMetrics, schemas.RollupKey(rollup), err)
		}
		if err := p.writeIfFull(ctx); err != nil {
			return err
		}
	}
	for _, invalid := range out.invalids {
		if err := p.batch.AddInvalid(invalid); err != nil {
			return err
		}
		if err := p.writeIfFull(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (p *publisher) addDecisions(ctx context.Context, decisions []schemas.Decision) error {
	for len(decisions) > 0 {
		count := countFitting(decisions, maxWriteBytes)
		for i, value := range p.shards.Encode(decisions[:count]) {
			if err := p.batch.AddEncoded(decisions[i], value); err != nil {
				return err
			}
			if err := p.writeIfFull(ctx); err != nil {
				return err
			}
		}
		decisions = decisions[count:]
	}
	return nil
}

// countFitting returns how many of the first decisions take about so many bytes once they are encoded.
func countFitting(decisions []schemas.Decision, bytes int) (count int) {
	for count < len(decisions) && bytes > 0 {
		bytes -= recordBytes + copiedBytes(decisions[count])
		count++
	}
	return count
}

func (p *publisher) writeIfFull(ctx context.Context) error {
	if p.batch.Size() < maxWriteBytes {
		return nil
	}
	return p.write(ctx)
}

// write returns once the broker has acknowledged all that was added.
func (p *publisher) write(ctx context.Context) error { return p.outbox.producer.Write(ctx, &p.batch) }
