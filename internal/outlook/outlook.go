// Package outlook works out start times and demand, which take too long for one query between two rounds.
// It reads the scheduler in short steps, does the rest on goroutines of its own, and only when somebody asks.
package outlook

import (
	"context"
	"errors"
	"sync"
	"time"

	"example.com/allot/scheduler"
	"example.com/allot/schemas"
)

// lookAheadFor bounds the time for which a copy is run forward.
const lookAheadFor = time.Second

// Inspect runs look between two rounds. After an error, look may still be running.
type Inspect func(ctx context.Context, look func(*scheduler.Scheduler)) error

// Outlook is safe for concurrent use. It answers only while Run runs.
type Outlook struct {
	inspect Inspect
	starts  *shared[starts]
	demand  *shared[*schemas.Demand]
}

// starts has either the times, or the size that rules them out.
type starts struct {
	times    *scheduler.Outlook
	tooLarge error
}

// New returns an Outlook that has yet to Run. It survives a panic in its work, and tells onPanic.
func New(inspect Inspect, onPanic func(error)) *Outlook {
	o := &Outlook{inspect: inspect}
	o.starts, o.demand = newShared(o.lookAhead, onPanic), newShared(o.countDemand, onPanic)
	return o
}

// Run does the work until ctx ends.
func (o *Outlook) Run(ctx context.Context) {
	var group sync.WaitGroup
	group.Go(func() { o.starts.run(ctx) })
	group.Go(func() { o.demand.run(ctx) })
	group.Wait()
}

// AddStarts gives each waiting request of an explanation its start time, or the reason for having none. now is the explanation's time.
func (o *Outlook) AddStarts(ctx context.Context, e *schemas.Explanation, now schemas.Time) {
	if len(e.Waiting) == 0 {
		return
	}
	found, err := o.starts.get(ctx)
	for i := range e.Waiting {
		switch w := &e.Waiting[i]; {
		case err != nil:
			w.Start = &schemas.Start{Unknown: schemas.StartPending, Note: "no outlook is ready: " + err.Error()}
		case found.tooLarge != nil:
			w.Start = &schemas.Start{Unknown: schemas.StartTooLarge, Note: found.tooLarge.Error()}
		default:
			w.Start = found.times.Start(schemas.AppName{Source: e.Source, Name: e.App}, w, now)
		}
	}
}

// Demand returns the work that more nodes would start. Others share the result, so do not change it.
func (o *Outlook) Demand(ctx context.Context) (*schemas.Demand, error) { return o.demand.get(ctx) }

func (o *Outlook) lookAhead(ctx context.Context, waited *time.Duration) (starts, error) {
	var copied scheduler.Copy
	err := o.inSteps(ctx, waited, func(s *scheduler.Scheduler) (bool, error) { return s.ContinueCopy(&copied) })
	if errors.Is(err, scheduler.ErrTooLarge) {
		return starts{tooLarge: err}, nil
	}
	if err != nil {
		return starts{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, lookAheadFor)
	defer cancel()
	times, err := copied.LookAhead(func() bool { return ctx.Err() == nil })
	return starts{times: times}, err
}

func (o *Outlook) countDemand(ctx context.Context, waited *time.Duration) (*schemas.Demand, error) {
	var count scheduler.DemandCount
	err := o.inSteps(ctx, waited, func(s *scheduler.Scheduler) (bool, error) { return s.ContinueDemand(&count), nil })
	if err != nil {
		return nil, err
	}
	return count.Demand(), nil
}

// inSteps lets rounds come between the steps. It adds the time that it waited for those to waited.
func (o *Outlook) inSteps(ctx context.Context, waited *time.Duration, step func(*scheduler.Scheduler) (done bool, _ error)) error {
	for {
		var done bool
		var failure error
		var took time.Duration
		asked := time.Now()
		err := o.inspect(ctx, func(s *scheduler.Scheduler) {
			began := time.Now()
			done, failure = step(s)
			took = time.Since(began)
		})
		if err != nil {
			*waited += time.Since(asked)
			return err
		}
		*waited += time.Since(asked) - took
		if done || failure != nil {
			return failure
		}
	}
}
