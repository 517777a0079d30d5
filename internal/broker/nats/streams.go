package nats

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/broker/nats/subjects"
)

// checkPartition keeps wildcards, and names that no stream has, out of subjects.
func checkPartition(p broker.Partition) error {
	if p.Index != 0 || broker.CheckName(p.Topic) != nil {
		return broker.ErrNoTopic
	}
	return nil
}

// stream returns the settings and present state of a partition's stream.
func (l *Log) stream(ctx context.Context, p broker.Partition) (*jetstream.StreamInfo, error) {
	return l.streamReaching(ctx, broker.Position{Partition: p})
}

// streamReaching is stream for a reader that expects the end to be at a position, or beyond it.
func (l *Log) streamReaching(ctx context.Context, p broker.Position) (*jetstream.StreamInfo, error) {
	if err := checkPartition(p.Partition); err != nil {
		return nil, err
	}
	info, err := l.ends.ask(ctx, p.Topic, p.Offset, func() (*jetstream.StreamInfo, error) { return l.askLeader(ctx, p.Topic) })
	if err != nil {
		return nil, classify(err)
	}
	if !slices.Equal(info.Config.Subjects, []string{p.Topic}) {
		return nil, fmt.Errorf("%w: stream %s holds the subjects %q instead", broker.ErrNoTopic, info.Config.Name, info.Config.Subjects)
	}
	return info, nil
}

func (l *Log) open(ctx context.Context, topic string) (jetstream.Stream, error) {
	name := subjects.Stream(topic)
	return requestOn(ctx, l, subjects.Info+name, func(ctx context.Context) (jetstream.Stream, error) { return l.js.Stream(ctx, name) })
}

// offsets allows for a stream that never had a message, whose first sequence is 0.
func offsets(info *jetstream.StreamInfo) broker.Range {
	return broker.Range{Start: int64(max(1, info.State.FirstSeq)) - 1, End: int64(info.State.LastSeq)}
}

// Offsets implements broker.Log.
func (l *Log) Offsets(ctx context.Context, topic string) ([]broker.Range, error) {
	info, err := l.stream(ctx, broker.Partition{Topic: topic})
	if err != nil {
		return nil, fmt.Errorf("offsets of %s: %w", topic, err)
	}
	return []broker.Range{offsets(info)}, nil
}

// Describe implements broker.Log.
func (l *Log) Describe(ctx context.Context, topic string) (broker.TopicInfo, error) {
	info, err := l.stream(ctx, broker.Partition{Topic: topic})
	if err != nil {
		return broker.TopicInfo{}, fmt.Errorf("describe %s: %w", topic, err)
	}
	return broker.TopicInfo{
		ID: identity(info), Partitions: 1, MaxRecordBytes: l.maxRecordBytes(&info.Config),
		Unfit: broker.Refusal(l.judge(ctx, broker.Topic{Name: topic, Input: true}, info)),
	}, nil
}

func identity(info *jetstream.StreamInfo) string { return info.Created.UTC().Format(time.RFC3339Nano) }

// maxRecordBytes is the least of the server's limit, the stream's and allot's own.
func (l *Log) maxRecordBytes(c *jetstream.StreamConfig) int {
	limit := int(l.conn.MaxPayload())
	if c.MaxMsgSize > 0 {
		limit = min(limit, int(c.MaxMsgSize))
	}
	// Escaping can triple a key, of which Record.Size counts each byte once.
	const headerBytes = 4096
	return min(max(limit-headerBytes, limit/2), broker.MaxAppendBytes)
}
