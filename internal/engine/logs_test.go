package engine_test

import (
	"context"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"example.com/allot/internal/broker"
	"example.com/allot/schemas"
)

// fault stands in for one call to the broker, which it may make through send.
type fault func(write bool, topic schemas.Topic, send func() error) error

// failAll fails every call, as a broker that is away does.
func failAll(err error) fault {
	return func(bool, schemas.Topic, func() error) error { return err }
}

// beforeWrites calls do before each write, which fails with its error if there is one.
func beforeWrites(do func(schemas.Topic) error) fault {
	return func(write bool, topic schemas.Topic, send func() error) error {
		if write {
			if err := do(topic); err != nil {
				return err
			}
		}
		return send()
	}
}

func failAllWrites(err error) fault {
	return beforeWrites(func(schemas.Topic) error { return err })
}

func failWrites(to schemas.Topic, err error) fault {
	return beforeWrites(func(topic schemas.Topic) error {
		if topic == to {
			return err
		}
		return nil
	})
}

func slowWrites(to schemas.Topic, delay time.Duration) fault {
	return beforeWrites(func(topic schemas.Topic) error {
		if topic == to {
			<-time.After(delay)
		}
		return nil
	})
}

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
