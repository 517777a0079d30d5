package engine

import (
	"context"
	"errors"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"

	"example.com/allot/internal/copies"
	"example.com/allot/internal/journal"
	"example.com/allot/internal/replica"
	"example.com/allot/schemas"
)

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

// claim makes this process the journal's writer.
func (e *Engine) claim(ctx context.Context, past *history) (*journal.Writer, error) {
	o := e.options
	writer, err := replica.Claim(ctx, o.Link, past.journal, o.NewID(), sequencedTopics(), func() (uint64, uint64) { return past.LastRound, past.sched.Seq() })
	if err != nil {
		return nil, err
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
	journalInfo, err := replica.Describe(untilStop, e.options.Link, schemas.TopicJournal)
	if err != nil {
		return err
	}
	e.options.Logger.Info("leading", "rounds", past.LastRound, "seq", past.sched.Seq(), "rounds_to_republish", len(past.unpublished))
	copier := copies.Options{Link: e.options.Link, Metrics: e.options.Metrics.Copies, Logger: e.options.Logger}
	copying := replica.NewCopying(untilStop, copier, slices.Sorted(maps.Keys(past.sched.Config().Sources)), past.Copied)
	loop := e.newLoop(past, writer, found, journalInfo.ID, copying)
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
		loop.out.Close()
		return nil
	})
	stages.Go(func() error { return loop.in.run(deciding) })
	stages.Go(func() error { return loop.surveyor.run(deciding) })
	stages.Go(func() error { return loop.out.commit(work) })
	stages.Go(func() error { return loop.out.publish(work) })
	stages.Go(func() error {
		loop.out.Trim(deciding)
		return nil
	})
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
