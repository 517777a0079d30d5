package nats

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"

	natsgo "github.com/nats-io/nats.go"
)

var errDisconnected = fmt.Errorf("cannot reach NATS: %w", natsgo.ErrDisconnected)

// session ends waits when the connection is lost. nats.go connects again, but
// leaves its callers waiting for replies that can no longer come. It also holds
// what has been learnt of the server, since the next may be another.
type session struct {
	mu      sync.Mutex
	current context.Context
	end     context.CancelFunc
	batch   int // the most messages in a batch, or 0 until the server has refused one
	// returned has the text of each refusal of a subject that a call has returned.
	returned sync.Map
}

func newSession() *session {
	s := &session{}
	s.current, s.end = context.WithCancel(context.Background())
	return s
}

// lost ends every wait that has begun.
func (s *session) lost() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.end()
	s.batch = 0
	s.current, s.end = context.WithCancel(context.Background())
}

// connection returns a context that ends at the next loss.
func (s *session) connection() context.Context {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.current
}

// batchLimit returns usual until the server has refused a batch.
func (s *session) batchLimit(usual int) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return cmp.Or(s.batch, usual)
}

func (s *session) lowerBatchLimit(messages int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.batch = messages
}

// within returns a context that also ends, with errDisconnected as its cause, at the next loss.
func (s *session) within(ctx context.Context) (context.Context, context.CancelFunc) {
	s.mu.Lock()
	defer s.mu.Unlock()
	ctx, cancel := context.WithCancelCause(ctx)
	stop := context.AfterFunc(s.current, func() { cancel(errDisconnected) })
	return ctx, func() {
		stop()
		cancel(nil)
	}
}

// request runs one exchange with the server, until requestTimeout or the connection's loss.
func request[T any](ctx context.Context, s *session, exchange func(context.Context) (T, error)) (T, error) {
	ctx, leave := s.within(ctx)
	defer leave()
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	reply, err := exchange(ctx)
	// Callers would take context.Canceled for their own stop.
	if errors.Is(err, context.Canceled) && errors.Is(context.Cause(ctx), errDisconnected) {
		err = errDisconnected
	}
	return reply, err
}
