// Package producers writes allot's topics. It is what the public package of the same name runs on, and
// adds what only allot needs: a shared connection, and batches of decisions, rollups and invalid records.
package producers

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/broker/connect"
	"example.com/allot/schemas"
)

// Options says where allot is. Set Kafka (a list of host:port) or NATS (a URL); with
// neither, it is the broker that `allot serve` embeds. TopicPrefix defaults to
// "allot". Logger, a *slog.Logger, hears of outages and may be nil.
type Options = connect.Options

// ErrTooLarge is a record that is larger than its topic takes.
var ErrTooLarge = broker.ErrTooLarge

// Producer writes records. It is safe for concurrent use, but only calls that
// follow one another are ordered.
type Producer struct {
	// Source, unless empty, sends requests, cancels and finishes to the topic of that
	// source of the configuration. Set it before the first write.
	Source string
	// Oversized, unless nil, hears of a record that is larger than its topic takes, and says
	// whether to leave it out. If not, Write waits until the topic's limit is raised.
	// With no Oversized, Write fails with ErrTooLarge. Set it before the first write.
	Oversized func(topic schemas.Topic, key string, err error) (leaveOut bool)

	link connect.Link

	mu           sync.Mutex
	partitioners map[schemas.Topic]broker.Partitioner
	appKeys      appKeys
}

// Dial connects to a broker on which `allot serve` has created the topics.
func Dial(ctx context.Context, options Options) (*Producer, error) {
	link, err := connect.Dial(ctx, options)
	if err != nil {
		return nil, err
	}
	return New(link), nil
}

// New returns a Producer on a connection that allot already has.
func New(link connect.Link) *Producer {
	return &Producer{link: link, partitioners: map[schemas.Topic]broker.Partitioner{}}
}

// Pin spreads a topic's records over its first partitions, whatever number it has.
func (p *Producer) Pin(topic schemas.Topic, partitions int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.partitioners[topic] = broker.NewPartitioner(partitions)
}

// Close closes the connection.
func (p *Producer) Close() error { return p.link.Log.Close() }

// Send writes events, as Write does. It does not validate them: allot answers
// an invalid one on the rejects topic.
func (p *Producer) Send(ctx context.Context, events ...schemas.Event) error {
	var batch Batch
	for _, event := range events {
		if err := batch.AddEvent(event); err != nil {
			return err
		}
	}
	return p.Write(ctx, &batch)
}

// Report writes a worker's outcomes under the key of its node, so that they keep their order.
func (p *Producer) Report(ctx context.Context, node string, outcomes ...*schemas.Outcome) error {
	var batch Batch
	for _, outcome := range outcomes {
		if err := batch.AddOutcome(node, outcome); err != nil {
			return err
		}
	}
	return p.Write(ctx, &batch)
}

// Write returns once the broker has acknowledged all of batch, which it leaves
// empty. It retries until ctx ends; after an error, any part may have been written.
func (p *Producer) Write(ctx context.Context, batch *Batch) error {
	defer batch.empty()
	p.mu.Lock()
	p.appKeys.apply(batch.records)
	p.mu.Unlock()
	spreads, err := p.spread(ctx, batch)
	if err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	for _, s := range spreads {
		for index, records := range s.byPartition {
			if len(records) > 0 {
				group.Go(func() error { return p.writePartition(ctx, s.topic, index, records) })
			}
		}
	}
	return group.Wait()
}

// spread is a batch's records for one topic.
type spread struct {
	topic       schemas.Topic
	partitioner broker.Partitioner
	counts      []int
	byPartition [][]broker.Record
}

// spread counts first, so that all the partitions' lists can be cut from one.
func (p *Producer) spread(ctx context.Context, batch *Batch) (spreads []*spread, _ error) {
	records := batch.records
	for i := range records {
		r := &records[i]
		if r.topic == schemas.TopicRequests {
			r.topic = schemas.SourceTopic(p.Source)
		}
		at := slices.IndexFunc(spreads, func(s *spread) bool { return s.topic == r.topic })
		if at < 0 {
			partitioner, err := p.partitioner(ctx, r.topic)
			if err != nil {
				return nil, err
			}
			count := partitioner.Partitions()
			at, spreads = len(spreads), append(spreads, &spread{r.topic, partitioner, make([]int, count), make([][]broker.Record, count)})
		}
		r.spread = spreads[at]
		r.partition = r.spread.partitioner.Index(r.key)
		r.spread.counts[r.partition]++
	}
	batch.sorted = slices.Grow(batch.sorted, len(records))[:len(records)]
	unused := batch.sorted
	for _, s := range spreads {
		for index, count := range s.counts {
			s.byPartition[index], unused = unused[:0:count], unused[count:]
		}
	}
	for i := range records {
		r := &records[i]
		list := &r.spread.byPartition[r.partition]
		*list = append(*list, broker.Record{Key: r.key, Value: r.value})
	}
	return spreads, nil
}

func (p *Producer) partitioner(ctx context.Context, topic schemas.Topic) (broker.Partitioner, error) {
	p.mu.Lock()
	partitioner, known := p.partitioners[topic]
	p.mu.Unlock()
	if known {
		return partitioner, nil
	}
	ranges, err := p.link.Offsets(ctx, topic)
	if source, _ := topic.Source(); source != "" && errors.Is(err, broker.ErrNoTopic) {
		return partitioner, fmt.Errorf("is %q among the configuration's sources? %w", source, err)
	}
	if err != nil {
		return partitioner, err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.partitioners[topic] = broker.NewPartitioner(len(ranges))
	return p.partitioners[topic], nil
}
