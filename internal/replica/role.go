package replica

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"example.com/allot/internal/retry"
)

// Role says whether a process leads, stands by or does neither, and brings queries to its state S. It is safe for concurrent use.
type Role[S any] struct {
	// Inspections has the queries. Whoever holds the state takes them.
	Inspections chan *Inspection[S]

	retries *retry.Monitor
	// current is set while the state is up to date, as a leader's or a standby's.
	current, leading atomic.Bool
}

// Inspection is a query that waits to run between two rounds.
type Inspection[S any] struct {
	Look func(S)
	// Committed is to be closed once all that Look saw is committed. Inspect then returns Err.
	Committed chan struct{}
	Err       error
}

// NewRole returns that of a process which has yet to read the journal.
func NewRole[S any](retries *retry.Monitor) *Role[S] {
	return &Role[S]{Inspections: make(chan *Inspection[S]), retries: retries}
}

// SetCurrent says whether the process could take over at once.
func (r *Role[S]) SetCurrent(current bool) { r.current.Store(current) }

// SetLeading says whether the process is running rounds. One that has stopped is not current either.
func (r *Role[S]) SetLeading(leading bool) {
	r.current.Store(leading)
	r.leading.Store(leading)
}

// Leading reports whether the process is running rounds.
func (r *Role[S]) Leading() bool { return r.leading.Load() }

// Ready returns nil while the process leads or could take over at once, or else the reason.
func (r *Role[S]) Ready() error {
	if outage := r.retries.Outage(); outage != nil {
		return fmt.Errorf("calls to the broker fail: %w", outage)
	}
	if !r.current.Load() {
		return errors.New("reading the journal, or stopping")
	}
	return nil
}

// Inspect runs look between two rounds, and returns once all that it saw is committed.
// look must be brief, and after an error may still be running.
func (r *Role[S]) Inspect(ctx context.Context, look func(S)) error {
	if err := r.Ready(); err != nil {
		return err
	}
	visit := &Inspection[S]{Look: look, Committed: make(chan struct{})}
	select {
	case r.Inspections <- visit:
	case <-ctx.Done():
		return ctx.Err()
	}
	select {
	case <-visit.Committed:
		return visit.Err
	case <-ctx.Done():
		return ctx.Err()
	}
}
