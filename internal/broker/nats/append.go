package nats

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"strconv"

	natsgo "github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/broker/nats/subjects"
)

const (
	// keyHeader is percent-encoded, since a key may hold any bytes.
	keyHeader = "Allot-Key"

	batchIDHeader       = "Nats-Batch-Id"
	batchSequenceHeader = "Nats-Batch-Sequence"
	batchCommitHeader   = "Nats-Batch-Commit"
	// An id need only differ from those of the batches under way, and is stored with every message.
	batchIDLength = 12
	// maxBatchMessages is a server's default limit on an atomic batch.
	maxBatchMessages = 1000

	codeBatchIncomplete jetstream.ErrorCode = 10176
	codeBatchTooLarge   jetstream.ErrorCode = 10199
)

// Append implements broker.Log. Records go as atomic batches, one at a time: a
// batch that lost a message is dropped whole, so none overtakes an earlier one,
// and a server that syncs every write does so per batch, not per message. A few records go as a chain.
func (l *Log) Append(ctx context.Context, to broker.Partition, records []broker.Record) (int64, error) {
	offset, err := l.write(ctx, to, records, nil)
	if err != nil {
		return 0, fmt.Errorf("append to %s: %w", to, err)
	}
	return offset, nil
}

// AppendAt implements broker.Log.
func (l *Log) AppendAt(ctx context.Context, to broker.Partition, expected int64, record broker.Record) (int64, error) {
	offset, err := l.write(ctx, to, []broker.Record{record}, &expected)
	if err != nil {
		return 0, fmt.Errorf("append to %s at %d: %w", to, expected, err)
	}
	return offset, nil
}

// message is a record on its way to a subject.
type message struct {
	subject, escapedKey, traceparent string
	data                             []byte
	// expected, unless it is empty, is the offset at which it must land. That is also the sequence of the last message.
	expected string
}

// fill makes a message of nats.go's into this one. It keeps any further headers, so that one map serves a whole batch.
func (m *message) fill(out *natsgo.Msg) {
	out.Subject, out.Data = m.subject, m.data
	setHeader(out, keyHeader, m.escapedKey)
	setHeader(out, broker.TraceparentHeader, m.traceparent)
	setHeader(out, jetstream.ExpectedLastSeqHeader, m.expected)
}

// setHeader takes the header out if the value is empty.
func setHeader(out *natsgo.Msg, name, value string) {
	if value == "" {
		out.Header.Del(name)
		return
	}
	out.Header[name] = append(out.Header[name][:0], value)
}

func (l *Log) write(ctx context.Context, to broker.Partition, records []broker.Record, expected *int64) (int64, error) {
	if err := errors.Join(ctx.Err(), broker.CheckAppend(records), checkPartition(to)); err != nil {
		return 0, err
	}
	messages := make([]message, len(records))
	for i, record := range records {
		messages[i] = message{subject: to.Topic, escapedKey: url.PathEscape(string(record.Key)), traceparent: record.Traceparent, data: record.Value}
	}
	if expected != nil {
		if *expected < 0 {
			return 0, broker.ErrWrongOffset
		}
		messages[0].expected = strconv.FormatInt(*expected, 10)
	}
	if err := l.checkPayloads(messages); err != nil {
		return 0, err
	}
	var chained landed
	if len(messages) > 1 && len(messages) <= longestChain {
		var err error
		chained, err = requestOn(ctx, l, to.Topic, func(ctx context.Context) (landed, error) { return l.publishChain(ctx, messages) })
		if err != nil {
			return 0, l.explain(ctx, to, messages, err)
		}
	}
	first := chained.first
	for sent := chained.count; sent < len(messages); {
		batch := messages[sent:min(len(messages), sent+l.batchLimit())]
		end, err := requestOn(ctx, l, to.Topic, func(ctx context.Context) (int64, error) { return l.publish(ctx, batch) })
		switch {
		case code(err) == codeBatchTooLarge && len(batch) > 1:
			// A server tells its limit (limits.batch.max_msgs) only by refusing.
			l.session.lowerBatchLimit(len(batch) / 2)
			continue
		case err != nil:
			return 0, l.explain(ctx, to, batch, err)
		case sent == 0:
			first = end - int64(len(batch))
		}
		sent += len(batch)
	}
	return first, nil
}

func (l *Log) batchLimit() int {
	if l.onEmbedded() {
		return l.session.batchLimit(subjects.EmbeddedBatchMessages)
	}
	return l.session.batchLimit(maxBatchMessages)
}

// checkPayloads comes before any publish, so that an append refused as too large leaves nothing.
func (l *Log) checkPayloads(messages []message) error {
	return checkSizes(messages, "max_payload", int(l.conn.MaxPayload()))
}

func checkSizes(messages []message, setting string, limit int) error {
	const framingBytes = 256 // the other headers, at most
	for _, m := range messages {
		size := len(m.data) + len(m.escapedKey) + len(m.traceparent) + framingBytes
		if size > limit {
			return fmt.Errorf("%w: a message of %d bytes, where %s is %d", broker.ErrTooLarge, size, setting, limit)
		}
	}
	return nil
}

// publish sends one atomic batch, and returns the offset after it. A single message is atomic as it is, and cheaper.
func (l *Log) publish(ctx context.Context, batch []message) (int64, error) {
	out := &natsgo.Msg{Header: natsgo.Header{}}
	last := len(batch) - 1
	if last > 0 {
		setHeader(out, batchIDHeader, rand.Text()[:batchIDLength])
		for i := range last {
			batch[i].fill(out)
			setHeader(out, batchSequenceHeader, strconv.Itoa(i+1))
			if err := l.conn.PublishMsg(out); err != nil {
				return 0, err
			}
		}
		setHeader(out, batchSequenceHeader, strconv.Itoa(len(batch)))
		setHeader(out, batchCommitHeader, "1")
	}
	batch[last].fill(out)
	reply, err := l.conn.RequestMsgWithContext(ctx, out)
	if err != nil {
		return 0, err
	}
	return readAck(reply, len(batch))
}

// readAck returns the offset after so many messages that a reply acknowledges.
func readAck(reply *natsgo.Msg, messages int) (int64, error) {
	var ack struct {
		Sequence int64               `json:"seq"`
		Error    *jetstream.APIError `json:"error"`
	}
	switch err := json.Unmarshal(reply.Data, &ack); {
	case ack.Error != nil:
		return 0, ack.Error
	case err != nil || ack.Sequence < int64(messages):
		return 0, fmt.Errorf("the reply %.100q is not an acknowledgement", reply.Data)
	}
	return ack.Sequence, nil
}

// explain asks the stream for the cause of an error that has several. Neither a missing
// stream nor one out of reach answers, and a batch is incomplete for any message refused.
func (l *Log) explain(ctx context.Context, p broker.Partition, batch []message, err error) error {
	if !errors.Is(err, natsgo.ErrNoResponders) && !errors.Is(err, context.DeadlineExceeded) && code(err) != codeBatchIncomplete {
		return classifyWrite(err)
	}
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	info, infoErr := l.stream(ctx, p)
	if errors.Is(infoErr, broker.ErrNoTopic) {
		return infoErr
	}
	if infoErr != nil || info.Config.MaxMsgSize <= 0 {
		return err
	}
	return cmp.Or(checkSizes(batch, "max_msg_size", int(info.Config.MaxMsgSize)), err)
}
