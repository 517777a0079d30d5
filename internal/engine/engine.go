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
	"slices"
	"sync/atomic"

	"example.com/allot/internal/client/consumers"
	"example.com/allot/internal/replica"
	"example.com/allot/scheduler"
)

// Engine is one replica of one scheduler.
type Engine struct {
	*replica.Role[*scheduler.Scheduler]
	options   Options
	committed atomic.Pointer[[]consumers.Position]
	// These outlive the scheduler's state.
	file       waitingFile
	quarantine quarantine
}

// New returns an Engine that has yet to Run.
func New(options Options) *Engine {
	return &Engine{
		Role: replica.NewRole[*scheduler.Scheduler](options.Link.Retries), options: options.withDefaults(), file: waitingFile{ConfigFile: options.ConfigFile},
	}
}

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
	defer e.SetCurrent(false)
	past, err := recoverState(ctx, o)
	if err != nil {
		return err
	}
	defer past.close()
	past.LogRecovery(o.Logger)
	// This notes the round at which the file was seen, so that it cannot undo a file that comes later.
	e.file.waits(&past.Progress)
	return replica.Candidate{
		Link: o.Link, Logger: o.Logger, ElectionTimeout: o.ElectionTimeout, Journal: past.Journal,
		StandBy: func(ctx context.Context) { e.standBy(ctx, past) },
		Lead: func(untilDrained, untilStop context.Context) error {
			return e.leadThroughPanics(untilDrained, untilStop, past)
		},
	}.Stand(ctx)
}
