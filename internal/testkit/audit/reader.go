package audit

import (
	"context"
	"errors"
	"time"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/broker/connect"
	"example.com/allot/internal/testkit/check"
	"example.com/allot/schemas"
)

// reader passes on every record of some topics, repeats included.
type reader struct {
	link connect.Link
	take func(at check.Place, value []byte, written time.Time) error
	// from and places have an entry for each partition.
	from   []broker.Position
	places []check.Place
}

func (r *reader) subscribe(ctx context.Context, topics []schemas.Topic) error {
	for _, topic := range topics {
		ranges, err := r.link.Offsets(ctx, topic)
		if err != nil {
			return err
		}
		for i := range ranges {
			r.from = append(r.from, broker.Position{Partition: broker.Partition{Topic: r.link.Name(topic), Index: i}})
			r.places = append(r.places, check.Place{Prefix: r.link.Prefix, Topic: topic, Partition: i})
		}
	}
	return nil
}

func (r *reader) read(ctx context.Context) (atEnd bool, _ error) {
	var batches []broker.Batch
	err := r.link.Retries.Do(ctx, func() (err error) {
		batches, err = r.link.Log.Fetch(ctx, r.from, broker.FetchLimits{MaxWait: 100 * time.Millisecond, MaxBytes: 16 << 20})
		for _, batch := range batches {
			err = errors.Join(err, batch.Err)
		}
		return err
	})
	if err != nil {
		return false, err
	}
	atEnd = true
	for i, batch := range batches {
		for _, record := range batch.Records {
			at := r.places[i]
			at.Offset = record.Offset
			err = r.take(at, record.Value, record.Time)
			if err != nil {
				return false, err
			}
		}
		r.from[i].Offset = batch.Next
		atEnd = atEnd && batch.Next == batch.End
	}
	return atEnd, nil
}

func (r *reader) readToEnd(ctx context.Context) error {
	for {
		atEnd, err := r.read(ctx)
		if atEnd || err != nil {
			return err
		}
	}
}
