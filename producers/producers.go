// Package producers sends events to allot, for the programs that use it.
//
//	producer, err := producers.Dial(ctx, producers.Options{Kafka: []string{"localhost:9092"}})
//	if err != nil {
//		return err
//	}
//	defer producer.Close()
//	return producer.Send(ctx, &schemas.Finish{App: "etl-42"})
//
// A submitter needs only Send, and a worker Send and Report; package consumers has an example of each.
// Each record goes to its topic under its key, and to the partition that Kafka's
// Java client would pick. Delivery is at least once, and in order within a partition.
package producers

import (
	"context"
	"sync"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/broker/connect"
	client "example.com/allot/internal/client/producers"
	"example.com/allot/schemas"
)

// ErrTooLarge is a record that is larger than its topic takes.
var ErrTooLarge = client.ErrTooLarge

// Producer writes events. It is safe for concurrent use, but only calls that follow one another are ordered.
type Producer struct {
	// Source, unless empty, sends requests, cancels and finishes to the topic of that
	// source of the configuration. Set it before the first write.
	Source string

	client     *client.Producer
	firstWrite sync.Once
}

// Dial connects to a broker on which `allot serve` has created the topics.
func Dial(ctx context.Context, options Options) (*Producer, error) {
	producer, err := client.Dial(ctx, connect.Options{
		Kafka: options.Kafka, NATS: options.NATS, TopicPrefix: options.TopicPrefix, TLS: options.TLS,
		Credentials: broker.Credentials(options.Credentials), SASL: options.SASL, NATSCreds: options.NATSCreds,
		OAuth: broker.OAuth(options.OAuth), Renewal: broker.Renewal(options.Renewal),
		ClientID: options.ClientID, Logger: options.Logger,
	})
	if err != nil {
		return nil, err
	}
	return &Producer{client: producer}, nil
}

// Close closes the connection.
func (p *Producer) Close() error { return p.client.Close() }

// Send returns once the broker has acknowledged the events. It retries until ctx ends, and after an error
// any of them may have been written. It does not validate them: allot answers an invalid one on the rejects topic.
func (p *Producer) Send(ctx context.Context, events ...schemas.Event) error {
	return p.writer().Send(ctx, events...)
}

// Report is Send for a worker's outcomes. They go under the key of its node, so that they keep their order.
func (p *Producer) Report(ctx context.Context, node string, outcomes ...*schemas.Outcome) error {
	return p.writer().Report(ctx, node, outcomes...)
}

func (p *Producer) writer() *client.Producer {
	p.firstWrite.Do(func() { p.client.Source = p.Source })
	return p.client
}
