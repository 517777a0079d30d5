package kafka

import (
	"context"
	"math"
	"sync/atomic"
	"time"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kmsg"

	"example.com/allot/internal/broker"
)

// lastFetchByName is the newest version of Fetch that names topics. Later ones
// give their ids, so a topic that was made anew is never read for the old one.
const lastFetchByName = 12

// source is a position, and the metadata by which it is fetched.
type source struct {
	broker.Position
	topic *topicState
}

// sendFetch asks one leader for up to share bytes of each partition, with no fetch session.
func (l *Log) sendFetch(ctx context.Context, from []source, share int, wait time.Duration) (*kmsg.FetchResponse, error) {
	request := kmsg.NewPtrFetchRequest()
	request.IsolationLevel = int8(kafkago.ReadCommitted)
	request.MaxWaitMillis, request.MinBytes = milliseconds(wait), 1
	topics := map[string]int{}
	for _, p := range from {
		i, seen := topics[p.Topic]
		if !seen {
			i, topics[p.Topic] = len(request.Topics), len(request.Topics)
			request.Topics = append(request.Topics, kmsg.FetchRequestTopic{Topic: p.Topic, TopicID: p.topic.id})
		}
		if p.topic.id == [16]byte{} {
			request.Version = lastFetchByName
		}
		partition := kmsg.NewFetchRequestTopicPartition()
		partition.Partition, partition.FetchOffset = int32(p.Index), p.Offset
		partition.PartitionMaxBytes = int32(min(share, math.MaxInt32))
		partition.CurrentLeaderEpoch = p.topic.partitions[p.Index].LeaderEpoch
		request.Topics[i].Partitions = append(request.Topics[i].Partitions, partition)
	}
	message, err := l.send(ctx, from[0].topic.leader(from[0].Index), request, wait+requestTimeout)
	if err != nil {
		return nil, err
	}
	response := message.(*kmsg.FetchResponse)
	if response.ErrorCode != 0 {
		return nil, l.failure(ctx, from[0].Topic, response.ErrorCode)
	}
	return response, nil
}

// answers holds a fetch's partitions. Their topics have a name or an id, as the version has it.
type answers map[answerKey]*kmsg.FetchResponseTopicPartition

type answerKey struct {
	name  string
	id    [16]byte
	index int
}

func indexAnswers(response *kmsg.FetchResponse) answers {
	found := answers{}
	for _, topic := range response.Topics {
		key := answerKey{name: topic.Topic, id: topic.TopicID}
		for i := range topic.Partitions {
			key.index = int(topic.Partitions[i].Partition)
			found[key] = &topic.Partitions[i]
		}
	}
	return found
}

func (a answers) find(p source) *kmsg.FetchResponseTopicPartition {
	if byID := a[answerKey{id: p.topic.id, index: p.Index}]; byID != nil {
		return byID
	}
	return a[answerKey{name: p.Topic, index: p.Index}]
}

// fetchLimit keeps fetches small under a quota. Kafka answers one that would pass
// the quota with nothing at all, so a backlog in one topic would hide every other
// topic in that fetch, heartbeats among them, for seconds at a time.
type fetchLimit struct {
	share atomic.Int64 // bytes for each partition, or 0 for no limit
}

const leastShare = 1 << 10

func (l *fetchLimit) active() bool { return l.share.Load() > 0 }

func (l *fetchLimit) apply(share int) int {
	if limit := int(l.share.Load()); limit > 0 {
		return min(share, limit)
	}
	return share
}

// adjust lowers the limit sharply after a fetch of share bytes was throttled, and otherwise raises it slowly.
func (l *fetchLimit) adjust(share int, throttled bool) {
	limit := l.share.Load()
	switch {
	case throttled:
		l.share.Store(int64(max(leastShare, share/8)))
	case limit > math.MaxInt32:
		l.share.Store(0)
	default:
		l.share.CompareAndSwap(limit, limit+limit/4)
	}
}
