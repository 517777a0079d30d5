package connect

import (
	"context"
	"errors"
	"fmt"
	"time"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/retry"
	"example.com/allot/schemas"
)

// sourceOutputBytes is small, since a NATS server sets it aside for every source.
const sourceOutputBytes = 128 << 20

// creationPatience is how long a client waits for a source's results topic to be made.
const creationPatience = 2 * time.Second

// CopyTopic describes a source's copy of one of schemas.CopiedTopics. allot schedules without it.
func (l Link) CopyTopic(shared schemas.Topic, source string) broker.Topic {
	topic := broker.Topic{Name: l.Name(shared.Of(source)), Partitions: 1, Compactable: shared == schemas.TopicMetrics}
	if shared == schemas.TopicOutput {
		topic.MaxBytes = sourceOutputBytes
	}
	return topic
}

// TopicFor returns where this client reads a source's part of a shared topic: in the source's own topic or, if
// that is missing or closed to it, in the shared one. There the caller has to pass over the other sources' records.
func (l Link) TopicFor(ctx context.Context, shared schemas.Topic, source string) (schemas.Topic, error) {
	if source == "" {
		return shared, nil
	}
	own := shared.Of(source)
	ownErr := l.tryReading(ctx, own)
	if !isClosed(ownErr) {
		return own, ownErr
	}
	sharedErr := l.tryReading(ctx, shared)
	if !isClosed(sharedErr) {
		return shared, sharedErr
	}
	// A source that has just been added may be yet to get the one topic that it cannot do without.
	deadline := time.Now().Add(creationPatience)
	for shared == schemas.TopicResults && errors.Is(ownErr, broker.ErrNoTopic) && time.Now().Before(deadline) && ctx.Err() == nil {
		retry.Pause(ctx, creationPatience/10)
		ownErr = l.tryReading(ctx, own)
	}
	if ownErr != nil {
		return own, fmt.Errorf("cannot read %s (is %q among the configuration's sources, and may `allot serve` create its topics?): %w", l.Name(own), source, ownErr)
	}
	return own, nil
}

// isClosed allows for Kafka, which hides a topic from a client that has no right to it.
func isClosed(err error) bool {
	return errors.Is(err, broker.ErrNoTopic) || errors.Is(err, broker.ErrRefused)
}

// tryReading fetches, since on Kafka a right to write or describe a topic is enough to ask for its offsets.
func (l Link) tryReading(ctx context.Context, topic schemas.Topic) error {
	return l.Retries.Do(ctx, func() error {
		ranges, err := l.Log.Offsets(ctx, l.Name(topic))
		if err != nil {
			return err
		}
		end := broker.Position{Partition: broker.Partition{Topic: l.Name(topic)}, Offset: ranges[0].End}
		batches, err := l.Log.Fetch(ctx, []broker.Position{end}, broker.FetchLimits{MaxBytes: 1})
		if err != nil || !isClosed(batches[0].Err) {
			return err
		}
		return batches[0].Err
	})
}
