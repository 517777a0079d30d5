package nats

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"example.com/allot/internal/broker"
)

const (
	retention   = 7 * 24 * time.Hour
	maxReplicas = 3
)

// streamName differs from the topic's, since it may hold no dot.
func streamName(topic string) string { return strings.ReplaceAll(topic, ".", "_") }

// storedSubject is where a stream announces each message once it can be read.
func storedSubject(topic string) string { return "_STORED." + topic }

// checkPartition keeps wildcards, and names that no stream has, out of subjects.
func checkPartition(p broker.Partition) error {
	if p.Index != 0 || broker.CheckName(p.Topic) != nil {
		return broker.ErrNoTopic
	}
	return nil
}

// stream returns the settings and present state of a partition's stream.
func (l *Log) stream(ctx context.Context, p broker.Partition) (*jetstream.StreamInfo, error) {
	if err := checkPartition(p); err != nil {
		return nil, err
	}
	stream, err := l.open(ctx, p.Topic)
	if err != nil {
		return nil, classify(err)
	}
	info := stream.CachedInfo()
	if !slices.Equal(info.Config.Subjects, []string{p.Topic}) {
		return nil, fmt.Errorf("%w: stream %s holds the subjects %q instead", broker.ErrNoTopic, info.Config.Name, info.Config.Subjects)
	}
	return info, nil
}

func (l *Log) open(ctx context.Context, topic string) (jetstream.Stream, error) {
	return request(ctx, l.session, func(ctx context.Context) (jetstream.Stream, error) { return l.js.Stream(ctx, streamName(topic)) })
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
		ID: info.Created.UTC().Format(time.RFC3339Nano), Partitions: 1, MaxRecordBytes: l.maxRecordBytes(&info.Config),
	}, nil
}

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

// EnsureTopics implements broker.Log.
func (l *Log) EnsureTopics(ctx context.Context, topics ...broker.Topic) error {
	for _, topic := range topics {
		if err := topic.Check(); err != nil {
			return err
		}
	}
	for _, topic := range topics {
		if err := l.ensure(ctx, topic); err != nil {
			return fmt.Errorf("topic %s: %w", topic.Name, err)
		}
	}
	return nil
}

func (l *Log) ensure(ctx context.Context, topic broker.Topic) error {
	partition := broker.Partition{Topic: topic.Name}
	info, err := l.stream(ctx, partition)
	if errors.Is(err, broker.ErrNoTopic) {
		if err := l.create(ctx, topic); err != nil && code(err) != jetstream.JSErrCodeStreamNameInUse {
			return classifyWrite(err)
		}
		info, err = l.stream(ctx, partition)
	}
	if err != nil {
		return err
	}
	if err := checkSettings(topic, &info.Config); err != nil {
		return err
	}
	return l.updateRetention(ctx, info.Config, topic.Retention)
}

// updateRetention changes a stream only if it is given a retention that it does not have.
func (l *Log) updateRetention(ctx context.Context, config jetstream.StreamConfig, retention *broker.Retention) error {
	if retention == nil {
		return nil
	}
	wanted := withRetention(config, *retention)
	if wanted.MaxAge == config.MaxAge && wanted.MaxBytes == config.MaxBytes && wanted.Discard == config.Discard {
		return nil
	}
	_, err := request(ctx, l.session, func(ctx context.Context) (jetstream.Stream, error) { return l.js.UpdateStream(ctx, wanted) })
	if err != nil {
		return fmt.Errorf("change its retention: %w", classifyWrite(err))
	}
	return nil
}

func withRetention(config jetstream.StreamConfig, retention broker.Retention) jetstream.StreamConfig {
	config.MaxAge = retention.MaxAge
	config.MaxBytes = cmp.Or(retention.MaxBytes, -1)
	config.Discard = jetstream.DiscardOld
	if retention.RefuseWhenFull {
		config.Discard = jetstream.DiscardNew
	}
	// A server refuses a window for duplicates that is longer than the age, and fits one that is 0.
	config.Duplicates = 0
	return config
}

func (l *Log) create(ctx context.Context, topic broker.Topic) error {
	config := jetstream.StreamConfig{
		Name: streamName(topic.Name), Subjects: []string{topic.Name},
		Storage:            jetstream.FileStorage,
		AllowAtomicPublish: true, AllowDirect: true,
		RePublish: &jetstream.RePublish{Source: topic.Name, Destination: storedSubject(topic.Name), HeadersOnly: true},
	}
	if topic.Retention != nil {
		config = withRetention(config, *topic.Retention)
	} else if !topic.Journal {
		config.MaxAge = retention
	}
	_, err := request(ctx, l.session, func(ctx context.Context) (jetstream.Stream, error) { return l.createStream(ctx, config) })
	return err
}

// createStream replicates the stream, if the server is part of a cluster.
func (l *Log) createStream(ctx context.Context, config jetstream.StreamConfig) (jetstream.Stream, error) {
	config.Replicas = maxReplicas
	stream, err := l.js.CreateStream(ctx, config)
	if code(err) == codeNotClustered {
		config.Replicas = 1
		return l.js.CreateStream(ctx, config)
	}
	return stream, err
}

// checkSettings refuses a stream that someone else made, or that an old server
// made without a feature, if it cannot serve as the topic.
func checkSettings(topic broker.Topic, c *jetstream.StreamConfig) error {
	var needs []string
	need := func(met bool, setting string) {
		if !met {
			needs = append(needs, setting)
		}
	}
	need(c.AllowAtomicPublish, "allow_atomic (NATS 2.12 or later)")
	need(c.AllowDirect, "allow_direct")
	need(c.Retention == jetstream.LimitsPolicy, "retention by limits")
	need(c.RePublish != nil && c.RePublish.Destination == storedSubject(topic.Name), "republish to "+storedSubject(topic.Name))
	if topic.Journal {
		need(c.Storage == jetstream.FileStorage, "file storage")
		need(c.MaxAge == 0 && c.MaxMsgs <= 0 && c.MaxBytes <= 0 && c.MaxMsgsPerSubject <= 0, "no limit on age, messages or bytes")
	}
	if len(needs) > 0 {
		return fmt.Errorf("%w: stream %s needs %s", broker.ErrRefused, c.Name, strings.Join(needs, "; "))
	}
	return nil
}
