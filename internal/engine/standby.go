package engine

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"example.com/allot/internal/broker"
	"example.com/allot/schemas"
)

const (
	followWait = 250 * time.Millisecond
	// showInterval is how often a standby refreshes its view and its gauges.
	showInterval = time.Second
)

// standBy follows the journal, and answers readers, until the election gives this process a term.
func (e *Engine) standBy(ctx context.Context, past *history, campaign broker.Campaign) (term broker.Term, err error) {
	group, standing := errgroup.WithContext(ctx)
	standing, elected := context.WithCancel(standing)
	defer elected()
	e.show(past)
	e.current.Store(true)
	e.options.Logger.Info("standing by until elected")
	group.Go(func() (err error) {
		term, err = campaign.AwaitTerm(standing)
		if err == nil {
			elected()
		}
		return err
	})
	group.Go(func() error {
		for standing.Err() == nil {
			if err := past.journal.Follow(standing, followWait); err != nil && !errors.Is(err, standing.Err()) {
				return fmt.Errorf("following %s: %w", e.options.Link.Name(schemas.TopicJournal), err)
			}
		}
		return nil
	})
	e.serveWhileStandingBy(standing, past)
	err = group.Wait()
	return term, err
}

// serveWhileStandingBy answers queries, refreshes the metrics and forwards configuration files while the standby follows the journal.
func (e *Engine) serveWhileStandingBy(ctx context.Context, past *history) {
	ticker := time.NewTicker(showInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case file := <-e.options.Reloads:
			e.file.change(file)
			e.forwardFile(ctx, past)
		case <-ticker.C:
			e.show(past)
			e.forwardFile(ctx, past)
		case visit := <-e.inspections:
			past.following.Lock()
			e.visit(visit, past.sched)
			past.following.Unlock()
			close(visit.committed)
		}
	}
}

func (e *Engine) show(past *history) {
	past.following.Lock()
	defer past.following.Unlock()
	metrics := e.options.Metrics
	metrics.StandBy(e.capture(past.sched))
	metrics.JournalRound.Set(float64(past.lastRound))
	metrics.JournalLag.Set(float64(past.journal.Behind()))
}
