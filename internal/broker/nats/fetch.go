package nats

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	natsgo "github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/broker/nats/subjects"
)

// Bounds on one read, well under what a server buffers before it drops a client as slow.
const (
	maxReadBytes    = 4 << 20
	maxReadMessages = 8192
	// announcedMessages is the most to read after an announcement, which does not say how many have followed.
	announcedMessages = 256
)

// Fetch implements broker.Log. It reads streams directly, by sequence. A
// consumer would keep a position of its own, and skip in silence what is gone.
func (l *Log) Fetch(ctx context.Context, from []broker.Position, limits broker.FetchLimits) ([]broker.Batch, error) {
	if err := broker.CheckFetch(from); err != nil {
		return nil, err
	}
	share := min(max(1, limits.MaxBytes/len(from)), maxReadBytes)
	// What is stored while the connection is down is never announced.
	connected, leave := l.session.within(ctx)
	defer leave()
	waiting, cancel := context.WithTimeout(connected, limits.MaxWait)
	defer cancel()
	for {
		// Listening starts before reading, so that no message falls in between.
		watches, stored := l.watchAll(waiting, from, limits)
		batches, news := l.readAll(ctx, from, watches, share)
		again := false
		if !news {
			select {
			case first := <-stored:
				again = !l.readAnnounced(ctx, from, batches, share, first, stored)
			case <-waiting.Done():
			}
		}
		l.quiet.release(from, watches, limits)
		if err := ctx.Err(); err != nil {
			return nil, err
		} else if !again {
			return batches, nil
		}
	}
}

// readAnnounced adds to batches, which were all at their ends, from just the streams that have announced a message.
// That saves asking every stream for its state again. It reports false if anything is amiss, which a full read then explains.
func (l *Log) readAnnounced(ctx context.Context, from []broker.Position, batches []broker.Batch, share int, first *natsgo.Msg, more <-chan *natsgo.Msg) bool {
	announcements := []*natsgo.Msg{first}
	for range len(more) {
		announcements = append(announcements, <-more)
	}
	for _, announcement := range announcements {
		i := slices.IndexFunc(from, func(p broker.Position) bool { return subjects.Stored(p.Topic) == announcement.Subject })
		p := from[i]
		// A stream that was made anew announces its first message.
		isNext := p.Offset > 0 && serverHeader(announcement, jetstream.SequenceHeader) == strconv.FormatInt(p.Offset+1, 10)
		if !isNext {
			return false
		}
		records, err := requestOn(ctx, l, subjects.DirectGet+subjects.Stream(p.Topic), func(ctx context.Context) ([]broker.Record, error) {
			return l.get(ctx, p, announcedMessages, share)
		})
		count := int64(len(records))
		if err != nil || count == 0 || records[count-1].Offset != p.Offset+count-1 {
			return false
		}
		batches[i].Records, batches[i].Next, batches[i].End = records, p.Offset+count, p.Offset+count
	}
	return true
}

func (l *Log) readAll(ctx context.Context, from []broker.Position, watches []*watch, share int) (batches []broker.Batch, news bool) {
	batches = make([]broker.Batch, len(from))
	var reads sync.WaitGroup
	for i, p := range from {
		if watches[i].quiet() {
			batches[i] = watches[i].atEnd
			continue
		}
		reads.Go(func() {
			var err error
			if batches[i], err = l.read(ctx, p, watches[i], share); err != nil {
				batches[i] = broker.Batch{Next: p.Offset, Err: fmt.Errorf("fetch from %s: %w", p.Partition, err)}
			}
		})
	}
	reads.Wait()
	for i, batch := range batches {
		// A replica that trails may give nothing, and no announcement will follow.
		news = news || batch.News(from[i].Offset) || batch.Next < batch.End
	}
	return batches, news
}

// read tells w, which may be nil, if the stream is at its end and will announce its next message.
func (l *Log) read(ctx context.Context, p broker.Position, w *watch, share int) (broker.Batch, error) {
	info, err := l.streamHolding(ctx, p)
	if err != nil {
		return broker.Batch{}, err
	}
	batch := broker.Batch{Next: p.Offset, End: offsets(info).End, TopicID: identity(info)}
	if batch.Next == batch.End {
		if w != nil && announces(info.Config, p.Topic) {
			w.foundAtEnd(batch)
		}
		return batch, nil
	}
	batch.Records, err = requestOn(ctx, l, subjects.DirectGet+info.Config.Name, func(ctx context.Context) ([]broker.Record, error) {
		return l.get(ctx, p, int(min(batch.End-p.Offset, maxReadMessages)), share)
	})
	if err != nil {
		return broker.Batch{}, classify(err)
	}
	if len(batch.Records) == 0 || batch.Records[0].Offset != p.Offset {
		// The server skips what is gone, and the start may just have moved.
		if _, err := l.streamHolding(ctx, p); err != nil {
			return broker.Batch{}, err
		}
	}
	batch.Records = markHoles(batch.Records, p.Offset)
	// With several replicas, an empty answer may be from one that trails.
	if len(batch.Records) == 0 && info.Config.Replicas == 1 {
		batch.Records = []broker.Record{standIn(p.Offset, batch.End-1, info.State.LastTime)}
	}
	if n := len(batch.Records); n > 0 {
		batch.Next = batch.Records[n-1].Offset + 1
		batch.End = max(batch.End, batch.Next)
	}
	return batch, nil
}

