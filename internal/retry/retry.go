// Package retry repeats calls to the broker through an outage, and keeps count
// of them, so that one outage is one story in the log and in /readyz.
package retry

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"example.com/allot/internal/broker"
)

const (
	firstPause  = 10 * time.Millisecond
	maxPause    = time.Second
	logInterval = 30 * time.Second
	// lastingAfter is how long a call must keep failing to be an outage. A login that
	// expires, or a partition that changes its leader, costs an attempt or a few.
	lastingAfter = time.Second
)

// Monitor watches all the calls that share a broker. It is safe for concurrent use.
type Monitor struct {
	logger *slog.Logger

	mu         sync.Mutex
	failing    int // calls whose last attempt failed
	lasting    int // those of them that are an outage
	failures   uint64
	cause      error
	outage     error
	loggedAt   time.Time
	loggedDown bool
	loggedFull bool
}

// NewMonitor returns a Monitor that reports outages to logger, which may be nil.
func NewMonitor(logger *slog.Logger) *Monitor {
	if logger == nil {
		logger = slog.New(slog.DiscardHandler)
	}
	return &Monitor{logger: logger}
}

// State returns how many attempts have ever failed and, while a call is failing, why.
func (m *Monitor) State() (failures uint64, cause error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.failures, m.cause
}

// Outage returns why a call has kept failing, or has met a full disk, and nil while none has.
func (m *Monitor) Outage() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.outage
}

// Do repeats attempt until it succeeds, fails in a way that broker.Permanent knows, or ctx ends.
func (m *Monitor) Do(ctx context.Context, attempt func() error) error {
	call := m.Call()
	defer call.Abandon()
	var lastFailure error
	for {
		err := attempt()
		if err == nil {
			call.Succeeded()
			return nil
		}
		if broker.Permanent(err) {
			return err
		}
		if ctx.Err() == nil {
			lastFailure = err
			Pause(ctx, call.Failed(err))
		}
		switch {
		case ctx.Err() == nil:
		case lastFailure == nil:
			return ctx.Err()
		default:
			return fmt.Errorf("%w (gave up: %w)", lastFailure, ctx.Err())
		}
	}
}

// Pause waits for d, or until ctx ends.
func Pause(ctx context.Context, d time.Duration) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
}

// Call follows the attempts at one thing, for a caller that has other work between them.
type Call struct {
	monitor *Monitor
	pause   time.Duration // 0 unless the last attempt failed
	// failingSince is the end of the first attempt that failed.
	failingSince time.Time
	lasting      bool
}

// Call returns a Call that has not failed yet.
func (m *Monitor) Call() Call { return Call{monitor: m} }

// Failed notes a failed attempt, and returns how long to wait before the next.
func (c *Call) Failed(err error) time.Duration {
	m := c.monitor
	m.mu.Lock()
	defer m.mu.Unlock()
	if c.pause == 0 {
		m.failing++
		c.failingSince = time.Now()
	}
	m.failures++
	m.cause = err
	m.log(err)
	if !c.lasting && (errors.Is(err, broker.ErrFull) || time.Since(c.failingSince) >= lastingAfter) {
		c.lasting = true
		m.lasting++
	}
	if c.lasting {
		m.outage = err
	}
	c.pause = min(max(2*c.pause, firstPause), maxPause)
	return c.pause
}

// log is sparing, but names a full disk at once, whatever it has lately said.
func (m *Monitor) log(err error) {
	full := errors.Is(err, broker.ErrFull)
	switch recently := time.Since(m.loggedAt) < logInterval; {
	case full && (!recently || !m.loggedFull):
		m.logger.Error("the broker has no room; nothing is lost, and writing goes on once it has", "error", err)
	case !recently:
		m.logger.Warn("a call to the broker failed; retrying", "error", err)
	default:
		return
	}
	m.loggedAt, m.loggedDown, m.loggedFull = time.Now(), true, full
}

// Succeeded notes an attempt that worked.
func (c *Call) Succeeded() { c.end(true) }

// Abandon notes that no further attempt will be made.
func (c *Call) Abandon() { c.end(false) }

func (c *Call) end(succeeded bool) {
	if c.pause == 0 {
		return
	}
	c.pause = 0
	m := c.monitor
	m.mu.Lock()
	defer m.mu.Unlock()
	if c.lasting {
		c.lasting = false
		m.lasting--
	}
	if m.lasting == 0 {
		m.outage = nil
	}
	m.failing--
	if m.failing > 0 {
		return
	}
	if succeeded && m.loggedDown {
		m.logger.Info("the broker answers again")
	}
	m.cause, m.loggedDown = nil, false
}
