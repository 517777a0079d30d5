package nats

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	natsgo "github.com/nats-io/nats.go"

	"example.com/allot/internal/broker"
)

// denialWait is how long a request goes unanswered before a missing permission is suspected.
const denialWait = 500 * time.Millisecond

// requestOn is request for an exchange that publishes to a subject. A server
// drops what a client may not publish, and says so only to the connection as a
// whole, so the caller would otherwise wait for a timeout and see an outage.
func requestOn[T any](ctx context.Context, l *Log, subject string, exchange func(context.Context) (T, error)) (T, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	before := l.conn.LastError()
	suspicion := time.AfterFunc(denialWait, func() {
		if denial := l.denialSince(before, subject); denial != nil {
			cancel(denial)
		}
	})
	defer suspicion.Stop()
	reply, err := request(ctx, l.session, exchange)
	if err != nil && errors.Is(context.Cause(ctx), natsgo.ErrPermissionViolation) {
		err = context.Cause(ctx)
	}
	return reply, err
}

// denialSince returns the server's refusal of a subject, if that is the connection's latest error and not an earlier one.
func (l *Log) denialSince(before error, subject string) error {
	latest := l.conn.LastError()
	if errors.Is(latest, before) || !errors.Is(latest, natsgo.ErrPermissionViolation) || !strings.Contains(latest.Error(), strconv.Quote(subject)) {
		return nil
	}
	l.session.returned.Store(latest.Error(), true)
	return fmt.Errorf("%w: %w", broker.ErrRefused, latest)
}

// unlessReturned calls report for an error of the connection. It holds back the refusal
// of a subject, and drops that if a call returns it, so that the user does not read it twice.
func (s *session) unlessReturned(conn *natsgo.Conn, err error, report func()) {
	if !errors.Is(err, natsgo.ErrPermissionViolation) {
		report()
		return
	}
	time.AfterFunc(requestTimeout/2, func() {
		_, returned := s.returned.Load(err.Error())
		if !returned && !conn.IsClosed() {
			report()
		}
	})
}
