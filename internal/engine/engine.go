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
	"time"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/client/consumers"
	"example.com/allot/internal/journal"
	"example.com/allot/internal/retry"
	"example.com/allot/schemas"
)

// Each time that a process is fenced it waits longer to stand again, so that two do not fence each other for ever.
const (
	firstBackoff = 100 * time.Millisecond
	maxBackoff   = 10 * time.Second
	// A process that has not been fenced for this long starts again from firstBackoff.
	backoffReset = time.Minute
)

var errDeposed = errors.New("the election has ended this process's term")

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
	for backoff := firstBackoff; ; {
		began := time.Now()
		err := e.standAndLead(ctx)
		e.options.Metrics.StandBy(nil)
		fenced := errors.Is(err, journal.ErrFenced) && e.options.Link.Elector != nil
		steppedDown := fenced || errors.Is(err, errDeposed) || errors.Is(err, journal.ErrOvertaken)
		switch {
		case ctx.Err() != nil && (steppedDown || errors.Is(err, ctx.Err())):
			return nil
		case !steppedDown:
			return err
		}
		e.options.Logger.Warn("rebuilding from the journal, to stand by", "cause", err)
		if time.Since(began) > backoffReset {
			backoff = firstBackoff
		}
		if fenced {
			retry.Pause(ctx, backoff)
			backoff = min(2*backoff, maxBackoff)
		}
	}
}

// standAndLead builds one copy of the state, stands by with it, and leads with it if elected. The process
// is in the election only while it could lead, so a leader that is fenced while the election still names it makes way for another.
func (e *Engine) standAndLead(ctx context.Context) error {
	o := e.options
	defer e.current.Store(false)
	past, err := recoverState(ctx, o)
	if err != nil {
		return err
	}
	defer past.close()
	o.Logger.Info("recovered from the journal", "rounds", past.lastRound, "seq", past.sched.Seq(), "from_snapshot", past.restored)
	// This notes the round at which the file was seen, so that it cannot undo a file that comes later.
	e.file.waits(&past.progress)
	var term broker.Term
	if o.Link.Elector != nil {
		campaign, err := o.Link.Elector.Campaign(broker.Election{Name: o.Link.Name(schemas.TopicJournal), Timeout: o.ElectionTimeout})
		if err != nil {
			return err
		}
		defer func() {
			if err := campaign.Close(); err != nil {
				o.Logger.Warn("could not leave the election, so a standby must wait for its timeout", "error", err)
			}
		}()
		term, err = e.standBy(ctx, past, campaign)
		if err != nil {
			return err
		}
	}
	return e.serveTerm(ctx, term, past)
}
