package engine

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/journal"
	"example.com/allot/schemas"
)

const drainTimeout = 15 * time.Second

// ErrNotDrained is a stop during which the broker did not take what was under way.
var ErrNotDrained = errors.New("stopped before the broker took the last rounds; the next start completes them")

// serveTerm claims the journal, once, and leads until stop or the term ends.
func (e *Engine) serveTerm(stop context.Context, term broker.Term, past *history) error {
	// untilDrained lasts beyond stop, so that the stages can drain. Everything else runs under untilStop, which ends at stop.
	untilDrained, release := context.WithCancelCause(context.WithoutCancel(stop))
	defer release(nil)
	untilStop, cancel := context.WithCancel(untilDrained)
	defer cancel()
	go func() {
		var timeout <-chan time.Time
		for stopped := stop.Done(); untilDrained.Err() == nil; {
			select {
			case <-stopped:
				cancel()
				stopped, timeout = nil, time.After(drainTimeout)
			case <-timeout:
				release(ErrNotDrained)
			case <-term.Ended:
				release(errDeposed)
			case <-untilDrained.Done():
			}
		}
	}()
	err := e.leadThroughPanics(untilDrained, untilStop, past)
	if err != nil && untilDrained.Err() != nil {
		return context.Cause(untilDrained)
	}
	if stop.Err() != nil && errors.Is(err, context.Canceled) {
		return nil
	}
	return err
}

// leadThroughPanics keeps the lead while it rebuilds, so that one process learns what is to blame.
func (e *Engine) leadThroughPanics(untilDrained, untilStop context.Context, past *history) error {
	writer, err := e.claim(untilStop, past)
	if err != nil {
		return err
	}
	for {
		err := e.lead(untilDrained, untilStop, past, writer)
		past.close()
		var failed *failedRound
		if !errors.As(err, &failed) {
			return err
		}
		if err := e.investigate(untilStop, failed); err != nil {
			return err
		}
		past, err = recoverState(untilStop, e.options)
		if err != nil {
			return err
		}
	}
}

// claim makes this process the journal's writer. It looks for gaps first, so that a process that cannot lead fences nobody.
func (e *Engine) claim(ctx context.Context, past *history) (*journal.Writer, error) {
	o := e.options
	// What was published before the journal is read must all be in the journal.
	out, err := readOutputs(ctx, o.Link, recordsChecked)
	if err != nil {
		return nil, err
	}
	var writer *journal.Writer
	err = past.journal.Follow(ctx, 0)
	if err == nil {
		if err := out.check(o.Link, past); err != nil {
			return nil, err
		}
		writer, err = past.journal.Claim(ctx, o.NewID())
	}
	if err != nil {
		return nil, fmt.Errorf("claiming %s: %w", o.Link.Name(schemas.TopicJournal), err)
	}
	writer.PartBytes = o.Sizes.PartBytes
	return writer, nil
}

// lead runs the stages. After a *failedRound, all the rounds before it are published and writer is still of use.
func (e *Engine) lead(untilDrained, untilStop context.Context, past *history, writer *journal.Writer) error {
	found, err := survey(untilStop, e.options, past)
	if err != nil {
		return err
	}
	journalInfo, err := describe(untilStop, e.options.Link, schemas.TopicJournal)
	if err != nil {
		return err
	}
	e.options.Logger.Info("leading", "rounds", past.lastRound, "seq", past.sched.Seq(), "rounds_to_republish", len(past.unpublished))
	loop := e.newLoop(past, writer, found, journalInfo.ID, newCopying(untilStop, e.options, past))
	stages, work := errgroup.WithContext(untilDrained)
	deciding, decided := context.WithCancel(work)
	defer decided()
	var failed *failedRound
	stages.Go(func() error {
		defer decided()
		defer e.setLeading(false)
		err := loop.start(work, found)
		if err == nil {
			e.setLeading(true)
			err = loop.run(work, untilStop.Done())
		}
		if err != nil && !errors.As(err, &failed) {
			return err
		}
		loop.out.close()
		return nil
	})
	stages.Go(func() error { return loop.in.run(deciding) })
	stages.Go(func() error { return loop.surveyor.run(deciding) })
	stages.Go(func() error { return loop.out.commit(work) })
	stages.Go(func() error { return loop.out.publish(work) })
	stages.Go(func() error { return loop.out.trim(deciding) })
	stages.Go(func() error {
		loop.copying.Run(deciding)
		return nil
	})
	if err := stages.Wait(); err != nil || failed == nil {
		return err
	}
	return failed
}

func (e *Engine) setLeading(leading bool) {
	e.current.Store(leading)
	e.leading.Store(leading)
	if leading {
		e.options.Metrics.Leader.Set(1)
		e.options.Metrics.JournalLag.Set(0)
	}
}
