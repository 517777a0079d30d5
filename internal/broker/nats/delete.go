package nats

import (
	"context"
	"errors"
	"fmt"

	"github.com/nats-io/nats.go/jetstream"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/broker/nats/subjects"
)

// Trim implements broker.Trimmer.
func (l *Log) Trim(ctx context.Context, below broker.Position) error {
	if err := l.trim(ctx, below); err != nil {
		return fmt.Errorf("trim %s: %w", below.Partition, err)
	}
	return nil
}

func (l *Log) trim(ctx context.Context, below broker.Position) error {
	info, err := l.stream(ctx, below.Partition)
	// This also keeps out sequence 0, which to NATS means everything.
	if err != nil || below.Offset <= offsets(info).Start {
		return err
	}
	if err := offsets(info).Check(below.Offset); err != nil {
		return err
	}
	stream, err := l.open(ctx, below.Topic)
	if err == nil {
		_, err = request(ctx, l.session, func(ctx context.Context) (any, error) {
			return nil, stream.Purge(ctx, jetstream.WithPurgeSequence(uint64(below.Offset)+1))
		})
	}
	return classify(err)
}

// DeleteTopics implements broker.Deleter.
func (l *Log) DeleteTopics(ctx context.Context, topics ...string) error {
	for _, topic := range topics {
		if err := broker.CheckName(topic); err != nil {
			return err
		}
	}
	for _, topic := range topics {
		// Two topics' names can give one stream name, so the stream must prove to be this topic's.
		_, err := l.stream(ctx, broker.Partition{Topic: topic})
		if err == nil {
			_, err = request(ctx, l.session, func(ctx context.Context) (any, error) {
				return nil, classify(l.js.DeleteStream(ctx, subjects.Stream(topic)))
			})
		}
		if err != nil && !errors.Is(err, broker.ErrNoTopic) {
			return fmt.Errorf("delete topic %s: %w", topic, err)
		}
	}
	return nil
}