// announces is false for a stream that somebody else made without allot's settings.
func announces(config jetstream.StreamConfig, topic string) bool {
	return config.RePublish != nil && config.RePublish.Destination == subjects.Stored(topic)
}

// markHoles puts a stand-in wherever messages are missing from next on.
func markHoles(records []broker.Record, next int64) []broker.Record {
	marked := make([]broker.Record, 0, len(records))
	for _, record := range records {
		if record.Offset > next {
			marked = append(marked, standIn(next, record.Offset-1, record.Time))
		}
		marked = append(marked, record)
		next = record.Offset + 1
	}
	return marked
}

// standIn takes the place of messages that a server passes over in silence.
// It is no JSON, so readers report it and go on.
func standIn(first, last int64, at time.Time) broker.Record {
	note := fmt.Appendf(nil, "offsets %d to %d were not read: they were deleted, or the broker's file is damaged", first, last)
	return broker.Record{Value: note, Offset: last, Time: at}
}

func (l *Log) streamHolding(ctx context.Context, p broker.Position) (*jetstream.StreamInfo, error) {
	info, err := l.stream(ctx, p.Partition)
	if err != nil {
		return nil, err
	}
	return info, offsets(info).Check(p.Offset)
}

// get reads up to count messages, and stops after the one that passes share bytes.
func (l *Log) get(ctx context.Context, p broker.Position, count, share int) ([]broker.Record, error) {
	replies := make(chan *natsgo.Msg, count+1) // a status follows the messages
	subscription, err := l.conn.ChanSubscribe(l.conn.NewInbox(), replies)
	if err != nil {
		return nil, err
	}
	defer subscription.Unsubscribe() //nolint:errcheck // fails only on a closed connection
	query := fmt.Appendf(nil, `{"seq":%d,"batch":%d,"max_bytes":%d}`, p.Offset+1, count, share)
	if err := l.conn.PublishRequest(subjects.DirectGet+subjects.Stream(p.Topic), subscription.Subject, query); err != nil {
		return nil, err
	}
	var records []broker.Record
	for previous := int64(0); ; {
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case reply := <-replies:
			if reply.Header == nil {
				// A publisher's malformed headers hide the server's too. Such a
				// message comes alone, where its offset is known, and has no time.
				if len(records) == 0 {
					records = append(records, broker.Record{Value: reply.Data, Offset: p.Offset})
				}
				return records, nil
			}
			if serverHeader(reply, jetstream.StreamHeader) == "" {
				return records, statusError(reply)
			}
			if serverHeader(reply, jetstream.LastSequenceHeader) != strconv.FormatInt(previous, 10) {
				return nil, errors.New("a message was lost on the way")
			}
			record, err := decode(reply)
			if err != nil {
				return nil, err
			}
			records, previous = append(records, record), record.Offset+1
		}
	}
}

// statusError returns nil for the statuses that end a read: end of batch, and none found.
func statusError(reply *natsgo.Msg) error {
	if status := reply.Header.Get("Status"); status != "204" && status != "404" {
		return fmt.Errorf("the stream cannot be read: status %q %s", status, reply.Header.Get("Description"))
	}
	return nil
}

// serverHeader takes the last value, since a publisher may have sent the same header.
func serverHeader(message *natsgo.Msg, name string) string {
	values := message.Header.Values(name)
	if len(values) == 0 {
		return ""
	}
	return values[len(values)-1]
}

func decode(message *natsgo.Msg) (broker.Record, error) {
	sequence, err := strconv.ParseInt(serverHeader(message, jetstream.SequenceHeader), 10, 64)
	if err != nil {
		return broker.Record{}, fmt.Errorf("a message's sequence: %w", err)
	}
	stamp, err := time.Parse(time.RFC3339Nano, serverHeader(message, jetstream.TimeStampHeaer))
	if err != nil {
		return broker.Record{}, fmt.Errorf("a message's time: %w", err)
	}
	record := broker.Record{Value: message.Data, Offset: sequence - 1, Time: stamp, Traceparent: traceparent(message.Header)}
	// Another client's key that is not well encoded counts as none.
	if key, _ := url.PathUnescape(message.Header.Get(keyHeader)); key != "" {
		record.Key = []byte(key)
	}
	return record, nil
}

// traceparent allows for Go's tracing libraries, which write the name with a capital.
func traceparent(header natsgo.Header) string {
	for _, name := range slices.Sorted(maps.Keys(header)) {
		if strings.EqualFold(name, broker.TraceparentHeader) {
			return header.Get(name)
		}
	}
	return ""
}
