package journal

import (
	"context"
	"errors"
	"fmt"
	"time"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/retry"
)

const (
	fetchBytes = 4 << 20
	// A partition's new leader may take a moment to show what the old one acknowledged.
	ackedWait  = time.Second
	ackedTries = 10
)

// store is the journal's partition.
type store struct {
	log       broker.Log
	partition broker.Partition
	retries   *retry.Monitor
}

func (s store) fetch(ctx context.Context, offset int64, wait time.Duration) (batch broker.Batch, err error) {
	from := []broker.Position{{Partition: s.partition, Offset: offset}}
	err = s.retries.Do(ctx, func() error {
		batches, err := s.log.Fetch(ctx, from, broker.FetchLimits{MaxWait: wait, MaxBytes: fetchBytes})
		if err != nil {
			return err
		}
		batch = batches[0]
		return batch.Err
	})
	if errors.Is(err, broker.ErrPastEnd) {
		err = fmt.Errorf("%w: %w", ErrMovedBack, err)
	}
	return batch, err
}

// fetchAcked is fetch for an offset that the broker has shown to be taken.
func (s store) fetchAcked(ctx context.Context, offset int64) (broker.Batch, error) {
	for range ackedTries {
		if batch, err := s.fetch(ctx, offset, ackedWait); err != nil || batch.Next > offset {
			return batch, err
		}
	}
	return broker.Batch{}, fmt.Errorf("%w: offset %d is gone", ErrMovedBack, offset)
}

// staysFree reports whether the journal ends at an offset, and still does after a short wait.
func (s store) staysFree(ctx context.Context, offset int64) bool {
	batch, err := s.fetch(ctx, offset, ackedWait)
	return err == nil && batch.End == offset
}

func (s store) start(ctx context.Context) (offset int64, err error) {
	err = s.retries.Do(ctx, func() error {
		ranges, err := s.log.Offsets(ctx, s.partition.Topic)
		if err == nil {
			offset = ranges[0].Start
		}
		return err
	})
	return offset, err
}

// append writes a record that is valid wherever it lands.
func (s store) append(ctx context.Context, rec record) (landed int64, err error) {
	encoded := []broker.Record{{Value: rec.encode()}}
	err = s.retries.Do(ctx, func() (err error) {
		landed, err = s.log.Append(ctx, s.partition, encoded)
		return err
	})
	return landed, err
}

func (s store) appendClaim(ctx context.Context, id WriterID) (landed int64, err error) {
	return s.append(ctx, record{kind: kindClaim, writer: id})
}
