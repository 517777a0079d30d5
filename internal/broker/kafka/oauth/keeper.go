// Package oauth logs in to Kafka with SASL OAUTHBEARER. It renews the token in
// the background, so that a slow or failing issuer holds up no connection.
package oauth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"example.com/allot/internal/broker"
)

const (
	fetchTimeout = 30 * time.Second
	// opaqueAge is how long a token is kept if nobody says when it expires.
	opaqueAge = 5 * time.Minute
	// The pause between two fetches grows while they fail, or the broker refuses their tokens.
	firstPause = time.Second
	maxPause   = 30 * time.Second
)

// Keeper holds a valid token. It is safe for concurrent use.
type Keeper struct {
	options  broker.OAuth
	logger   *slog.Logger
	warnings rate.Sometimes
	hurry    chan struct{} // has a value if due or pause has shrunk
	stop     context.CancelFunc
	running  sync.WaitGroup

	mu        sync.Mutex
	token     token
	refused   bool  // by the broker
	failure   error // of the last fetch
	fetchedAt time.Time
	due       time.Time
	pause     time.Duration
	fetched   chan struct{} // closed when the next fetch ends
}

// Start fails if it gets no first token. The caller closes the Keeper.
func Start(ctx context.Context, options broker.OAuth, logger *slog.Logger) (*Keeper, error) {
	k := &Keeper{
		options: options, logger: logger, warnings: rate.Sometimes{Interval: maxPause},
		hurry: make(chan struct{}, 1), pause: firstPause, fetched: make(chan struct{}),
	}
	if err := k.renew(ctx); err != nil {
		return nil, err
	}
	ctx, k.stop = context.WithCancel(context.WithoutCancel(ctx))
	k.running.Go(func() { k.keep(ctx) })
	return k, nil
}

// Close returns once a fetch that is under way has been called off.
func (k *Keeper) Close() {
	k.stop()
	k.running.Wait()
}

func (k *Keeper) keep(ctx context.Context) {
	for ctx.Err() == nil {
		select {
		case <-ctx.Done():
		case <-k.hurry:
		case <-time.After(k.untilDue()):
			err := k.renew(ctx)
			if err != nil && ctx.Err() == nil {
				k.warnings.Do(func() {
					k.logger.Warn("the token for Kafka was not renewed, so the last one stays in use", "error", err)
				})
			}
		}
	}
}

func (k *Keeper) untilDue() time.Duration {
	k.mu.Lock()
	defer k.mu.Unlock()
	gap := max(k.due.Sub(k.fetchedAt), k.pause)
	if k.options.Interval > 0 {
		gap = min(gap, k.options.Interval)
	}
	return gap - time.Since(k.fetchedAt)
}

func (k *Keeper) fetch(ctx context.Context) (token, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, fetchTimeout, fmt.Errorf("none came within %v", fetchTimeout))
	defer cancel()
	text, err := k.options.Token(ctx)
	if err != nil {
		return token{}, cmp.Or(context.Cause(ctx), err)
	}
	return parseToken(text)
}

func (k *Keeper) renew(ctx context.Context) error {
	next, err := k.fetch(ctx)
	k.mu.Lock()
	defer k.mu.Unlock()
	now := time.Now()
	close(k.fetched)
	k.fetched, k.fetchedAt = make(chan struct{}), now
	// Half a file, or a command's message of failure, must not displace a token that works.
	if err == nil && next.expires.IsZero() && k.token.expires.After(now) && !k.refused {
		err = errors.New("it is no whole JWT, as the last one was")
	}
	k.pause = min(2*k.pause, maxPause)
	if err == nil && !k.refused {
		k.pause = firstPause
	}
	if err != nil {
		k.failure, k.due = fmt.Errorf("cannot get an OAuth token: %w", err), now
		return k.failure
	}
	k.refused = k.refused && next.text == k.token.text
	k.token, k.failure, k.due = next, nil, now.Add(opaqueAge)
	// An expiry that has passed tells nothing, since this machine's clock may be wrong.
	if next.expires.After(now) {
		k.due = now.Add(next.expires.Sub(now) / 2)
	}
	return nil
}

// bringForward needs mu.
func (k *Keeper) bringForward(due time.Time) {
	if due.Before(k.due) {
		k.due = due
	}
	select {
	case k.hurry <- struct{}{}:
	default:
	}
}

// Login returns the login with the present token.
func (k *Keeper) Login() Login {
	k.mu.Lock()
	defer k.mu.Unlock()
	return Login{k, k.token.text}
}

// Accepted notes that the broker took the token, and for how long, or 0. An opaque token may expire that soon.
func (l Login) Accepted(lifetime time.Duration) {
	k := l.keeper
	k.mu.Lock()
	defer k.mu.Unlock()
	if l.token != k.token.text || k.failure != nil {
		return
	}
	k.refused, k.pause = false, firstPause
	now, due := time.Now(), k.due
	if lifetime > 0 && !k.token.expires.After(now) {
		due = now.Add(lifetime / 2)
	}
	k.bringForward(due)
}

// Refused notes that the broker turned the token down, and waits for another. It returns why there is none, or nil.
func (l Login) Refused(ctx context.Context) error {
	k := l.keeper
	k.mu.Lock()
	if l.token != k.token.text {
		k.mu.Unlock()
		return nil
	}
	k.refused = true
	k.bringForward(time.Now())
	fetched := k.fetched
	k.mu.Unlock()

	select {
	case <-fetched:
	case <-ctx.Done():
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	switch {
	case l.token != k.token.text:
		return nil
	case k.failure != nil:
		return k.failure
	case !k.token.expires.IsZero() && k.token.expires.Before(time.Now()):
		return fmt.Errorf("it expired at %s, and there is no newer one", k.token.expires.UTC().Format(time.RFC3339))
	}
	return errors.New("there is no newer one")
}
