package nats

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/broker/nats/subjects"
)

const (
	retention   = 7 * 24 * time.Hour
	maxReplicas = 3

	codeNoPeers          jetstream.ErrorCode = 10005
	codeTooManyStreams   jetstream.ErrorCode = 10027
	codeMaxBytesRequired jetstream.ErrorCode = 10113
)

var errMaxBytesRequired = fmt.Errorf("%w: the account has max_bytes_required, and allot cannot know how much room to take; "+
	"lift that, or create the stream with a max_bytes and discard: new", broker.ErrRefused)

// EnsureTopics implements broker.Log.
func (l *Log) EnsureTopics(ctx context.Context, topics ...broker.Topic) error {
	for _, topic := range topics {
		if err := topic.Check(); err != nil {
			return err
		}
	}
	var findings []broker.Finding
	for _, topic := range topics {
		info, err := l.ensure(ctx, topic)
		if err != nil {
			return fmt.Errorf("topic %s: %w", topic.Name, err)
		}
		findings = append(findings, l.judge(ctx, topic, info)...)
	}
	if err := broker.Refusal(findings); err != nil {
		return err
	}
	broker.LogWarnings(l.logger, findings)
	return nil
}

func (l *Log) ensure(ctx context.Context, topic broker.Topic) (*jetstream.StreamInfo, error) {
	partition := broker.Partition{Topic: topic.Name}
	info, err := l.stream(ctx, partition)
	if errors.Is(err, broker.ErrNoTopic) {
		if err := l.create(ctx, topic); err != nil && code(err) != jetstream.JSErrCodeStreamNameInUse {
			return nil, classifyWrite(err)
		}
		info, err = l.stream(ctx, partition)
	}
	if err != nil {
		return nil, err
	}
	return info, l.updateRetention(ctx, info.Config, topic.Retention)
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
		Name: subjects.Stream(topic.Name), Subjects: []string{topic.Name},
		Storage:            jetstream.FileStorage,
		AllowAtomicPublish: true, AllowDirect: true,
		RePublish: &jetstream.RePublish{Source: topic.Name, Destination: subjects.Stored(topic.Name), HeadersOnly: true},
	}
	if topic.Retention != nil {
		config = withRetention(config, *topic.Retention)
	} else if !topic.Journal {
		config.MaxAge, config.MaxBytes = retention, topic.MaxBytes
	}
	_, err := requestOn(ctx, l, subjects.Create+config.Name, func(ctx context.Context) (jetstream.Stream, error) {
		return l.createStream(ctx, config)
	})
	return err
}

// createStream gives the stream three replicas, or one for each server if there are fewer.
func (l *Log) createStream(ctx context.Context, config jetstream.StreamConfig) (jetstream.Stream, error) {
	config.Replicas = maxReplicas
	stream, err := l.js.CreateStream(ctx, config)
	switch {
	case code(err) == codeNotClustered:
		config.Replicas = 1
		stream, err = l.js.CreateStream(ctx, config)
	case tooFewServers(err):
		config.Replicas = 2
		stream, err = l.js.CreateStream(ctx, config)
	}
	switch code(err) {
	case codeMaxBytesRequired:
		return nil, errMaxBytesRequired
	case codeTooManyStreams:
		return nil, fmt.Errorf("%w: raise the account's max_streams: %w", broker.ErrRefused, err)
	}
	return stream, err
}

// tooFewServers tells a small cluster from one whose servers are down or full,
// where fewer replicas would outlast the cause. For those the server adds a reason.
func tooFewServers(err error) bool {
	api, ok := errors.AsType[*jetstream.APIError](err)
	return ok && api.ErrorCode == codeNoPeers && !strings.Contains(api.Description, ",")
}
