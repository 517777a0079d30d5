package outlook

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"sync"
	"time"

	"example.com/allot/internal/retry"
)

const (
	// After working for some time, the next attempt waits restRatio times as long. So asking takes at most a tenth of a core.
	restRatio = 9
	// An asker waits for a new result if that is due within soon, or if there is no other. Nobody waits longer than patience.
	soon     = time.Second
	patience = 2 * time.Second
	// usableFor is how long a result may stand in for a new one.
	usableFor = time.Minute
	// giveUpAfter ends an attempt whose steps do not get their turn.
	giveUpAfter = 30 * time.Second
)

var errUnfinished = errors.New("it is still being worked out; ask again in a moment")

// shared does one piece of work at a time, for all who have asked since the last began.
type shared[T any] struct {
	// work adds to waited the time in which it used no processor.
	work    func(ctx context.Context, waited *time.Duration) (T, error)
	onPanic func(error)
	// wanted has the attempt that has been asked for, until it is taken up.
	wanted chan *attempt[T]

	mu sync.Mutex
	// next has been asked for and has not begun. last is the latest that succeeded.
	next, last *attempt[T]
}

type attempt[T any] struct {
	// done is closed once the rest is set.
	done       chan struct{}
	value      T
	err        error
	ended      time.Time
	took, rest time.Duration
}

func newShared[T any](work func(context.Context, *time.Duration) (T, error), onPanic func(error)) *shared[T] {
	return &shared[T]{work: work, onPanic: onPanic, wanted: make(chan *attempt[T], 1)}
}

// get prefers a result that was begun after the call, so that it covers what the asker has just seen or done.
func (s *shared[T]) get(ctx context.Context) (value T, err error) {
	next := s.ask()
	if last := s.usable(); last != nil && max(last.rest-time.Since(last.ended), 0)+last.took > soon {
		return last.value, nil
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	select {
	case <-next.done:
		value, err = next.value, next.err
	case <-ctx.Done():
		err = errUnfinished
	}
	if last := s.usable(); err != nil && last != nil {
		return last.value, nil
	}
	return value, err
}

func (s *shared[T]) ask() *attempt[T] {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.next == nil {
		s.next = &attempt[T]{done: make(chan struct{})}
		s.wanted <- s.next
	}
	return s.next
}

func (s *shared[T]) usable() *attempt[T] {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.last == nil || time.Since(s.last.ended) > usableFor {
		return nil
	}
	return s.last
}

func (s *shared[T]) run(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case a := <-s.wanted:
			s.carryOut(ctx, a)
			retry.Pause(ctx, a.rest)
		}
	}
}

func (s *shared[T]) carryOut(ctx context.Context, a *attempt[T]) {
	s.mu.Lock()
	s.next = nil
	s.mu.Unlock()

	var waited time.Duration
	began := time.Now()
	a.value, a.err = s.survive(ctx, &waited)
	a.ended, a.took = time.Now(), time.Since(began)
	a.rest = restRatio * (a.took - waited)

	s.mu.Lock()
	defer s.mu.Unlock()
	if a.err == nil {
		s.last = a
	}
	close(a.done)
}

// survive keeps a fault that only a copy has met from ending the process.
func (s *shared[T]) survive(ctx context.Context, waited *time.Duration) (_ T, err error) {
	defer func() {
		if failure := recover(); failure != nil {
			err = errors.New("allot failed while it worked this out; the log has the fault")
			s.onPanic(fmt.Errorf("%v\n%s", failure, debug.Stack()))
		}
	}()
	ctx, cancel := context.WithTimeout(ctx, giveUpAfter)
	defer cancel()
	return s.work(ctx, waited)
}
