package engine

import (
	"fmt"
	"runtime/debug"

	"example.com/allot/aggregator"
	"example.com/allot/internal/replica"
	"example.com/allot/scheduler"
)

func (e *Engine) visit(visit *replica.Inspection[*scheduler.Scheduler], sched *scheduler.Scheduler) {
	visit.Err = e.survive("a query", func() { visit.Look(sched) })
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
