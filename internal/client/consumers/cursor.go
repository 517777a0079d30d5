package consumers

import (
	"cmp"
	"time"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/retry"
	"example.com/allot/schemas"
)

// cursor is the reading of one partition.
type cursor struct {
	Position
	name string // the topic's, on the broker
	end  int64  // as last seen

	// fetched is what remains of the last fetch, which began at asked, and asked is zero once all
	// is taken. A broker sends a producer's batch whole, however far that is past its share.
	fetched broker.Batch
	asked   time.Time

	// Every record acknowledged before readUntil has been read. It moves to
	// goalTime when Offset reaches goal, the end as fetched after that time.
	readUntil, goalTime time.Time
	goal                int64

	call    retry.Call
	retryAt time.Time
}

// check returns why the partition cannot be read any further, if a fetch shows that.
func (c *cursor) check(batch broker.Batch) error {
	if broker.Permanent(batch.Err) {
		return batch.Err
	}
	if c.TopicID != "" && batch.TopicID != "" && batch.TopicID != c.TopicID {
		return ErrMadeAnew
	}
	return nil
}

// take appends about share bytes of the records that were fetched, and moves past them.
// Unless decode is set, it leaves them undecoded, which suits only a topic of events.
func (c *cursor) take(records []Record, share int, skip func(schemas.Topic, []byte) bool, decode bool) []Record {
	if c.asked.IsZero() {
		return records
	}
	batch := &c.fetched
	for len(batch.Records) > 0 && share > 0 {
		stored := &batch.Records[0]
		batch.Records = batch.Records[1:]
		if skip != nil && skip(c.Topic, stored.Key) {
			continue
		}
		share -= stored.Size()
		record := Record{Topic: c.Topic, Partition: c.Partition, Offset: stored.Offset, Time: stored.Time, Key: stored.Key, Value: stored.Value}
		record.traceparent = stored.Traceparent
		if decode {
			record.decode()
			record.trace()
		}
		if c.admit(&record) {
			records = append(records, record)
		}
	}
	c.Offset, c.end, c.TopicID = batch.Next, batch.End, cmp.Or(batch.TopicID, c.TopicID)
	if len(batch.Records) > 0 {
		c.Offset = batch.Records[0].Offset
	}
	if c.Offset >= c.goal {
		c.readUntil = c.goalTime
		c.goal, c.goalTime = c.end, c.asked
	}
	if c.Offset >= c.end {
		c.readUntil = c.asked
	}
	if len(batch.Records) == 0 {
		c.fetched, c.asked = broker.Batch{}, time.Time{}
	}
	return records
}

// admit notes a record as seen, unless it is a repeated decision or a late rollup.
func (c *cursor) admit(record *Record) bool {
	switch {
	case record.Decision != nil:
		seq := record.Decision.Head().Seq
		if seq <= c.Seq {
			return false
		}
		c.Seq = seq
	case record.Rollup != nil:
		at := record.Rollup.Head().Time
		if at < c.RollupTime {
			return false
		}
		c.RollupTime = at
	}
	return true
}

// before returns the position from which the partition's unread records would be read again.
func (c *cursor) before(unread []Record) Position {
	at := c.Position
	for i := range unread {
		record := &unread[i]
		if record.Topic != c.Topic || record.Partition != c.Partition {
			continue
		}
		at.Offset = min(at.Offset, record.Offset)
		switch {
		case record.Decision != nil:
			at.Seq = record.Decision.Head().Seq - 1
			return at
		case record.Rollup != nil:
			at.RollupTime = record.Rollup.Head().Time
			return at
		case record.Err == nil:
			return at
		}
	}
	return at
}
