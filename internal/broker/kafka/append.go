package kafka

import (
	"context"
	"errors"
	"fmt"
	"time"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kmsg"

	"example.com/allot/internal/broker"
)

// noTimestamp is the one timestamp that a broker takes whatever its clock says.
const noTimestamp = -1

var errUnanswered = errors.New("the broker's answer left the partition out")

// Append implements broker.Log. The records are one batch, unless the topic refuses one of that size.
func (l *Log) Append(ctx context.Context, to broker.Partition, records []broker.Record) (int64, error) {
	offset, err := l.appendInBatches(ctx, to, records)
	if err != nil {
		return 0, fmt.Errorf("append to %s: %w", to, err)
	}
	return offset, nil
}

// AppendAt implements broker.Log. Kafka has no conditional write.
func (l *Log) AppendAt(ctx context.Context, to broker.Partition, _ int64, record broker.Record) (int64, error) {
	return l.Append(ctx, to, []broker.Record{record})
}

// appendInBatches learns a topic's limit from its refusals, since few clients may read its settings.
func (l *Log) appendInBatches(ctx context.Context, to broker.Partition, records []broker.Record) (int64, error) {
	if err := broker.CheckAppend(records); err != nil {
		return 0, err
	}
	var first int64
	for sent := 0; sent < len(records); {
		batch, size := l.nextBatch(to.Topic, records[sent:])
		offset, err := l.produceStamped(ctx, to, batch)
		switch {
		case errors.Is(err, broker.ErrTooLarge) && len(batch) > 1:
			l.batchLimits.Store(to.Topic, size/2)
			continue
		case errors.Is(err, broker.ErrTooLarge):
			return 0, fmt.Errorf("a record of %d bytes is over the topic's max.message.bytes: %w", size, err)
		case err != nil:
			return 0, err
		case sent == 0:
			first = offset
		}
		sent += len(batch)
	}
	return first, nil
}

// nextBatch returns as many records as the topic is thought to take, and at least one.
func (l *Log) nextBatch(topic string, records []broker.Record) ([]broker.Record, int) {
	limit, _ := l.batchLimits.LoadOrStore(topic, broker.MaxAppendBytes)
	count, size := broker.Fitting(records, limit.(int))
	return records[:count], size
}

// produceStamped leaves the timestamp out if the broker refuses it, which by
// default it does when this machine's clock is more than an hour ahead.
func (l *Log) produceStamped(ctx context.Context, to broker.Partition, records []broker.Record) (int64, error) {
	if !l.clockRefused.recently(to.Topic) {
		offset, err := l.produce(ctx, to, records, l.now().UnixMilli())
		if !errors.Is(err, kafkago.InvalidTimestamp) {
			return offset, err
		}
		l.clockRefused.note(to.Topic)
		l.options.Logger.Warn("this machine's clock is far from Kafka's, so records go without a timestamp", "topic", to.Topic)
	}
	return l.produce(ctx, to, records, noTimestamp)
}

// produce writes one batch, of which all records land or none.
func (l *Log) produce(ctx context.Context, to broker.Partition, records []broker.Record, timestamp int64) (int64, error) {
	topic, err := l.topic(ctx, to.Topic, to.Index)
	if err != nil {
		return 0, err
	}
	batch := l.spareBatches.Get().(*[]byte)
	defer l.spareBatches.Put(batch)
	*batch = encodeBatch(*batch, records, timestamp)
	response, err := l.sendToLeader(ctx, topic, to.Index, &kmsg.ProduceRequest{
		Acks:          int16(kafkago.RequireAll),
		TimeoutMillis: milliseconds(requestTimeout / 2),
		Topics: []kmsg.ProduceRequestTopic{{
			Topic:      to.Topic,
			Partitions: []kmsg.ProduceRequestTopicPartition{{Partition: int32(to.Index), Records: *batch}},
		}},
	})
	if err != nil {
		return 0, err
	}
	topics := response.(*kmsg.ProduceResponse).Topics
	if len(topics) != 1 || len(topics[0].Partitions) != 1 {
		return 0, errUnanswered
	}
	answer := topics[0].Partitions[0]
	switch code := kafkago.Error(answer.ErrorCode); code {
	case 0:
		return answer.BaseOffset, nil
	case kafkago.InvalidRecord:
		return 0, fmt.Errorf("%w (does the topic have cleanup.policy=compact?)", classify(code))
	default:
		return 0, l.failure(ctx, to.Topic, answer.ErrorCode)
	}
}

// milliseconds rounds up, so that a short wait does not become none.
func milliseconds(d time.Duration) int32 {
	return int32((max(0, min(d, 24*time.Hour)) + time.Millisecond - 1) / time.Millisecond)
}
