package engine

import (
	"context"
	"errors"

	"golang.org/x/sync/errgroup"

	"example.com/allot/internal/journal"
	"example.com/allot/internal/replica"
	"example.com/allot/schemas"
)

// leadThroughPanics keeps the lead while it rebuilds, so that one process learns what is to blame.
func (e *Engine) leadThroughPanics(untilDrained, untilStop context.Context, past *history) error {
	writer, err := past.Claim(untilStop, e.options.NewID(), sequencedTopics()...)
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
	loop := e.newLoop(untilStop, past, writer, found, journalInfo.ID)
	publisher := newPublisher(e.options, found.partitions())
	defer publisher.close()

	stages, work := errgroup.WithContext(untilDrained)
	deciding, decided := context.WithCancel(work)
	defer decided()
	var failed *failedRound
	stages.Go(func() error {
		defer decided()
		defer e.showLeading(false)
		err := loop.start(work, found)
		if err == nil {
			e.showLeading(true)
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
	stages.Go(func() error { return loop.out.Commit(work, e.noteCommitted) })
	stages.Go(func() error { return publisher.run(work, loop.out.Outbox, e.options.Metrics) })
	stages.Go(func() error {
		loop.out.FollowUp(deciding)
		return nil
	})
	if err := stages.Wait(); err != nil || failed == nil {
		return err
	}
	return failed
}

// showLeading tells the probes and the metrics.
func (e *Engine) showLeading(leading bool) {
	e.SetLeading(leading)
	if leading {
		e.options.Metrics.Leader.Set(1)
		e.options.Metrics.JournalLag.Set(0)
	}
}
