// Package scheduler turns events and a time into decisions. It does no I/O and has no
// clock, randomness or locks, so the same rounds always give the same decisions.
//
// Its state is in one place, the ledger, which changes only by effects. Each policy is a room
// that reads the ledger and chooses effects. Round runs the rooms in turn, and Apply repeats
// stored effects without them. Start at round.go, which tells a round from beginning to end.
package scheduler

import (
	"example.com/allot/scheduler/internal/admit"
	"example.com/allot/scheduler/internal/depend"
	"example.com/allot/scheduler/internal/fair"
	"example.com/allot/scheduler/internal/fit"
	"example.com/allot/scheduler/internal/forecast"
	"example.com/allot/scheduler/internal/health"
	"example.com/allot/scheduler/internal/intake"
	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/scheduler/internal/lifecycle"
	"example.com/allot/scheduler/internal/order"
	"example.com/allot/scheduler/internal/place"
	"example.com/allot/scheduler/internal/preempt"
	"example.com/allot/scheduler/internal/prefetch"
	"example.com/allot/scheduler/internal/report"
	"example.com/allot/scheduler/internal/routed"
	"example.com/allot/scheduler/internal/timer"
	"example.com/allot/schemas"
)

// Scheduler is one cell's state. It is not safe for concurrent use.
type Scheduler struct {
	ledger *ledger.Ledger

	// These rooms work things out from the ledger, and choose nothing.
	shares   *fair.Shares
	forecast *forecast.Forecast
	index    *fit.Index
	order    *order.Order
	reporter *report.Reporter

	// These choose effects.
	routers      *routed.Routers
	intake       *intake.Intake
	lifecycle    *lifecycle.Lifecycle
	dependencies *depend.Dependencies
	health       *health.Health
	admission    *admit.Admission
	placer       *place.Placer
	preemption   *preempt.Preemption

	shards   *Shards
	prefetch prefetch.Events
	// mustPlace is set when something may be able to start, even if the next round changes nothing.
	mustPlace bool
}

// New returns an empty scheduler under the default configuration. Close it after use.
func New(shards int) *Scheduler { return NewConfigured(shards, schemas.DefaultConfig()) }

// NewConfigured is New under a valid configuration, which no effect or decision records.
func NewConfigured(shards int, config *schemas.Config) *Scheduler {
	l := ledger.New(config)
	s := &Scheduler{ledger: l, shards: NewShards(shards)}
	s.shares = fair.New(l)
	s.forecast = forecast.New(l)
	s.index = fit.New(l)
	s.order = order.New(l, s.shares, s.index.CouldEverFit)
	s.routers = routed.New(l)
	s.lifecycle = lifecycle.New(l)
	s.dependencies = depend.New(l)
	s.intake = intake.New(l, s.lifecycle, s.dependencies)
	s.health = health.New(l, s.lifecycle)
	s.admission = admit.New(l, s.shares, s.index)
	s.placer = place.New(l, s.shares, s.forecast, s.index, s.order, s.admission)
	s.preemption = preempt.New(l, s.shares, s.index, s.order, s.placer)
	s.reporter = report.New(l, s.shares, s.forecast, s.index, s.order, s.admission)
	return s
}

// Close ends the shards' goroutines.
func (s *Scheduler) Close() { s.shards.Close() }

// Now is the time of the last round.
func (s *Scheduler) Now() schemas.Time { return s.ledger.Now }

// Seq is the number of the last decision.
func (s *Scheduler) Seq() uint64 { return s.ledger.Seq }

// Config is the configuration in force. Do not change it.
func (s *Scheduler) Config() *schemas.Config { return s.ledger.Config }

// NextDue returns the earliest time at which a round without events would do something.
// A timer that measures silence also needs Batch.HeardUntil to reach that time.
func (s *Scheduler) NextDue() (schemas.Time, bool) {
	due := min(s.health.NextDue(), s.lifecycle.NextDue(), s.dependencies.NextDue(), s.admission.NextDue(), s.placer.NextDue(), s.preemption.NextDue())
	due = min(due, s.routers.NextDue())
	return due, due < timer.Never
}

// SetAsideApps names the apps whose waiting work may not start, reserve or preempt, and whose time limits are
// not enforced, in place of those that were named before. What they run goes on. It is meant for work on which
// the scheduler fails. It is not stored, so a scheduler that recovers from the same journal tries them again.
func (s *Scheduler) SetAsideApps(apps ...schemas.AppName) {
	s.lifecycle.SetAside(apps)
	s.dependencies.Reset()
	s.mustPlace = true
}
