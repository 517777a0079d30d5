package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kmsg"

	"example.com/allot/internal/broker"
)

// Trim implements broker.Trimmer.
func (l *Log) Trim(ctx context.Context, below broker.Position) error {
	if err := l.trim(ctx, below); err != nil {
		return fmt.Errorf("trim %s: %w", below.Partition, err)
	}
	return nil
}

func (l *Log) trim(ctx context.Context, below broker.Position) error {
	topic, err := l.topic(ctx, below.Topic, below.Index)
	if err != nil {
		return err
	}
	ranges, err := l.ranges(ctx, topic, below.Index)
	// This also keeps out -1, which to Kafka means everything.
	if err != nil || below.Offset <= ranges[0].Start {
		return err
	}
	if err := ranges[0].Check(below.Offset); err != nil {
		return err
	}
	response, err := l.sendToLeader(ctx, topic, below.Index, &kmsg.DeleteRecordsRequest{
		TimeoutMillis: milliseconds(requestTimeout / 2),
		Topics: []kmsg.DeleteRecordsRequestTopic{{
			Topic: below.Topic, Partitions: []kmsg.DeleteRecordsRequestTopicPartition{{Partition: int32(below.Index), Offset: below.Offset}},
		}},
	})
	if err != nil {
		return err
	}
	topics := response.(*kmsg.DeleteRecordsResponse).Topics
	if len(topics) != 1 || len(topics[0].Partitions) != 1 {
		return errUnanswered
	}
	if code := topics[0].Partitions[0].ErrorCode; code != 0 {
		return l.failure(ctx, below.Topic, code)
	}
	return nil
}

// DeleteTopics implements broker.Deleter.
func (l *Log) DeleteTopics(ctx context.Context, topics ...string) error {
	for _, topic := range topics {
		if err := broker.CheckName(topic); err != nil {
			return err
		}
	}
	if len(topics) == 0 {
		return nil
	}
	response, err := l.sendToController(ctx, &kmsg.DeleteTopicsRequest{TopicNames: topics, TimeoutMillis: milliseconds(settleTimeout)})
	if err != nil {
		return fmt.Errorf("delete topics: %w", err)
	}
	for _, topic := range response.(*kmsg.DeleteTopicsResponse).Topics {
		if code := kafkago.Error(topic.ErrorCode); code != 0 && code != kafkago.UnknownTopicOrPartition {
			return fmt.Errorf("delete topic %s: %w", *topic.Topic, classify(code))
		}
	}
	for _, topic := range topics {
		if err := l.awaitGone(ctx, topic); err != nil {
			return fmt.Errorf("delete topic %s: %w", topic, err)
		}
	}
	return nil
}

// awaitGone asks again, since brokers learn of a deletion some time after it is made.
func (l *Log) awaitGone(ctx context.Context, topic string) error {
	return await(ctx, func() (bool, error) {
		_, err := l.lookUp(ctx, topic, 0)
		if errors.Is(err, broker.ErrNoTopic) {
			return false, nil
		}
		return true, cmp.Or(err, errors.New("it is still there"))
	})
}
