package brokertest

import (
	"bytes"
	"context"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"example.com/allot/internal/broker"
	"example.com/allot/schemas"
)

// Memory is a broker for testing/synctest, which makes topics with one partition. Its maps go by the name of a partition, which for the first is that of its topic, and are changed within Change.
type Memory struct {
	mu      sync.Mutex
	Records map[string][]broker.Record
	// Start is each topic's first offset. Records from Held on are invisible, as in an open transaction.
	Start, Held map[string]int64
	Partitions  map[string]int
	// Lives counts how often each topic was deleted, and so gives its identity.
	Lives map[string]int
	// Refused fails every read of a topic, and Unfit is what Describe says against it.
	Refused, Unfit map[string]error
	// Limits has the largest record that a topic takes, if there is a limit.
	Limits  map[string]int
	changed chan struct{}
}

func logName(p broker.Partition) string { return strings.TrimSuffix(p.String(), "/0") }

// NewMemory returns a broker with no topics.
func NewMemory() *Memory {
	return &Memory{
		Records: map[string][]broker.Record{}, Start: map[string]int64{}, Held: map[string]int64{}, Partitions: map[string]int{},
		Lives: map[string]int{}, Refused: map[string]error{}, Unfit: map[string]error{}, Limits: map[string]int{}, changed: make(chan struct{}),
	}
}

// Remove deletes a topic, within a Change.
func (l *Memory) Remove(topic string) {
	for i := range l.Partitions[topic] {
		name := logName(broker.Partition{Topic: topic, Index: i})
		delete(l.Records, name)
		delete(l.Start, name)
	}
	delete(l.Partitions, topic)
	l.Lives[topic]++
}

// Remake replaces a topic, within a Change, by one that holds events.
func (l *Memory) Remake(topic string, events ...schemas.Event) {
	l.Remove(topic)
	l.Partitions[topic] = 1
	l.Put(topic, events...)
}

// Put adds events to a topic's first partition, within a Change.
func (l *Memory) Put(topic string, events ...schemas.Event) {
	for _, event := range events {
		value, err := schemas.AppendEvent(nil, event)
		if err != nil {
			panic(err)
		}
		l.Records[topic] = append(l.Records[topic], broker.Record{Value: value, Offset: int64(len(l.Records[topic])), Time: time.Now()})
	}
}

// Describe is for broker.Log.
func (l *Memory) Describe(_ context.Context, topic string) (broker.TopicInfo, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.Partitions[topic] == 0 {
		return broker.TopicInfo{}, broker.ErrNoTopic
	}
	return broker.TopicInfo{ID: strconv.Itoa(l.Lives[topic]), Partitions: l.Partitions[topic], MaxRecordBytes: broker.MaxAppendBytes, Unfit: l.Unfit[topic]}, nil
}

// Change runs do under the lock, and wakes the readers.
func (l *Memory) Change(do func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	do()
	close(l.changed)
	l.changed = make(chan struct{})
}

// Close is for broker.Log.
func (l *Memory) Close() error { return nil }

// EnsureTopics is for broker.Log.
func (l *Memory) EnsureTopics(_ context.Context, topics ...broker.Topic) error {
	l.Change(func() {
		for _, topic := range topics {
			l.Partitions[topic.Name] = max(l.Partitions[topic.Name], 1)
		}
	})
	return nil
}

// Trim is for broker.Trimmer.
func (l *Memory) Trim(_ context.Context, below broker.Position) error {
	l.Change(func() { l.Start[below.Topic] = max(l.Start[below.Topic], below.Offset) })
	return nil
}

// Offsets is for broker.Log.
func (l *Memory) Offsets(_ context.Context, topic string) (ranges []broker.Range, _ error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for i := range l.Partitions[topic] {
		name := logName(broker.Partition{Topic: topic, Index: i})
		ranges = append(ranges, broker.Range{Start: l.Start[name], End: int64(len(l.Records[name]))})
	}
	if ranges == nil {
		return nil, broker.ErrNoTopic
	}
	return ranges, nil
}

// Append is for broker.Log.
func (l *Memory) Append(_ context.Context, to broker.Partition, records []broker.Record) (first int64, err error) {
	l.Change(func() {
		if limit := l.Limits[to.Topic]; limit > 0 && slices.ContainsFunc(records, func(r broker.Record) bool { return r.Size() > limit }) {
			err = broker.ErrTooLarge
			return
		}
		name := logName(to)
		first = int64(len(l.Records[name]))
		for i, record := range records {
			l.Records[name] = append(l.Records[name], broker.Record{Key: bytes.Clone(record.Key), Value: bytes.Clone(record.Value), Offset: first + int64(i), Time: time.Now()})
		}
	})
	return first, err
}

// AppendAt is for broker.Log.
func (l *Memory) AppendAt(ctx context.Context, to broker.Partition, _ int64, record broker.Record) (int64, error) {
	return l.Append(ctx, to, []broker.Record{record})
}

// Fetch is for broker.Log.
func (l *Memory) Fetch(ctx context.Context, from []broker.Position, limits broker.FetchLimits) ([]broker.Batch, error) {
	for timeout := time.After(limits.MaxWait); ; {
		batches, news := make([]broker.Batch, len(from)), false
		l.mu.Lock()
		for i, at := range from {
			batches[i] = l.read(at, limits.MaxBytes/len(from))
			news = news || batches[i].News(at.Offset)
		}
		changed := l.changed
		l.mu.Unlock()
		if news {
			return batches, nil
		}
		select {
		case <-changed:
		case <-timeout:
			return batches, nil
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func (l *Memory) read(at broker.Position, share int) broker.Batch {
	if at.Index >= l.Partitions[at.Topic] {
		return broker.Batch{Next: at.Offset, Err: broker.ErrNoTopic}
	}
	if err := l.Refused[at.Topic]; err != nil {
		return broker.Batch{Next: at.Offset, Err: err}
	}
	records := l.Records[logName(at.Partition)]
	batch := broker.Batch{Next: at.Offset, End: int64(len(records)), TopicID: strconv.Itoa(l.Lives[at.Topic])}
	if batch.Err = (broker.Range{Start: l.Start[logName(at.Partition)], End: batch.End}).Check(at.Offset); batch.Err != nil {
		return batch
	}
	visible, held := l.Held[logName(at.Partition)]
	if !held {
		visible = batch.End
	}
	for ; batch.Next < visible && share > 0; batch.Next++ {
		batch.Records = append(batch.Records, records[batch.Next])
		share -= records[batch.Next].Size()
	}
	return batch
}
