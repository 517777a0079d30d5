package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kmsg"

	"example.com/allot/internal/broker"
)

const maxReplicas = 3

var errBrokersMissing = errors.New("some of the cluster's brokers are yet to start")

// EnsureTopics implements broker.Log.
func (l *Log) EnsureTopics(ctx context.Context, topics ...broker.Topic) error {
	for _, topic := range topics {
		if err := topic.Check(); err != nil {
			return err
		}
		if topic.Retention != nil {
			return fmt.Errorf("%w: on Kafka, the retention of %s is the operator's to set", broker.ErrRefused, topic.Name)
		}
	}
	err := await(ctx, func() (bool, error) {
		err := l.createMissing(ctx, topics)
		return errors.Is(err, errStarting) || errors.Is(err, errBrokersMissing), err
	})
	if err != nil {
		return err
	}
	var findings []broker.Finding
	for _, topic := range topics {
		found, err := l.awaitUsable(ctx, topic)
		if err != nil {
			return fmt.Errorf("topic %s: %w", topic.Name, err)
		}
		findings = append(findings, found.judge(topic)...)
	}
	if err := broker.Refusal(findings); err != nil {
		return err
	}
	broker.LogWarnings(l.options.Logger, findings)
	return nil
}

// createMissing leaves existing topics out, so that they need no right to create.
func (l *Log) createMissing(ctx context.Context, topics []broker.Topic) error {
	var missing []broker.Topic
	for _, topic := range topics {
		_, err := l.lookUp(ctx, topic.Name, 0)
		switch {
		case errors.Is(err, broker.ErrNoTopic):
			missing = append(missing, topic)
		case err != nil && !errors.Is(err, kafkago.LeaderNotAvailable) && !errors.Is(err, errStale):
			return err
		}
	}
	if len(missing) == 0 {
		return nil
	}
	return l.create(ctx, missing, false)
}

// create asks for three replicas however few brokers are up, since the controller
// also counts those that are down. It settles for fewer only in a smaller cluster.
func (l *Log) create(ctx context.Context, topics []broker.Topic, dryRun bool) error {
	for replicas := maxReplicas; ; replicas-- {
		err := l.createWith(ctx, topics, replicas, dryRun)
		if replicas == 1 || !errors.Is(err, kafkago.InvalidReplicationFactor) {
			return err
		}
		if err := l.checkClusterBelow(ctx, replicas); err != nil {
			return err
		}
	}
}

// checkClusterBelow fails if the brokers' own settings show that there should be
// this many. The controller does not know of one that has never been started.
func (l *Log) checkClusterBelow(ctx context.Context, brokers int) error {
	const setting = "offsets.topic.replication.factor"
	settings, err := l.brokerSettings(ctx, setting)
	if err != nil {
		return err
	}
	// A setting that this client may not read counts as 0.
	if expected, _ := strconv.Atoi(settings[setting]); expected >= brokers {
		return fmt.Errorf("cannot create topics with %d replicas: %w, going by %s=%d", brokers, errBrokersMissing, setting, expected)
	}
	return nil
}

func (l *Log) createWith(ctx context.Context, topics []broker.Topic, replicas int, dryRun bool) error {
	request := &kmsg.CreateTopicsRequest{TimeoutMillis: milliseconds(settleTimeout), ValidateOnly: dryRun}
	for _, topic := range topics {
		request.Topics = append(request.Topics, kmsg.CreateTopicsRequestTopic{
			Topic: topic.Name, NumPartitions: int32(topic.Partitions),
			ReplicationFactor: int16(replicas), Configs: newSettings(topic, replicas),
		})
	}
	var left []string
	for {
		err := l.sendCreate(ctx, request)
		more := leaveToCluster(request, err)
		if len(more) > 0 {
			left = append(left, more...)
			continue
		}
		if err == nil && len(left) > 0 {
			l.options.Logger.Warn("the cluster refuses some settings of a new topic, so its own values hold", "settings", left)
		}
		return err
	}
}

func (l *Log) sendCreate(ctx context.Context, request *kmsg.CreateTopicsRequest) error {
	response, err := l.sendToController(ctx, request)
	if err != nil {
		return fmt.Errorf("create topics: %w", err)
	}
	for _, topic := range response.(*kmsg.CreateTopicsResponse).Topics {
		if code := kafkago.Error(topic.ErrorCode); code != 0 && code != kafkago.TopicAlreadyExists {
			return fmt.Errorf("create topic %s: %w (%s)", topic.Topic, classify(code), *cmp.Or(topic.ErrorMessage, new("no reason given")))
		}
	}
	return nil
}

// newSettings are those that a cluster's defaults must not decide.
func newSettings(topic broker.Topic, replicas int) []kmsg.CreateTopicsRequestTopicConfig {
	settings := []kmsg.CreateTopicsRequestTopicConfig{
		{Name: cleanupPolicy, Value: new("delete")},
		{Name: uncleanElection, Value: new("false")},
		{Name: minInSync, Value: new(strconv.Itoa(min(2, replicas)))},
		// By a producer's wrong clock, records would be refused or expire early.
		{Name: "message.timestamp.type", Value: new("LogAppendTime")},
	}
	if topic.Journal {
		settings = append(settings,
			kmsg.CreateTopicsRequestTopicConfig{Name: retentionTime, Value: new("-1")},
			kmsg.CreateTopicsRequestTopicConfig{Name: retentionBytes, Value: new("-1")})
	}
	if topic.MaxBytes > 0 {
		// Kafka deletes whole segments, which by default have 1 GiB.
		settings = append(settings,
			kmsg.CreateTopicsRequestTopicConfig{Name: retentionBytes, Value: new(strconv.FormatInt(topic.MaxBytes, 10))},
			kmsg.CreateTopicsRequestTopicConfig{Name: segmentBytes, Value: new(strconv.FormatInt(topic.MaxBytes/8, 10))})
	}
	return settings
}

// awaitUsable retries, since brokers learn of a new topic some time after it is created.
func (l *Log) awaitUsable(ctx context.Context, topic broker.Topic) (found description, err error) {
	err = await(ctx, func() (bool, error) {
		_, err := l.allRanges(ctx, topic.Name)
		if err == nil {
			found, err = l.describe(ctx, topic.Name)
		}
		return err != nil && !errors.Is(err, broker.ErrRefused), err
	})
	return found, err
}
