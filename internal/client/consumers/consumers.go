// Package consumers reads allot's topics as typed records. It is what the public package of the same name
// runs on, and adds what only allot needs: a shared connection, assigned partitions, and the lag of each topic.
package consumers

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/broker/connect"
	"example.com/allot/internal/retry"
	"example.com/allot/schemas"
)

const (
	pollWait  = 250 * time.Millisecond
	pollBytes = 2 << 20
	// usualRecordBytes serves to guess how many records a Poll returns.
	usualRecordBytes = 128
	// lookInterval is how often to look for new partitions.
	lookInterval = 10 * time.Second
)

// Errors from Poll that mean records are missing.
var (
	// ErrDeleted is a position whose records were deleted, as by retention, before they were read.
	ErrDeleted = broker.ErrBelowStart
	// ErrPastEnd is a position that its partition does not have: the topic was cut short or made anew.
	ErrPastEnd = broker.ErrPastEnd
	// ErrMadeAnew is a position in an earlier topic of the same name. It is also an ErrPastEnd.
	ErrMadeAnew error = madeAnew{}
)

type madeAnew struct{}

func (madeAnew) Error() string { return "the topic was deleted and made anew" }
func (madeAnew) Unwrap() error { return ErrPastEnd }

// ReadError says which partition cannot be read any further.
type ReadError struct {
	Topic schemas.Topic
	// Where is the partition's name on the broker.
	Where string
	Err   error
}

func (e *ReadError) Error() string { return "reading " + e.Where + ": " + e.Err.Error() }
func (e *ReadError) Unwrap() error { return e.Err }

// Options says where allot is. Set Kafka (a list of host:port) or NATS (a URL); with
// neither, it is the broker that `allot serve` embeds. TopicPrefix defaults to
// "allot". Logger, a *slog.Logger, hears of outages and may be nil.
type Options = connect.Options

// Subscription says what to read. By default that is all that the topics still hold.
type Subscription struct {
	// Topics are read in this order within each Poll.
	Topics []schemas.Topic
	// Source, unless empty, reads only that source's part of each topic: its own topic or, if that is closed, the shared one.
	Source string
	// Key, unless empty, passes over the records with any other key, without decoding them.
	Key string
	// FromEnd skips what was written before the Consumer began.
	FromEnd bool
	// Resume holds an earlier Consumer's Positions, and overrides FromEnd. A
	// partition that it lacks is taken to be new, and is read from offset 0.
	Resume []Position
}

// ForNode is a worker's Subscription: the decisions for its node, from now on.
// Dial before the first heartbeat, and after a restart set Resume.
func ForNode(node string) Subscription {
	return Subscription{Topics: []schemas.Topic{schemas.TopicDecisions}, Key: node, FromEnd: true}
}

// ForApp is a submitter's Subscription: the results of its app, from now on. Dial before sending.
func ForApp(app string) Subscription {
	return Subscription{Topics: []schemas.Topic{schemas.TopicResults}, Key: app, FromEnd: true}
}

// Position is how far one partition has been read.
type Position struct {
	Topic     schemas.Topic
	Partition int
	// Offset is that of the next record.
	Offset int64
	// Seq is the highest decision seen here, and 0 on other topics.
	Seq uint64
	// RollupTime is the time of the latest rollup seen here, and 0 on other topics.
	RollupTime schemas.Time
	// TopicID tells the topic from any later one of its name. If it is empty, the next Poll fills it in.
	TopicID string
}

// Consumer reads topics. It is not safe for concurrent use.
type Consumer struct {
	link    connect.Link
	cursors []*cursor
	// skip, unless nil, picks the records to pass over without decoding them.
	skip   func(topic schemas.Topic, key []byte) bool
	source string
	// unread is what Records has fetched and not yet yielded.
	unread []Record
	// watched are the topics in which to look for new partitions, next at lookAt.
	watched []schemas.Topic
	lookAt  time.Time
	// monitors has the topics whose failures are kept apart from the link's.
	monitors map[schemas.Topic]*retry.Monitor
	// decoder is nil unless DecodeWith was called.
	decoder EventDecoder
}

// Dial connects to a broker on which `allot serve` has created the topics.
func Dial(ctx context.Context, options Options, subscription Subscription) (*Consumer, error) {
	link, err := connect.Dial(ctx, options)
	if err != nil {
		return nil, err
	}
	consumer, err := New(ctx, link, subscription)
	if err != nil {
		return nil, errors.Join(err, link.Log.Close())
	}
	return consumer, nil
}

