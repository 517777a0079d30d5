// Package replay runs the scheduler in virtual time, with no broker: a Driver
// runs rounds at the times it is given, and Run feeds one from a file of events.
package replay

import (
	"context"
	"math"

	"example.com/allot/aggregator"
	"example.com/allot/scheduler"
	"example.com/allot/schemas"
)

// maxQuietRollups is how many intervals in a row get rollups while nothing
// happens. Without a bound, a jump from 1970 to today would write for ever.
const maxQuietRollups = 60

// Sink takes what a Driver's rounds give. An error from it ends the run.
type Sink struct {
	// Round is called after every round, those of timers included.
	Round func(scheduler.Result) error
	// Rollups takes final and periodic rollups. If it is nil, none are made.
	Rollups func([]schemas.Rollup) error
	// Live has rollups come as often as from allot serve, and not only at each interval.
	Live bool
}

// Driver is the clock of a scheduler that runs in virtual time. Every event is
// heard the moment that it is sent, so all silence counts.
type Driver struct {
	scheduler  *scheduler.Scheduler
	aggregator *aggregator.Aggregator
	sink       Sink
	inputs     []scheduler.Input // of the last round, kept for its memory
	started    bool
	quiet      int // periodic rollups since the last event or decision
}

// NewDriver returns a Driver, which from then on runs all of the scheduler's rounds.
func NewDriver(s *scheduler.Scheduler, sink Sink) *Driver {
	if sink.Live {
		return &Driver{scheduler: s, aggregator: aggregator.NewLive(s), sink: sink}
	}
	return &Driver{scheduler: s, aggregator: aggregator.New(s, math.MaxInt), sink: sink}
}

// Round applies the events as one round, at the given time or, if that has
// passed, now. What falls due before then gets rounds of its own first.
// With no events it only moves the clock.
func (d *Driver) Round(ctx context.Context, at schemas.Time, events []schemas.Event) ([]scheduler.Refusal, error) {
	d.inputs = d.inputs[:0]
	for _, event := range events {
		d.inputs = append(d.inputs, scheduler.Input{Event: event})
	}
	return d.RoundOf(ctx, at, d.inputs)
}

// RoundOf is Round for events that may come from sources. It sets their stamps.
func (d *Driver) RoundOf(ctx context.Context, at schemas.Time, inputs []scheduler.Input) ([]scheduler.Refusal, error) {
	at = max(at, d.scheduler.Now())
	if err := d.RunUntil(ctx, at); err != nil {
		return nil, err
	}
	for i := range inputs {
		stamp, timed := inputs[i].Event.At()
		if !timed {
			stamp = at
		}
		inputs[i].Stamp = stamp
	}
	return d.settle(ctx, at, inputs)
}

// RunUntil runs the rounds of the timers and rollups that fall due before a time.
func (d *Driver) RunUntil(ctx context.Context, at schemas.Time) error {
	for due := d.nextDue(at); due < at; due = d.nextDue(at) {
		if _, err := d.settle(ctx, max(due, d.scheduler.Now()), nil); err != nil {
			return err
		}
	}
	return nil
}

// Finish gives the sink one last rollup of everything.
func (d *Driver) Finish() error {
	if d.sink.Rollups == nil {
		return nil
	}
	return d.sink.Rollups(d.aggregator.Everything())
}

// nextDue is the time of the next timer or rollup, or limit if that is sooner.
func (d *Driver) nextDue(limit schemas.Time) schemas.Time {
	if timer, ok := d.scheduler.NextDue(); ok {
		limit = min(limit, timer)
	}
	if d.sink.Rollups != nil && d.started && d.quiet < maxQuietRollups {
		limit = min(limit, d.aggregator.NextDue())
	}
	return limit
}

// settle runs a round, and its continuations until it has placed all that it can.
func (d *Driver) settle(ctx context.Context, now schemas.Time, inputs []scheduler.Input) (refusals []scheduler.Refusal, err error) {
	d.started = true
	for more := true; more; inputs = nil {
		if err := context.Cause(ctx); err != nil {
			return nil, err
		}
		result := d.scheduler.Round(scheduler.Batch{Now: now, HeardUntil: now, Inputs: inputs})
		refusals, more = append(refusals, result.Refusals...), result.More
		if len(inputs) > 0 || len(result.Decisions) > 0 {
			d.quiet = 0
		}
		if err := d.sink.Round(result); err != nil {
			return nil, err
		}
		if err := d.rollUp(result); err != nil {
			return nil, err
		}
	}
	return refusals, nil
}

func (d *Driver) rollUp(result scheduler.Result) error {
	if d.sink.Rollups == nil {
		return nil
	}
	if err := d.sink.Rollups(result.Finals); err != nil {
		return err
	}
	due := d.aggregator.AfterRound(result.Decisions)
	if due == nil {
		return nil
	}
	d.quiet++
	return d.sink.Rollups(due)
}
