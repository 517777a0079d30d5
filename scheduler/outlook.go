package scheduler

import (
	"errors"
	"fmt"

	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/scheduler/internal/outlook"
	"example.com/allot/scheduler/internal/preempt"
	"example.com/allot/scheduler/internal/timer"
	"example.com/allot/schemas"
)

// Start times come from a copy of the scheduler, which runs the same rules ahead of time.

// A snapshot takes the nodes and queues at once, and each app at once. So the first two limits bound
// how long a step of a copy holds up the rounds, and the third bounds the copy's memory.
const (
	copiedNodesAndQueues = 10_000
	copiedInApp          = 20_000
	copiedInAll          = 250_000
	weighedInStep        = 16_384
	bytesInStep          = 64 << 10
)

var (
	// ErrTooLarge means that the state is past the size of which a copy is made.
	ErrTooLarge = errors.New("start times are not worked out")
	// ErrInterrupted means that a copy has given way to a snapshot, or that its steps were given different schedulers.
	ErrInterrupted = errors.New("the copy was interrupted")
)

// Copy is the state, taken a step at a time while rounds go on. The zero Copy has yet to begin.
type Copy struct {
	of *ledger.Ledger
	// The apps below nextApp have been found small enough, and add up to size.
	nextApp  ledger.AppID
	size     int
	snapshot *ledger.Snapshot
	parts    [][]byte
	// These two are not in a snapshot.
	setAside []schemas.AppName
	clocks   preempt.Clocks
}

// ContinueCopy takes one more step, between rounds, and reports whether it was the last. It changes no decision.
func (s *Scheduler) ContinueCopy(c *Copy) (done bool, _ error) {
	if c.of == nil {
		c.of = s.ledger
	}
	switch {
	case c.of != s.ledger || c.snapshot != nil && c.snapshot.Replaced():
		return false, ErrInterrupted
	case c.snapshot == nil:
		return false, s.beginCopy(c)
	}
	part, last := c.snapshot.Next(bytesInStep)
	c.parts = append(c.parts, part)
	return last, nil
}

// beginCopy weighs some more apps, and begins the snapshot once it has seen them all.
func (s *Scheduler) beginCopy(c *Copy) error {
	l := s.ledger
	if l.NodeCount()+l.QueueCount > copiedNodesAndQueues {
		return fmt.Errorf("%w for over %d nodes and queues", ErrTooLarge, copiedNodesAndQueues)
	}
	for looked := 0; int(c.nextApp) < l.Apps().Len(); c.nextApp++ {
		if looked >= weighedInStep {
			return nil
		}
		looked++
		a := l.Apps().Find(c.nextApp)
		if a == nil {
			continue
		}
		looked += a.Open
		if err := c.addApp(a); err != nil {
			return err
		}
	}
	c.snapshot = l.BeginCopy()
	if c.snapshot == nil {
		return ErrInterrupted
	}
	c.clocks = s.preemption.Clocks()
	return nil
}

func (c *Copy) addApp(a *ledger.App) error {
	size := a.Running
	for r := range c.of.Requests(a) {
		if size > copiedInApp {
			break
		}
		size += c.of.CopyEffort(r)
	}
	c.size += 1 + size
	switch {
	case size > copiedInApp:
		return fmt.Errorf("%w while an app has over %d open requests and running containers, or as much in long lists, as %s does", ErrTooLarge, copiedInApp, a.Name)
	case c.size > copiedInAll:
		return fmt.Errorf("%w for over %d apps, open requests and running containers", ErrTooLarge, copiedInAll)
	case a.Blocks&ledger.SetAside != 0:
		c.setAside = append(c.setAside, a.FullName())
	}
	return nil
}

// Outlook is when the requests that were waiting in a Copy will start. Any number of readers may share it.
type Outlook struct{ starts *outlook.Starts }

// Start says when one of an app's requests will start, given that it still waits now. The app is as its Explanation names it.
func (o *Outlook) Start(app schemas.AppName, w *schemas.Wait, now schemas.Time) *schemas.Start {
	return o.starts.Of(app, w, now)
}

// LookAhead runs a finished copy forward, with no events but the outcomes that estimates foretell. It asks goOn before
// each round. It does not touch the scheduler that was copied, so any goroutine may call it while rounds go on there.
func (c *Copy) LookAhead(goOn func() bool) (*Outlook, error) {
	s := New(1)
	defer s.Close()
	if err := s.restoreCopy(c); err != nil {
		return nil, err
	}
	l := s.ledger
	workers, starts := outlook.NewWorkers(l), outlook.NewStarts(l)
	now := l.Now
	for now != timer.Never && starts.AnyWaits() && goOn() {
		batch := Batch{Now: now, HeardUntil: now}
		for _, outcome := range workers.Outcomes(now) {
			batch.Inputs = append(batch.Inputs, Input{Event: outcome})
		}
		result := s.Round(batch)
		workers.Follow(result.Decisions)
		starts.Follow(l, result.Decisions)
		now = s.nextInCopy(workers, result.More)
	}
	starts.Close(workers, now != timer.Never, s.isBlocked)
	return &Outlook{starts}, nil
}

func (s *Scheduler) restoreCopy(c *Copy) error {
	for _, part := range c.parts {
		if _, err := s.Restore(part); err != nil {
			return err
		}
	}
	// No heartbeat comes to a copy, so silence must not count in it.
	config := s.Config()
	config.SilentAfter, config.NodeTimeout, config.MissingTimeout = schemas.Never, schemas.Never, schemas.Never
	config.StartTimeout = nil
	s.SetAsideApps(c.setAside...)
	s.routers.AssumeRenewals()
	s.preemption.SetClocks(c.clocks)
	return nil
}

// nextInCopy returns the time of the next round, or timer.Never if nothing more will happen.
func (s *Scheduler) nextInCopy(workers *outlook.Workers, more bool) schemas.Time {
	if more {
		return s.Now()
	}
	due, _ := s.NextDue()
	next := min(due, workers.NextDue())
	if next > schemas.MaxTime {
		return timer.Never
	}
	return max(next, s.Now())
}

// isBlocked reports whether a request needs something other than the end of running work.
func (s *Scheduler) isBlocked(r *ledger.Request) bool {
	gate := s.ledger.Gate(r)
	return gate != nil && gate.Held || s.ledger.Blocks(r)&(ledger.Suspended|ledger.Paused) != 0 || !s.admission.CouldStart(r)
}
