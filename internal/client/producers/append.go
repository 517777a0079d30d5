package producers

import (
	"context"
	"errors"
	"fmt"

	"example.com/allot/internal/broker"
	"example.com/allot/schemas"
)

// writePartition keeps one append in flight until it is acknowledged. If a later
// one overtook it, consumers would drop its decisions as repeats.
func (p *Producer) writePartition(ctx context.Context, topic schemas.Topic, index int, records []broker.Record) error {
	to := broker.Partition{Topic: p.link.Name(topic), Index: index}
	for limit := broker.MaxAppendBytes; len(records) > 0; {
		count, size := broker.Fitting(records, limit)
		err := p.link.Retries.Do(ctx, func() error {
			_, err := p.link.Log.Append(ctx, to, records[:count])
			if count == 1 && errors.Is(err, broker.ErrTooLarge) {
				return p.oversized(topic, records[0], err)
			}
			return err
		})
		switch {
		case err == nil:
			records = records[count:]
		case count > 1 && errors.Is(err, broker.ErrTooLarge):
			limit = size / 2 // until the record that is too large stands alone
		default:
			return fmt.Errorf("writing to %s: %w", to, err)
		}
	}
	return nil
}

// oversized turns the refusal of a single record into a failure, a success, or an error that is retried.
func (p *Producer) oversized(topic schemas.Topic, record broker.Record, refusal error) error {
	switch {
	case p.Oversized == nil:
		return refusal
	case p.Oversized(topic, string(record.Key), refusal):
		return nil
	}
	return fmt.Errorf("a record of %d bytes waits until the limit of %s is raised (max.message.bytes on Kafka; max_payload or max_msg_size on NATS): %s",
		record.Size(), p.link.Name(topic), refusal.Error())
}
