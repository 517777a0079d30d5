// Package engine joins the scheduler to the broker. A process follows the journal as a
// standby until the election names it. It then claims the journal, and runs four
// stages, a goroutine each:
//
//	read and decode -> run rounds -> commit -> publish
//
// Each stage takes all that waits for it, so batches grow with the load and none
// waits to be filled. Nothing is published or shown before it is committed. A leader
// that is fenced or deposed drops all that it has, and is a new standby.
//
// The engine reaches the world only through its Options, and waits only on
// channels and timers, so that it can run on a simulated broker and clock.
package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"example.com/allot/internal/client/consumers"
	"example.com/allot/internal/replica"
)

// Engine is one replica of one scheduler.
type Engine struct {
	options Options
	// current is set while the scheduler is up to date, as a leader's or a standby's.
	current, leading atomic.Bool
	inspections      chan *inspection
	committed        atomic.Pointer[[]consumers.Position]
	// These outlive the scheduler's state.
	file       waitingFile
	quarantine quarantine
}

// New returns an Engine that has yet to Run.
func New(options Options) *Engine {
	return &Engine{options: options.withDefaults(), inspections: make(chan *inspection), file: waitingFile{ConfigFile: options.ConfigFile}}
}

// Ready returns nil while the process leads or could take over at once, or else the reason. It is safe for concurrent use.
func (e *Engine) Ready() error {
	if outage := e.options.Link.Retries.Outage(); outage != nil {
		return fmt.Errorf("calls to the broker fail: %w", outage)
	}
	if !e.current.Load() {
		return errors.New("reading the journal, or stopping")
	}
	return nil
}

// Leading reports whether the process is running rounds. It is safe for concurrent use.
func (e *Engine) Leading() bool { return e.leading.Load() }

// Committed returns how far the journal has each input, as of this process's last commit, and nil before
// its first. It is safe for concurrent use. An offset says nothing about a topic with another TopicID.
func (e *Engine) Committed() []consumers.Position {
	if positions := e.committed.Load(); positions != nil {
		return slices.Clone(*positions)
	}
	return nil
}

// Run leads or stands by until ctx ends, then publishes what it has decided and returns nil.
// After an error nothing is lost: another Run carries on from the journal.
func (e *Engine) Run(ctx context.Context) error {
	return replica.Run(ctx, e.options.Link, e.options.Logger, func() error {
		defer e.options.Metrics.StandBy(nil)
		return e.standAndLead(ctx)
	})
}

// standAndLead builds one copy of the state, stands by with it, and leads with it if elected.
func (e *Engine) standAndLead(ctx context.Context) error {
	o := e.options
	defer e.current.Store(false)
	past, err := recoverState(ctx, o)
	if err != nil {
		return err
	}
	defer past.close()
	o.Logger.Info("recovered from the journal", "rounds", past.LastRound, "seq", past.sched.Seq(), "from_snapshot", past.restored)
	// This notes the round at which the file was seen, so that it cannot undo a file that comes later.
	e.file.waits(&past.Progress)
	return replica.Candidate{
		Link: o.Link, Logger: o.Logger, ElectionTimeout: o.ElectionTimeout, Journal: past.journal,
		StandBy: func(ctx context.Context) { e.standBy(ctx, past) },
		Lead: func(untilDrained, untilStop context.Context) error {
			return e.leadThroughPanics(untilDrained, untilStop, past)
		},
	}.Stand(ctx)
}
