package engine_test

import (
	"bytes"
	"context"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"example.com/allot/internal/broker"
	"example.com/allot/schemas"
)

// fault stands in for one call to the broker, which it may make through send.
type fault func(write bool, topic schemas.Topic, send func() error) error

// faultyLog passes calls through its fault, if it has one. A fetch counts as one of its first topic.
type faultyLog struct {
	broker.Log
	fault atomic.Pointer[fault]
}

func (l *faultyLog) inject(f fault) { l.fault.Store(&f) }
func (l *faultyLog) heal()          { l.fault.Store(nil) }

func (l *faultyLog) call(write bool, name string, send func() error) error {
	if f := l.fault.Load(); f != nil {
		_, topic, _ := strings.Cut(name, ".")
		return (*f)(write, schemas.Topic(topic), send)
	}
	return send()
}

func (l *faultyLog) Append(ctx context.Context, to broker.Partition, records []broker.Record) (offset int64, err error) {
	err = l.call(true, to.Topic, func() (err error) {
		offset, err = l.Log.Append(ctx, to, records)
		return err
	})
	return offset, err
}

func (l *faultyLog) AppendAt(ctx context.Context, to broker.Partition, expected int64, record broker.Record) (offset int64, err error) {
	err = l.call(true, to.Topic, func() (err error) {
		offset, err = l.Log.AppendAt(ctx, to, expected, record)
		return err
	})
	return offset, err
}

func (l *faultyLog) Fetch(ctx context.Context, from []broker.Position, limits broker.FetchLimits) (batches []broker.Batch, err error) {
	err = l.call(false, from[0].Topic, func() (err error) {
		batches, err = l.Log.Fetch(ctx, from, limits)
		return err
	})
	return batches, err
}

// memoryLog is a broker for testing/synctest, which makes topics with one partition. Its maps go by logName.
type memoryLog struct {
	mu      sync.Mutex
	records map[string][]broker.Record
	// start is each topic's first offset. Records from held on are invisible, as in an open transaction.
	start, held map[string]int64
	partitions  map[string]int
	// lives counts how often each topic was deleted, and so gives its identity.
	lives map[string]int
	// refused fails every read of a topic, and unfit is what Describe says against it.
	refused, unfit map[string]error
	// limits has the largest record that a topic takes, if there is a limit.
	limits  map[string]int
	changed chan struct{}
}

func logName(p broker.Partition) string { return strings.TrimSuffix(p.String(), "/0") }

func newMemoryLog() *memoryLog {
	return &memoryLog{
		records: map[string][]broker.Record{}, start: map[string]int64{}, held: map[string]int64{}, partitions: map[string]int{},
		lives: map[string]int{}, refused: map[string]error{}, unfit: map[string]error{}, limits: map[string]int{}, changed: make(chan struct{}),
	}
}

// remove deletes a topic, within a change.
func (l *memoryLog) remove(topic string) {
	for i := range l.partitions[topic] {
		name := logName(broker.Partition{Topic: topic, Index: i})
		delete(l.records, name)
		delete(l.start, name)
	}
	delete(l.partitions, topic)
	l.lives[topic]++
}

// remake replaces a topic, within a change, by one that holds events.
func (l *memoryLog) remake(topic string, events ...schemas.Event) {
	l.remove(topic)
	l.partitions[topic] = 1
	l.put(topic, events...)
}

// put adds events to a topic's first partition, within a change.
func (l *memoryLog) put(topic string, events ...schemas.Event) {
	for _, event := range events {
		value, err := schemas.AppendEvent(nil, event)
		if err != nil {
			panic(err)
		}
		l.records[topic] = append(l.records[topic], broker.Record{Value: value, Offset: int64(len(l.records[topic])), Time: time.Now()})
	}
}

func (l *memoryLog) Describe(_ context.Context, topic string) (broker.TopicInfo, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.partitions[topic] == 0 {
		return broker.TopicInfo{}, broker.ErrNoTopic
	}
	return broker.TopicInfo{ID: strconv.Itoa(l.lives[topic]), Partitions: l.partitions[topic], MaxRecordBytes: broker.MaxAppendBytes, Unfit: l.unfit[topic]}, nil
}

func (l *memoryLog) change(do func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	do()
	close(l.changed)
	l.changed = make(chan struct{})
}

func (l *memoryLog) Close() error { return nil }

