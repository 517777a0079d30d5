package nats

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"strings"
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
)

const (
	pendingHeader = "Nats-Num-Pending"
	unknown       = -1
)

// page is the answer to one direct get.
type page struct {
	records []broker.Record
	// left is how many messages the stream had after them, or unknown.
	left int64
}

// get reads from a position on, and stops after the message that passes share bytes.
func (l *Log) get(ctx context.Context, p broker.Position, share int, valuesOnly bool) (page, error) {
	got, err := l.getPage(ctx, p, share, valuesOnly)
	if err == nil && valuesOnly && got.left == unknown {
		// Some messages are missing, and only the headers of the others say which.
		return l.getPage(ctx, p, share, false)
	}
	return got, err
}

func (l *Log) getPage(ctx context.Context, p broker.Position, share int, valuesOnly bool) (page, error) {
	subject := subjects.DirectGet + subjects.Stream(p.Topic)
	query := fmt.Appendf(nil, `{"seq":%d,"batch":%d,"max_bytes":%d,"no_hdr":%t}`, p.Offset+1, maxReadMessages, share, valuesOnly)
	return requestOn(ctx, l, subject, func(ctx context.Context) (page, error) {
		replies, reused := l.spareInboxes.Get().(chan *natsgo.Msg)
		if !reused {
			replies = make(chan *natsgo.Msg, maxReadMessages+1) // A status follows the messages.
		}
		subscription, err := l.conn.ChanSubscribe(l.conn.NewInbox(), replies)
		if err != nil {
			return page{}, err
		}
		defer subscription.Unsubscribe() //nolint:errcheck // fails only on a closed connection
		if err := l.conn.PublishRequest(subject, subscription.Subject, query); err != nil {
			return page{}, err
		}
		got, err := readPage(ctx, replies, p.Offset, valuesOnly)
		if err == nil && got.left != unknown {
			l.spareInboxes.Put(replies) // The last reply has come.
		}
		return got, err
	})
}

func readPage(ctx context.Context, replies <-chan *natsgo.Msg, from int64, valuesOnly bool) (page, error) {
	got := page{left: unknown}
	for previous := int64(0); ; {
		var reply *natsgo.Msg
		select {
		case <-ctx.Done():
			return page{}, ctx.Err()
		case reply = <-replies:
		}
		if reply.Header == nil && valuesOnly {
			offset := from + int64(len(got.records))
			got.records, previous = append(got.records, broker.Record{Value: reply.Data, Offset: offset}), offset+1
			continue
		}
		if reply.Header == nil {
			// A publisher's malformed headers hide the server's too. Such a
			// message comes alone, where its offset is known, and has no time.
			if len(got.records) == 0 {
				got.records = []broker.Record{{Value: reply.Data, Offset: from}}
			}
			return got, nil
		}
		if serverHeader(reply, jetstream.StreamHeader) == "" {
			// The status names the last message sent. If that is not the last one counted, it says nothing of what follows.
			if serverNumber(reply, jetstream.LastSequenceHeader) == previous {
				got.left = serverNumber(reply, pendingHeader)
			}
			return got, statusError(reply)
		}
		if serverNumber(reply, jetstream.LastSequenceHeader) != previous {
			return page{}, errors.New("a message was lost on the way")
		}
		record, err := decode(reply)
		if err != nil {
			return page{}, err
		}
		got.records, previous = append(got.records, record), record.Offset+1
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

// serverNumber returns unknown if the header is missing.
func serverNumber(message *natsgo.Msg, name string) int64 {
	number, err := strconv.ParseInt(serverHeader(message, name), 10, 64)
	if err != nil {
		return unknown
	}
	return number
}

func decode(message *natsgo.Msg) (broker.Record, error) {
	sequence := serverNumber(message, jetstream.SequenceHeader)
	if sequence == unknown {
		return broker.Record{}, errors.New("a message has no sequence")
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

// traceparent allows for Go's tracing libraries, which write the name with a capital. Of several spellings it takes the least.
func traceparent(header natsgo.Header) string {
	spelling := ""
	for name := range header {
		matches := len(name) == len(broker.TraceparentHeader) && strings.EqualFold(name, broker.TraceparentHeader)
		if matches && (spelling == "" || name < spelling) {
			spelling = name
		}
	}
	return header.Get(spelling)
}
