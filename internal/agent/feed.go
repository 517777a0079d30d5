package agent

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"time"

	"example.com/allot/internal/bridge"
	"example.com/allot/internal/broker/connect"
	"example.com/allot/internal/client/consumers"
	"example.com/allot/internal/retry"
	"example.com/allot/schemas"
)

// tailRecords is how much of each partition a first start reads, to know a repeat of an old decision.
const tailRecords = 1000

// bookmark is how far a node's decisions have been taken.
type bookmark struct {
	Node   string `json:"node"`
	Prefix string `json:"prefix"`
	// Time and Seq are those of the latest. They decide what is new, so the positions only save reading.
	Time    int64                `json:"time"`
	Seq     uint64               `json:"seq"`
	Topic   []consumers.Position `json:"topic"`
	Subject bridge.Position      `json:"subject"`
}

// advance reports whether a decision is new. The time comes first, since seq starts again in a new cluster.
func (b *bookmark) advance(head *schemas.Header) bool {
	if cmp.Or(cmp.Compare(int64(head.Time), b.Time), cmp.Compare(head.Seq, b.Seq)) <= 0 {
		return false
	}
	b.Time, b.Seq = int64(head.Time), head.Seq
	return true
}

// delivery is what one read found for the node.
type delivery struct {
	decisions []received
	bookmark  bookmark
	// readUntil, unless zero, is a time such that all decisions published before it have now been delivered.
	readUntil time.Time
}

type received struct {
	schemas.Decision
	raw []byte
}

// feed reads a node's decisions, each once, from the whole topic or from the node's subject.
type feed struct {
	link     connect.Link
	logger   *slog.Logger
	at       bookmark
	subject  *bridge.Reader      // nil without a bridge
	consumer *consumers.Consumer // nil until the topic is read
}

func (f *feed) subscribe(ctx context.Context, from []consumers.Position) (*consumers.Consumer, error) {
	return consumers.New(ctx, f.link, consumers.Subscription{Topics: []schemas.Topic{schemas.TopicDecisions}, Resume: from})
}

// skipHistory moves past all that has been decided so far. It asks the topic, since a bridge may be behind.
func (f *feed) skipHistory(ctx context.Context) error {
	if f.subject != nil {
		f.at.Subject = f.subject.End()
	}
	ranges, err := f.link.Offsets(ctx, schemas.TopicDecisions)
	if err != nil {
		return err
	}
	var tails []consumers.Position
	for i, held := range ranges {
		tails = append(tails, consumers.Position{Topic: schemas.TopicDecisions, Partition: i, Offset: max(held.Start, held.End-tailRecords)})
	}
	consumer, err := f.subscribe(ctx, tails)
	if err != nil {
		return err
	}
	for consumer.Lag(schemas.TopicDecisions) > 0 && consumer.ReadUntil(schemas.TopicDecisions).IsZero() {
		records, err := consumer.Poll(ctx)
		if err != nil {
			return err
		}
		for _, record := range records {
			if record.Decision != nil {
				f.at.advance(record.Decision.Head())
			}
		}
	}
	f.at.Topic = offsetsOnly(consumer.Positions())
	return nil
}

// offsetsOnly leaves repeats to the bookmark, which a new cluster's low seq does not mislead.
func offsetsOnly(positions []consumers.Position) []consumers.Position {
	for i := range positions {
		positions[i].Seq = 0
	}
	return positions
}

// run delivers until ctx ends. It fails only if the broker refuses the first read.
func (f *feed) run(ctx context.Context, deliveries chan<- delivery) error {
	read := f.readTopic
	if f.subject != nil {
		read = f.readSubject
	}
	call := f.link.Retries.Call()
	defer call.Abandon()
	for worked := false; ctx.Err() == nil; {
		values, readUntil, err := read(ctx)
		switch {
		case ctx.Err() != nil:
		case err == nil:
			worked = true
			call.Succeeded()
			f.deliver(ctx, deliveries, values, readUntil)
		case worked:
			retry.Pause(ctx, call.Failed(err))
		default:
			return err
		}
	}
	return nil
}

func (f *feed) deliver(ctx context.Context, deliveries chan<- delivery, values [][]byte, readUntil time.Time) {
	var decisions []received
	for _, value := range values {
		decision, err := schemas.DecodeDecision(value)
		if err != nil {
			f.logger.Warn("passing over a decision that cannot be read", "error", err)
			continue
		}
		isNew := f.at.advance(decision.Head())
		if isNew {
			decisions = append(decisions, received{decision, value})
		}
	}
	select {
	case deliveries <- delivery{decisions, f.at, readUntil}:
	case <-ctx.Done():
	}
}

func (f *feed) readSubject(ctx context.Context) (values [][]byte, readUntil time.Time, _ error) {
	values, current, err := f.subject.Read(ctx, &f.at.Subject)
	if current {
		readUntil = time.Now()
	}
	return values, readUntil, err
}

func (f *feed) readTopic(ctx context.Context) (values [][]byte, readUntil time.Time, err error) {
	var records []consumers.Record
	if f.consumer == nil {
		f.consumer, err = f.subscribe(ctx, f.at.Topic)
	}
	if err == nil {
		records, err = f.consumer.Poll(ctx)
	}
	if err != nil && f.consumer != nil {
		f.consumer.Assign(nil) // This ends its part in an outage, where Close would end the connection.
		f.consumer = nil
	}
	if errors.Is(err, consumers.ErrDeleted) || errors.Is(err, consumers.ErrPastEnd) {
		// The heartbeats' list of containers settles whatever was missed.
		f.logger.Warn("the broker no longer has the next decision; going on from the oldest that it has", "error", err)
		f.at.Topic = nil
		return nil, time.Time{}, nil
	}
	if err != nil {
		return nil, time.Time{}, err
	}
	for _, record := range records {
		if string(record.Key) == f.at.Node {
			values = append(values, record.Value)
		}
	}
	f.at.Topic = offsetsOnly(f.consumer.Positions())
	return values, f.consumer.ReadUntil(schemas.TopicDecisions), nil
}
