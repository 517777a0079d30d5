package scheduler

import (
	"example.com/allot/scheduler/internal/demand"
	"example.com/allot/schemas"
)

// DemandCount is the work that more nodes would start, counted a step at a time while rounds go on. The zero DemandCount has yet to begin.
type DemandCount struct{ count *demand.Count }

// ContinueDemand takes one more step, between rounds, and reports whether it was the last. It changes no decision.
func (s *Scheduler) ContinueDemand(c *DemandCount) (done bool) {
	if c.count == nil || !c.count.IsOf(s.ledger) {
		c.count = demand.New(s.ledger, s.shares, s.index, s.admission)
	}
	return c.count.Step()
}

// Demand returns what a finished count has found. Any goroutine may call it while rounds go on.
func (c *DemandCount) Demand() *schemas.Demand { return c.count.Demand() }
