package engine

import (
	"context"
	"fmt"
	"runtime/debug"

	"example.com/allot/aggregator"
	"example.com/allot/scheduler"
)

// inspection is a query that waits to run between two rounds.
type inspection struct {
	look      func(*scheduler.Scheduler)
	err       error
	committed chan struct{}
}

// Inspect runs look between two rounds, and returns once all that it saw is committed.
// It is safe for concurrent use. look must be brief, and after an error may still be running.
func (e *Engine) Inspect(ctx context.Context, look func(*scheduler.Scheduler)) error {
	if err := e.Ready(); err != nil {
		return err
	}
	visit := &inspection{look: look, committed: make(chan struct{})}
	select {
	case e.inspections <- visit:
	case <-ctx.Done():
		return ctx.Err()
	}
	select {
	case <-visit.committed:
		return visit.err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (e *Engine) visit(visit *inspection, sched *scheduler.Scheduler) {
	visit.err = e.survive("a query", func() { visit.look(sched) })
}

// capture returns a view, or nil if it cannot be made.
func (e *Engine) capture(sched *scheduler.Scheduler) (view *aggregator.View) {
	_ = e.survive("the metrics", func() { view = aggregator.Capture(e.options.Views(sched)) }) // survive logs the error
	return view
}

// survive logs a panic in do, and returns it as an error.
func (e *Engine) survive(what string, do func()) (err error) {
	defer func() {
		if failure := recover(); failure != nil {
			err = fmt.Errorf("allot failed in %s: %v", what, failure)
			e.options.Metrics.Panics.Inc()
			e.options.Logger.Error("survived a panic, which is a fault in allot", "error", err, "stack", string(debug.Stack()))
		}
	}()
	do()
	return nil
}
