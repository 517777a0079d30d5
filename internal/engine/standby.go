package engine

import (
	"context"
	"time"
)

// showInterval is how often a standby refreshes its view and its gauges.
const showInterval = time.Second

// standBy answers queries, refreshes the metrics and forwards configuration files while the standby follows the journal.
func (e *Engine) standBy(ctx context.Context, past *history) {
	e.show(past)
	e.SetCurrent(true)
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
		case visit := <-e.Inspections:
			past.Following.Lock()
			e.visit(visit, past.sched)
			past.Following.Unlock()
			close(visit.Committed)
		}
	}
}

func (e *Engine) show(past *history) {
	past.Following.Lock()
	defer past.Following.Unlock()
	metrics := e.options.Metrics
	metrics.StandBy(e.capture(past.sched))
	metrics.JournalRound.Set(float64(past.LastRound))
	metrics.JournalLag.Set(float64(past.Journal.Behind()))
}
