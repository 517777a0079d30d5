package kafka

import (
	"context"
	"errors"
	"sync"
	"time"

	kafkago "github.com/segmentio/kafka-go"

	"example.com/allot/internal/broker"
)

const (
	// staleFor is how long an older epoch is put down to a broker that is behind. After
	// that a topic without an id must have been made anew, which starts its epochs again.
	staleFor = 30 * time.Second
	// noEpoch is what a broker or proxy that keeps no epochs reports.
	noEpoch = -1
)

var errStale = errors.New("a broker named a former leader of the partition")

// epochs follows the leaders of partitions, so that a log never seems to have
// moved back. A former leader that has not heard of its successor has too short
// a log, and a new one at first reports an end that trails what was acknowledged.
type epochs struct {
	mu   sync.Mutex
	seen map[broker.Partition]leadership
}

type leadership struct {
	topicID    [16]byte
	epoch      int32     // the highest seen
	staleSince time.Time // zero unless the last metadata had an older epoch
	settled    *leader   // the last leader whose end was seen to have caught up
}

// leader tells one leader of a partition from the next, also where there are no epochs.
type leader struct{ broker, epoch int32 }

func leaderOf(topic *topicState, index int) leader {
	return leader{topic.partitions[index].Leader, topic.partitions[index].LeaderEpoch}
}

// observe notes a topic's metadata, and refuses it if newer was seen before.
func (e *epochs) observe(topic *topicState) (err error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for i, partition := range topic.partitions {
		p := broker.Partition{Topic: topic.name, Index: i}
		known := e.seen[p]
		if known.topicID != topic.id {
			known = leadership{topicID: topic.id}
		}
		if !known.advance(partition.LeaderEpoch, topic.askedAt) {
			err = errStale
		}
		e.seen[p] = known
	}
	return err
}

// advance reports whether an epoch can be believed.
func (l *leadership) advance(epoch int32, now time.Time) bool {
	if epoch == noEpoch {
		return true
	}
	if epoch < l.epoch && l.staleSince.IsZero() {
		l.staleSince = now
	}
	if epoch < l.epoch && now.Sub(l.staleSince) < staleFor {
		return false
	}
	l.epoch, l.staleSince = epoch, time.Time{}
	return true
}

// forget is for a topic that does not exist.
func (e *epochs) forget(topic string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for p := range e.seen {
		if p.Topic == topic {
			delete(e.seen, p)
		}
	}
}

func (e *epochs) settled(p broker.Partition, current leader) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	settled := e.seen[p].settled
	return settled != nil && *settled == current
}

func (e *epochs) markSettled(p broker.Partition, current leader) {
	e.mu.Lock()
	defer e.mu.Unlock()
	known := e.seen[p]
	known.settled = &current
	e.seen[p] = known
}

// settle fails until a partition's leader knows where it ends. Until then the
// leader refuses to list the last offset (KIP-207), but does answer a fetch.
func (l *Log) settle(ctx context.Context, topic *topicState, index int) error {
	p, current := broker.Partition{Topic: topic.name, Index: index}, leaderOf(topic, index)
	if l.epochs.settled(p, current) {
		return nil
	}
	if _, err := l.listOffsets(ctx, topic, []int{index}, kafkago.LastOffset); err != nil {
		return err
	}
	l.epochs.markSettled(p, current)
	return nil
}