// New returns a Consumer on a connection that allot already has.
func New(ctx context.Context, link connect.Link, subscription Subscription) (*Consumer, error) {
	if len(subscription.Topics) == 0 {
		return nil, errors.New("a subscription needs a topic")
	}
	c := &Consumer{link: link, source: subscription.Source, lookAt: time.Now().Add(lookInterval)}
	if subscription.Key != "" {
		c.skip = func(_ schemas.Topic, key []byte) bool { return string(key) != subscription.Key }
	}
	for i, topic := range subscription.Topics {
		if topic == schemas.TopicJournal {
			return nil, errPrivate
		}
		if slices.Index(subscription.Topics, topic) < i {
			continue
		}
		if err := c.subscribe(ctx, topic, subscription); err != nil {
			return nil, err
		}
	}
	return c, nil
}

func (c *Consumer) subscribe(ctx context.Context, topic schemas.Topic, subscription Subscription) error {
	topic, err := c.topicFor(ctx, topic, subscription)
	if err != nil {
		return err
	}
	ranges, err := c.link.Offsets(ctx, topic)
	if err != nil {
		return err
	}
	cursors := make([]*cursor, len(ranges))
	for i, held := range ranges {
		at := Position{Topic: topic, Partition: i}
		switch {
		case len(subscription.Resume) > 0:
		case subscription.FromEnd:
			at.Offset = held.End
		default:
			at.Offset = held.Start
		}
		cursors[i] = c.newCursor(at, held.End)
	}
	for _, at := range subscription.Resume {
		if at.Topic != topic {
			continue
		}
		if at.Partition < 0 || at.Partition >= len(cursors) {
			return fmt.Errorf("%s/%d: %w: the partition is gone", c.link.Name(topic), at.Partition, ErrPastEnd)
		}
		cursors[at.Partition].Position = at
	}
	c.cursors, c.watched = append(c.cursors, cursors...), append(c.watched, topic)
	return nil
}

// Close closes the connection.
func (c *Consumer) Close() error {
	c.Assign(nil)
	return c.link.Log.Close()
}

// Poll returns what has arrived, giving every partition an even share. It waits
// only briefly, so it may return nothing. It rides out an outage: an error means
// that ctx ended or that reading cannot go on, and that no position has moved.
func (c *Consumer) Poll(ctx context.Context) ([]Record, error) {
	if unread := c.unread; len(unread) > 0 {
		c.unread = nil
		return unread, nil
	}
	c.lookForPartitions(ctx)
	if err := c.fetch(ctx); err != nil {
		return nil, err
	}
	busy, count := 0, 0
	for _, cur := range c.cursors {
		busy += min(len(cur.fetched.Records), 1)
		count += len(cur.fetched.Records)
	}
	share := pollBytes / max(busy, 1)
	records := make([]Record, 0, min(count, pollBytes/usualRecordBytes))
	for _, cur := range c.cursors {
		records = cur.take(records, share, c.skip, c.decoder == nil)
	}
	if c.decoder != nil {
		decodeEvents(c.decoder, records)
	}
	if c.source != "" {
		records = slices.DeleteFunc(records, c.isForeign)
	}
	return records, nil
}

// Positions returns where the next Poll or Records starts, always in the same order.
func (c *Consumer) Positions() []Position {
	positions := make([]Position, len(c.cursors))
	for i, cur := range c.cursors {
		positions[i] = cur.before(c.unread)
	}
	return positions
}

// Lag is the number of a topic's records that were waiting at the last Poll.
func (c *Consumer) Lag(topic schemas.Topic) (records int64) {
	for _, cur := range c.cursors {
		if cur.Topic == topic {
			records += max(cur.end-cur.Offset, 0)
		}
	}
	return records
}

// ReadUntil returns a time such that Poll has returned all that was written to
// these topics before it. It is zero until they have been read to an end once.
func (c *Consumer) ReadUntil(topics ...schemas.Topic) (until time.Time) {
	for _, cur := range c.cursors {
		if !slices.Contains(topics, cur.Topic) {
			continue
		}
		if cur.readUntil.IsZero() {
			return time.Time{}
		}
		if until.IsZero() || cur.readUntil.Before(until) {
			until = cur.readUntil
		}
	}
	return until
}
