package kafka

import (
	"context"
	"fmt"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kmsg"

	"example.com/allot/internal/broker"
)

// Offsets implements broker.Log.
func (l *Log) Offsets(ctx context.Context, topic string) ([]broker.Range, error) {
	ranges, err := l.allRanges(ctx, topic)
	if err != nil {
		return nil, fmt.Errorf("offsets of %s: %w", topic, err)
	}
	return ranges, nil
}

// allRanges asks for metadata afresh, since partitions may have been added.
func (l *Log) allRanges(ctx context.Context, name string) ([]broker.Range, error) {
	topic, err := l.lookUp(ctx, name, 0)
	if err != nil {
		return nil, err
	}
	byLeader := map[string][]int{}
	for i := range topic.partitions {
		byLeader[topic.leader(i)] = append(byLeader[topic.leader(i)], i)
	}
	all := make([]broker.Range, len(topic.partitions))
	for _, indexes := range byLeader {
		ranges, err := l.ranges(ctx, topic, indexes...)
		if err != nil {
			return nil, err
		}
		for n, i := range indexes {
			all[i] = ranges[n]
		}
	}
	return all, nil
}

// ranges returns those of some partitions that share a leader.
func (l *Log) ranges(ctx context.Context, topic *topicState, indexes ...int) ([]broker.Range, error) {
	// Starts are read first, so that none can be past its end.
	starts, err := l.listOffsets(ctx, topic, indexes, kafkago.FirstOffset)
	if err != nil {
		return nil, err
	}
	ends, err := l.listOffsets(ctx, topic, indexes, kafkago.LastOffset)
	if err != nil {
		return nil, err
	}
	ranges := make([]broker.Range, len(indexes))
	for n, i := range indexes {
		ranges[n] = broker.Range{Start: starts[i], End: ends[i]}
	}
	return ranges, nil
}

// listOffsets returns the first or last offset of some partitions that share a leader, by index.
func (l *Log) listOffsets(ctx context.Context, topic *topicState, indexes []int, which int64) (map[int]int64, error) {
	asked := kmsg.ListOffsetsRequestTopic{Topic: topic.name}
	for _, i := range indexes {
		asked.Partitions = append(asked.Partitions, kmsg.ListOffsetsRequestTopicPartition{
			Partition: int32(i), CurrentLeaderEpoch: topic.partitions[i].LeaderEpoch, Timestamp: which,
		})
	}
	response, err := l.sendToLeader(ctx, topic, indexes[0], &kmsg.ListOffsetsRequest{ReplicaID: -1, Topics: []kmsg.ListOffsetsRequestTopic{asked}})
	if err != nil {
		return nil, err
	}
	topics := response.(*kmsg.ListOffsetsResponse).Topics
	if len(topics) != 1 || len(topics[0].Partitions) != len(indexes) {
		return nil, errUnanswered
	}
	offsets := make(map[int]int64, len(indexes))
	for _, answer := range topics[0].Partitions {
		if answer.ErrorCode != 0 {
			return nil, l.failure(ctx, topic.name, answer.ErrorCode)
		}
		offsets[int(answer.Partition)] = answer.Offset
	}
	return offsets, nil
}
