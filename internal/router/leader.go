package router

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"sync"

	"golang.org/x/sync/errgroup"

	"example.com/allot/internal/journal"
	"example.com/allot/internal/replica"
	"example.com/allot/schemas"
)

// lead claims the journal, and runs the stages.
func (p *Process) lead(untilDrained, untilStop context.Context, past *history) error {
	o, id := p.options, p.options.NewID()
	writer, err := past.Claim(untilStop, id, schemas.TopicResults)
	if err != nil {
		return err
	}
	l, err := p.newLoop(untilStop, past, writer, journalName(id))
	if err != nil {
		return err
	}

	stages, work := errgroup.WithContext(untilDrained)
	// Helpers outlast every failure of their own, and end with the stages.
	var helpers sync.WaitGroup
	defer helpers.Wait()
	helping, done := context.WithCancel(work)
	defer done()
	l.spawn = func(run func(context.Context)) context.CancelFunc {
		ctx, cancel := context.WithCancel(helping)
		helpers.Go(func() { run(ctx) })
		return cancel
	}
	l.spawn(l.front.run)
	l.spawn(l.out.FollowUp)
	publisher := replica.NewPublisher(o.Link, o.Logger, map[schemas.Topic]int{schemas.TopicResults: l.partitions})
	stages.Go(func() error {
		defer p.showLeading(false)
		if err := l.start(work); err != nil {
			return err
		}
		p.showLeading(true)
		if err := l.run(work, untilStop.Done()); err != nil {
			return err
		}
		l.out.Close()
		return nil
	})
	stages.Go(func() error { return l.out.Commit(work, sendForwards) })
	stages.Go(func() error { return publish(work, l.out.Outbox, publisher) })
	return stages.Wait()
}

// journalName names a journal after its first leader, so that cells can tell a router that has started afresh.
func journalName(id journal.WriterID) string {
	sum := sha256.Sum256(id[:])
	return hex.EncodeToString(sum[:6])
}

// showLeading tells the probes and the metrics.
func (p *Process) showLeading(leading bool) {
	p.SetLeading(leading)
	metrics := p.options.Metrics
	if leading {
		metrics.Leader.Set(1)
		return
	}
	p.connections.Store(nil)
	metrics.StepDown()
}
