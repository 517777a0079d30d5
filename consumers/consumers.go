// Package consumers reads allot's topics as typed records: decisions, results,
// rollups, invalid records and events.
//
// Dial with ForNode for a worker, with ForApp for a submitter, or with a Subscription of
// your own, and range over Consumer.Records. The examples show one program of each kind.
//
// A Consumer reads every partition of its topics, each in order, and drops the
// decisions that allot delivered again and the rollups that came late. It stores nothing on the broker: to go on
// after a restart, keep its Positions.
package consumers

import (
	"context"
	"iter"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/broker/connect"
	client "example.com/allot/internal/client/consumers"
	"example.com/allot/producers"
)

// Options says where allot is. One value serves both a Consumer and a Producer.
type Options = producers.Options

// Consumer reads topics. It is not safe for concurrent use.
type Consumer struct{ client *client.Consumer }

// Dial connects to a broker on which `allot serve` has created the topics.
func Dial(ctx context.Context, options Options, subscription Subscription) (*Consumer, error) {
	consumer, err := client.Dial(ctx, connect.Options{
		Kafka: options.Kafka, NATS: options.NATS, TopicPrefix: options.TopicPrefix, TLS: options.TLS,
		Credentials: broker.Credentials(options.Credentials), SASL: options.SASL, NATSCreds: options.NATSCreds,
		OAuth: broker.OAuth(options.OAuth), Renewal: broker.Renewal(options.Renewal),
		ClientID: options.ClientID, Logger: options.Logger,
	}, subscription.internal())
	if err != nil {
		return nil, publicError(err)
	}
	return &Consumer{client: consumer}, nil
}

// Close closes the connection.
func (c *Consumer) Close() error { return c.client.Close() }

// Poll returns what has arrived, giving every partition an even share. It waits
// only briefly, so it may return nothing. It rides out an outage: an error means
// that ctx ended or that reading cannot go on, and that no position has moved.
func (c *Consumer) Poll(ctx context.Context) ([]Record, error) {
	polled, err := c.client.Poll(ctx)
	if err != nil {
		return nil, publicError(err)
	}
	records := make([]Record, len(polled))
	for i, record := range polled {
		records[i] = publicRecord(record)
	}
	return records, nil
}

// Records yields each record as it arrives, and ends with the first error of Poll.
// Leaving the loop loses nothing, and inside it Positions is just past the record in hand.
func (c *Consumer) Records(ctx context.Context) iter.Seq2[Record, error] {
	return publicRecords(c.client.Records(ctx))
}

// Backlog is Records, but ends once every partition has been read to its end for the first time.
func (c *Consumer) Backlog(ctx context.Context) iter.Seq2[Record, error] {
	return publicRecords(c.client.Backlog(ctx))
}

func publicRecords(records iter.Seq2[client.Record, error]) iter.Seq2[Record, error] {
	return func(yield func(Record, error) bool) {
		for record, err := range records {
			if !yield(publicRecord(record), publicError(err)) {
				return
			}
		}
	}
}

// Positions returns where the next Poll or Records starts, always in the same order.
func (c *Consumer) Positions() []Position {
	var positions []Position
	for _, at := range c.client.Positions() {
		positions = append(positions, Position(at))
	}
	return positions
}
