package consumers

import (
	"context"
	"iter"

	"example.com/allot/schemas"
)

// Records yields each record as it arrives, and ends with the first error of Poll.
// Leaving the loop loses nothing, and inside it Positions is just past the record in hand.
func (c *Consumer) Records(ctx context.Context) iter.Seq2[Record, error] {
	return c.recordsUntil(ctx, func() bool { return false })
}

// Backlog is Records, but ends once every partition has been read to its end for the first time.
func (c *Consumer) Backlog(ctx context.Context) iter.Seq2[Record, error] {
	var topics []schemas.Topic
	for _, cur := range c.cursors {
		topics = append(topics, cur.Topic)
	}
	return c.recordsUntil(ctx, func() bool { return !c.ReadUntil(topics...).IsZero() })
}

func (c *Consumer) recordsUntil(ctx context.Context, done func() bool) iter.Seq2[Record, error] {
	return func(yield func(Record, error) bool) {
		for len(c.unread) > 0 || !done() {
			var err error
			if c.unread, err = c.Poll(ctx); err != nil {
				yield(Record{}, err)
				return
			}
			for len(c.unread) > 0 {
				record := c.unread[0]
				c.unread = c.unread[1:]
				if !yield(record, nil) {
					return
				}
			}
		}
	}
}