func (l *memoryLog) EnsureTopics(_ context.Context, topics ...broker.Topic) error {
	l.change(func() {
		for _, topic := range topics {
			l.partitions[topic.Name] = max(l.partitions[topic.Name], 1)
		}
	})
	return nil
}

func (l *memoryLog) Trim(_ context.Context, below broker.Position) error {
	l.change(func() { l.start[below.Topic] = max(l.start[below.Topic], below.Offset) })
	return nil
}

func (l *memoryLog) Offsets(_ context.Context, topic string) (ranges []broker.Range, _ error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for i := range l.partitions[topic] {
		name := logName(broker.Partition{Topic: topic, Index: i})
		ranges = append(ranges, broker.Range{Start: l.start[name], End: int64(len(l.records[name]))})
	}
	if ranges == nil {
		return nil, broker.ErrNoTopic
	}
	return ranges, nil
}

func (l *memoryLog) Append(_ context.Context, to broker.Partition, records []broker.Record) (first int64, err error) {
	l.change(func() {
		if limit := l.limits[to.Topic]; limit > 0 && slices.ContainsFunc(records, func(r broker.Record) bool { return r.Size() > limit }) {
			err = broker.ErrTooLarge
			return
		}
		name := logName(to)
		first = int64(len(l.records[name]))
		for i, record := range records {
			l.records[name] = append(l.records[name], broker.Record{Key: bytes.Clone(record.Key), Value: bytes.Clone(record.Value), Offset: first + int64(i), Time: time.Now()})
		}
	})
	return first, err
}

func (l *memoryLog) AppendAt(ctx context.Context, to broker.Partition, _ int64, record broker.Record) (int64, error) {
	return l.Append(ctx, to, []broker.Record{record})
}

func (l *memoryLog) Fetch(ctx context.Context, from []broker.Position, limits broker.FetchLimits) ([]broker.Batch, error) {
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

func (l *memoryLog) read(at broker.Position, share int) broker.Batch {
	if at.Index >= l.partitions[at.Topic] {
		return broker.Batch{Next: at.Offset, Err: broker.ErrNoTopic}
	}
	if err := l.refused[at.Topic]; err != nil {
		return broker.Batch{Next: at.Offset, Err: err}
	}
	records := l.records[logName(at.Partition)]
	batch := broker.Batch{Next: at.Offset, End: int64(len(records)), TopicID: strconv.Itoa(l.lives[at.Topic])}
	if batch.Err = (broker.Range{Start: l.start[logName(at.Partition)], End: batch.End}).Check(at.Offset); batch.Err != nil {
		return batch
	}
	visible, held := l.held[logName(at.Partition)]
	if !held {
		visible = batch.End
	}
	for ; batch.Next < visible && share > 0; batch.Next++ {
		batch.Records = append(batch.Records, records[batch.Next])
		share -= records[batch.Next].Size()
	}
	return batch
}

// memoryElection names the member that has stood longest.
type memoryElection struct {
	mu      sync.Mutex
	members []*member
}

type member struct {
	election *memoryElection
	terms    chan broker.Term
	ended    chan struct{}
}

func (e *memoryElection) Campaign(broker.Election) (broker.Campaign, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	m := &member{e, make(chan broker.Term, 1), make(chan struct{})}
	if e.members = append(e.members, m); len(e.members) == 1 {
		m.terms <- broker.Term{Ended: m.ended}
	}
	return m, nil
}

// passOn names the next member. Unless told, the last one does not learn of it, as if it were frozen.
func (e *memoryElection) passOn(told bool) {
	e.mu.Lock()
	first := e.members[0]
	e.mu.Unlock()
	if _ = first.Close(); told {
		close(first.ended)
	}
}

func (m *member) AwaitTerm(ctx context.Context) (broker.Term, error) {
	select {
	case term := <-m.terms:
		return term, nil
	case <-ctx.Done():
		return broker.Term{}, ctx.Err()
	}
}

func (m *member) Close() error {
	e := m.election
	e.mu.Lock()
	defer e.mu.Unlock()
	i := slices.Index(e.members, m)
	if i >= 0 {
		e.members = slices.Delete(e.members, i, i+1)
	}
	if i == 0 && len(e.members) > 0 {
		e.members[0].terms <- broker.Term{Ended: e.members[0].ended}
	}
	return nil
}
