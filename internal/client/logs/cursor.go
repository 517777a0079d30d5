package logs

import (
	"context"
	"errors"
	"math"
	"time"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/broker/connect"
)

const (
	fetchBytes = 1 << 20
	// presentEnd stands for wherever a partition ends when it is first asked.
	presentEnd = math.MaxInt64
)

// cursor reads the records of some apps in one partition. It decodes nothing, so passing over the others is quick.
type cursor struct {
	link  connect.Link
	names Names
	at    broker.Position
	// patience, unless it is 0, bounds the wait for one answer of the broker.
	patience time.Duration
	// overtaken is set once records have been deleted before they were read.
	overtaken bool
}

// readTo passes on the apps' records of each fetch, until the cursor has reached end.
func (c *cursor) readTo(ctx context.Context, end int64, take func([]broker.Record) error) error {
	for c.at.Offset < end {
		batch, err := c.fetch(ctx, fetchBytes)
		if err != nil {
			return err
		}
		end = min(end, batch.End)
		var own []broker.Record
		for _, record := range batch.Records {
			if c.names.hasApp(record.Key) {
				own = append(own, record)
			}
		}
		err = take(own)
		if err != nil {
			return err
		}
		c.at.Offset = batch.Next
	}
	return nil
}

var errHeldBack = errors.New("the broker holds back records, as for a quota or an open transaction")

func (c *cursor) fetch(ctx context.Context, maxBytes int) (batch broker.Batch, _ error) {
	if c.patience > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, c.patience)
		defer cancel()
	}
	err := c.link.Retries.Do(ctx, func() (err error) {
		batch, err = c.fetchOnce(ctx, maxBytes)
		for errors.Is(err, broker.ErrBelowStart) || errors.Is(err, broker.ErrPastEnd) {
			err = c.moveToStart(ctx)
			if err == nil {
				batch, err = c.fetchOnce(ctx, maxBytes)
			}
		}
		return err
	})
	return batch, err
}

func (c *cursor) fetchOnce(ctx context.Context, maxBytes int) (broker.Batch, error) {
	batches, err := c.link.Log.Fetch(ctx, []broker.Position{c.at}, broker.FetchLimits{MaxBytes: maxBytes})
	if err != nil {
		return broker.Batch{}, err
	}
	batch := batches[0]
	if !batch.News(c.at.Offset) && batch.Next < batch.End {
		return batch, errHeldBack
	}
	return batch, batch.Err
}

func (c *cursor) moveToStart(ctx context.Context) error {
	ranges, err := c.link.Log.Offsets(ctx, c.at.Topic)
	if err != nil {
		return err
	}
	if c.at.Index >= len(ranges) {
		return broker.ErrNoTopic
	}
	c.at.Offset, c.overtaken = ranges[c.at.Index].Start, true
	return nil
}
