package kafka

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol/listoffsets"
	"github.com/segmentio/kafka-go/protocol/metadata"

	"example.com/allot/internal/broker"
)

const (
	maxReplicas   = 3
	settleTimeout = 20 * time.Second
	settlePause   = 25 * time.Millisecond
)

// Offsets implements broker.Log.
func (l *Log) Offsets(ctx context.Context, topic string) ([]broker.Range, error) {
	ranges, err := l.ranges(ctx, topic, 0)
	if err != nil {
		return nil, fmt.Errorf("offsets of %s: %w", topic, err)
	}
	return ranges, nil
}

// ranges returns those of all partitions, if partition index is one of them.
func (l *Log) ranges(ctx context.Context, topic string, index int) ([]broker.Range, error) {
	partitions, err := l.partitions(ctx, topic, index)
	if err != nil {
		return nil, err
	}
	// Starts are read first, so that none can be past its end.
	starts, err := l.listOffsets(ctx, topic, askEach(partitions, kafkago.FirstOffset))
	if err != nil {
		return nil, err
	}
	ends, err := l.listOffsets(ctx, topic, askEach(partitions, kafkago.LastOffset))
	if err != nil {
		return nil, err
	}
	ranges := make([]broker.Range, len(partitions))
	for i := range ranges {
		ranges[i] = broker.Range{Start: starts[i].Offset, End: ends[i].Offset}
	}
	return ranges, nil
}

// askEach asks for the first or last offset of each partition.
func askEach(partitions []metadata.ResponsePartition, which int64) (asked []listoffsets.RequestPartition) {
	for _, p := range partitions {
		asked = append(asked, listoffsets.RequestPartition{Partition: p.PartitionIndex, CurrentLeaderEpoch: p.LeaderEpoch, Timestamp: which})
	}
	return asked
}

// listOffsets returns the answers in the order of their partitions.
func (l *Log) listOffsets(ctx context.Context, topic string, partitions []listoffsets.RequestPartition) ([]listoffsets.ResponsePartition, error) {
	asked := listoffsets.RequestTopic{Topic: topic, Partitions: partitions}
	response, err := l.roundTrip(ctx, &listoffsets.Request{ReplicaID: -1, Topics: []listoffsets.RequestTopic{asked}}, 0)
	if err != nil {
		return nil, err
	}
	topics := response.(*listoffsets.Response).Topics
	if len(topics) != 1 || len(topics[0].Partitions) != len(partitions) {
		return nil, errUnanswered
	}
	for _, answer := range topics[0].Partitions {
		if answer.ErrorCode != 0 {
			return nil, l.failure(kafkago.Error(answer.ErrorCode))
		}
	}
	return topics[0].Partitions, nil
}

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
	if err := l.createMissing(ctx, topics); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, settleTimeout)
	defer cancel()
	for _, topic := range topics {
		if err := l.awaitUsable(ctx, topic); err != nil {
			return fmt.Errorf("topic %s: %w", topic.Name, err)
		}
	}
	return nil
}

// createMissing leaves existing topics out, so that they need no right to create.
func (l *Log) createMissing(ctx context.Context, topics []broker.Topic) error {
	l.refresh()
	var missing []kafkago.TopicConfig
	for _, topic := range topics {
		cluster, err := l.metadata(ctx, topic.Name)
		if err != nil {
			return err
		}
		if kafkago.Error(cluster.Topics[0].ErrorCode) != kafkago.UnknownTopicOrPartition {
			continue
		}
		replicas := min(maxReplicas, len(cluster.Brokers))
		missing = append(missing, kafkago.TopicConfig{
			Topic: topic.Name, NumPartitions: topic.Partitions,
			ReplicationFactor: replicas, ConfigEntries: settings(topic, replicas),
		})
	}
	if len(missing) == 0 {
		return nil
	}
	response, err := l.client.CreateTopics(ctx, &kafkago.CreateTopicsRequest{Topics: missing})
	if err != nil {
		return fmt.Errorf("create topics: %w", l.failure(err))
	}
	for _, topic := range missing {
		if err := response.Errors[topic.Topic]; err != nil && !errors.Is(err, kafkago.TopicAlreadyExists) {
			return fmt.Errorf("create topic %s: %w", topic.Topic, l.failure(err))
		}
	}
	return nil
}

const minInSync = "min.insync.replicas"

// settings are those that a cluster's defaults must not decide.
func settings(topic broker.Topic, replicas int) []kafkago.ConfigEntry {
	entries := []kafkago.ConfigEntry{
		{ConfigName: "cleanup.policy", ConfigValue: "delete"},
		{ConfigName: "unclean.leader.election.enable", ConfigValue: "false"},
		{ConfigName: minInSync, ConfigValue: strconv.Itoa(min(2, replicas))},
	}
	if topic.Journal {
		entries = append(entries,
			kafkago.ConfigEntry{ConfigName: "retention.ms", ConfigValue: "-1"},
			kafkago.ConfigEntry{ConfigName: "retention.bytes", ConfigValue: "-1"})
	}
	return entries
}

// awaitUsable retries, since brokers learn of a new topic some time after it is created.
func (l *Log) awaitUsable(ctx context.Context, topic broker.Topic) error {
	for pause := settlePause; ; pause = min(2*pause, time.Second) {
		_, err := l.ranges(ctx, topic.Name, 0)
		if err == nil && topic.Journal {
			err = l.checkJournal(ctx, topic)
		}
		if err == nil || errors.Is(err, broker.ErrRefused) {
			return err
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return err
		}
	}
}

// checkJournal refuses a journal that someone else made, or a broker made on
// first use, with settings under which Kafka would drop records.
func (l *Log) checkJournal(ctx context.Context, topic broker.Topic) error {
	partitions, err := l.partitions(ctx, topic.Name, 0)
	if err != nil {
		return err
	}
	cluster, err := l.metadata(ctx, topic.Name)
	if err != nil {
		return err
	}
	if brokers := len(cluster.Brokers); brokers > 1 && len(partitions[0].ReplicaNodes) == 1 {
		return fmt.Errorf("%w: the journal could lose records with one replica among %d brokers; reassign it to %d",
			broker.ErrRefused, brokers, min(maxReplicas, brokers))
	}
	response, err := l.client.DescribeConfigs(ctx, &kafkago.DescribeConfigsRequest{
		Resources: []kafkago.DescribeConfigRequestResource{{ResourceType: kafkago.ResourceTypeTopic, ResourceName: topic.Name}},
	})
	if err != nil {
		return l.failure(err)
	}
	actual := map[string]string{}
	for _, resource := range response.Resources {
		if resource.Error != nil {
			return fmt.Errorf("read its settings: %w", l.failure(resource.Error))
		}
		for _, entry := range resource.ConfigEntries {
			actual[entry.ConfigName] = entry.ConfigValue
		}
	}
	for _, want := range settings(topic, len(partitions[0].ReplicaNodes)) {
		got, reported := actual[want.ConfigName]
		// Only 1 is too few replicas; more than wanted is as safe.
		if !reported || got == want.ConfigValue || want.ConfigName == minInSync && got != "1" {
			continue
		}
		return fmt.Errorf("%w: the journal could lose records with %s=%s; set it to %s",
			broker.ErrRefused, want.ConfigName, got, want.ConfigValue)
	}
	return nil
}
