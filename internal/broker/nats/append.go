package nats

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"

	natsgo "github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"example.com/allot/internal/broker"
)

const (
	// keyHeader is percent-encoded, since a key may hold any bytes.
	keyHeader = "Allot-Key"

	batchIDHeader       = "Nats-Batch-Id"
	batchSequenceHeader = "Nats-Batch-Sequence"
	batchCommitHeader   = "Nats-Batch-Commit"
	// maxBatchMessages is a server's default limit on an atomic batch.
	maxBatchMessages = 1000
)

// Append implements broker.Log. Records go as atomic batches, one at a time: a
// batch that lost a message is dropped whole, so none overtakes an earlier one,
// and a server that syncs every write does so per batch, not per message.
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

func (l *Log) write(ctx context.Context, to broker.Partition, records []broker.Record, expected *int64) (int64, error) {
	if err := errors.Join(ctx.Err(), broker.CheckAppend(records), checkPartition(to)); err != nil {
		return 0, err
	}
	batches := atomicBatches(to.Topic, records)
	if expected != nil {
		if *expected < 0 {
			return 0, broker.ErrWrongOffset
		}
		// The sequence of the last message is the offset of the next.
		batches[0][0].Header.Set(jetstream.ExpectedLastSeqHeader, strconv.FormatInt(*expected, 10))
	}
	if err := l.checkSizes(batches); err != nil {
		return 0, err
	}
	var first int64
	for i, batch := range batches {
		end, err := request(ctx, l.session, func(ctx context.Context) (int64, error) { return l.publish(ctx, batch) })
		if err != nil {
			return 0, l.explain(ctx, to, err)
		}
		if i == 0 {
			first = end - int64(len(batch))
		}
	}
	return first, nil
}

func atomicBatches(subject string, records []broker.Record) [][]natsgo.Msg {
	messages := make([]natsgo.Msg, len(records))
	for i, record := range records {
		messages[i] = natsgo.Msg{Subject: subject, Data: record.Value, Header: natsgo.Header{}}
		if len(record.Key) > 0 {
			messages[i].Header.Set(keyHeader, url.PathEscape(string(record.Key)))
		}
	}
	batches := slices.Collect(slices.Chunk(messages, maxBatchMessages))
	for _, batch := range batches {
		makeAtomic(batch)
	}
	return batches
}

func makeAtomic(batch []natsgo.Msg) {
	if len(batch) == 1 {
		return // atomic as it is, and cheaper
	}
	id := []string{rand.Text()}
	for i := range batch {
		batch[i].Header[batchIDHeader] = id
		batch[i].Header.Set(batchSequenceHeader, strconv.Itoa(i+1))
	}
	batch[len(batch)-1].Header.Set(batchCommitHeader, "1")
}

// checkSizes comes before any publish, so that an append refused as too large leaves nothing.
func (l *Log) checkSizes(batches [][]natsgo.Msg) error {
	const framingBytes = 256 // the headers other than the key, at most
	limit := int(l.conn.MaxPayload())
	for _, batch := range batches {
		for i := range batch {
			if size := len(batch[i].Data) + len(batch[i].Header.Get(keyHeader)) + framingBytes; size > limit {
				return fmt.Errorf("%w: a message of %d bytes, where max_payload is %d", broker.ErrTooLarge, size, limit)
			}
		}
	}
	return nil
}

// publish sends one batch, and returns the offset after it.
func (l *Log) publish(ctx context.Context, batch []natsgo.Msg) (int64, error) {
	last := len(batch) - 1
	for i := range last {
		if err := l.conn.PublishMsg(&batch[i]); err != nil {
			return 0, err
		}
	}
	reply, err := l.conn.RequestMsgWithContext(ctx, &batch[last])
	if err != nil {
		return 0, err
	}
	var ack struct {
		Sequence int64               `json:"seq"`
		Error    *jetstream.APIError `json:"error"`
	}
	switch err := json.Unmarshal(reply.Data, &ack); {
	case ack.Error != nil:
		return 0, ack.Error
	case err != nil || ack.Sequence < int64(len(batch)):
		return 0, fmt.Errorf("the reply %.100q is not an acknowledgement", reply.Data)
	}
	return ack.Sequence, nil
}

// explain tells a missing stream from one that is out of reach: neither answers.
func (l *Log) explain(ctx context.Context, p broker.Partition, err error) error {
	if errors.Is(err, natsgo.ErrNoResponders) || errors.Is(err, context.DeadlineExceeded) {
		ctx, cancel := context.WithTimeout(ctx, dialTimeout)
		defer cancel()
		if _, err := l.stream(ctx, p); errors.Is(err, broker.ErrNoTopic) {
			return err
		}
	}
	return classifyWrite(err)
}
