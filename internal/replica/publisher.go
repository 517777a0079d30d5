package replica

import (
	"context"
	"log/slog"

	"example.com/allot/internal/broker/connect"
	"example.com/allot/internal/client/producers"
	"example.com/allot/schemas"
)

// MaxWriteBytes is the size at which a batch is written.
const MaxWriteBytes = 4 << 20

// Publisher gathers the output of rounds in a batch, and writes that whenever it is full.
type Publisher struct {
	logger   *slog.Logger
	producer *producers.Producer
	batch    producers.Batch
}

// NewPublisher spreads some topics' records over so many partitions, whatever number they have.
// A repeat must land in the partition of its first copy, or no consumer would drop it.
func NewPublisher(link connect.Link, logger *slog.Logger, partitions map[schemas.Topic]int) *Publisher {
	p := &Publisher{logger: logger, producer: producers.New(link)}
	p.producer.Oversized = p.leaveOut
	for topic, count := range partitions {
		p.producer.Pin(topic, count)
	}
	return p
}

// leaveOut drops a rollup that is too large for its topic: a user can swell an app's, and that must not stop the decisions.
func (p *Publisher) leaveOut(topic schemas.Topic, key string, err error) bool {
	if topic != schemas.TopicMetrics {
		return false
	}
	p.logger.Warn("leaving out a rollup", "key", key, "error", err)
	return true
}

// Add adds a record whose JSON is made already.
func (p *Publisher) Add(ctx context.Context, topic schemas.Topic, key string, value []byte) error {
	if err := p.batch.AddKeyed(topic, key, value); err != nil {
		return err
	}
	return p.writeIfFull(ctx)
}

// AddReports adds the records of the metrics and rejects topics.
func (p *Publisher) AddReports(ctx context.Context, rollups []schemas.Rollup, invalids []schemas.Invalid) error {
	for _, rollup := range rollups {
		if err := p.batch.AddRollup(rollup); err != nil {
			p.leaveOut(schemas.TopicMetrics, schemas.RollupKey(rollup), err)
		}
		if err := p.writeIfFull(ctx); err != nil {
			return err
		}
	}
	for _, invalid := range invalids {
		if err := p.batch.AddInvalid(invalid); err != nil {
			return err
		}
		if err := p.writeIfFull(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (p *Publisher) writeIfFull(ctx context.Context) error {
	if p.batch.Size() < MaxWriteBytes {
		return nil
	}
	return p.Write(ctx)
}

// Write returns once the broker has acknowledged all that was added.
func (p *Publisher) Write(ctx context.Context) error { return p.producer.Write(ctx, &p.batch) }
