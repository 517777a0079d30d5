package replay

import (
	"context"
	"errors"
	"fmt"
	"io"

	"example.com/allot/internal/jsonl"
	"example.com/allot/scheduler"
	"example.com/allot/schemas"
)

// Options says what to replay, and where its records go, each as JSON Lines.
type Options struct {
	// Events is the input, and Name is what invalid records call it.
	Events io.Reader
	Name   string
	// Config is in force from the start, and uses no seq. Nil means the default.
	Config *schemas.Config
	Shards int
	// Any of these may be nil.
	Decisions, Invalid, Rollups io.Writer
}

// Run replays all of the events, and returns how many of them were invalid.
func Run(ctx context.Context, options Options) (invalid int, err error) {
	config := options.Config
	if config == nil {
		config = schemas.DefaultConfig()
	}
	s := scheduler.NewConfigured(max(options.Shards, 1), config)
	defer s.Close()

	r := &replayer{
		name:      options.Name,
		decisions: jsonl.NewWriter(options.Decisions, schemas.AppendDecision),
		rejects:   jsonl.NewWriter(options.Invalid, schemas.AppendInvalid),
		rollups:   jsonl.NewWriter(options.Rollups, schemas.AppendRollup),
	}
	sink := Sink{Round: func(result scheduler.Result) error { return r.decisions.Write(result.Decisions...) }}
	if options.Rollups != nil {
		sink.Rollups = func(rollups []schemas.Rollup) error { return r.rollups.Write(rollups...) }
	}
	r.driver = NewDriver(s, sink)

	ctx, stopReading := context.WithCancel(ctx)
	defer stopReading()
	err = r.replay(ctx, decode(ctx, options.Events))
	// What was decided is written even if the run was cut short.
	if flushErr := r.flush(); err == nil {
		err = flushErr
	}
	return r.invalid, err
}

// replayer groups events into rounds.
type replayer struct {
	name      string
	driver    *Driver
	decisions *jsonl.Writer[schemas.Decision]
	rejects   *jsonl.Writer[schemas.Invalid]
	rollups   *jsonl.Writer[schemas.Rollup]
	invalid   int
	inputs    []scheduler.Input // of the last round, kept for its memory

	// group is the events of time at, which wait for one that has another time.
	group []entry
	at    schemas.Time
	// strays are invalid lines with no readable time that follow the group.
	// Only the next event tells whether they are inside it or after it.
	strays []entry
}

func (r *replayer) replay(ctx context.Context, chunks <-chan chunk) error {
	for {
		var next chunk
		select {
		case next = <-chunks:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		for _, e := range next.entries {
			if err := r.take(ctx, e); err != nil {
				return err
			}
		}
		if errors.Is(next.err, io.EOF) {
			if err := r.closeGroup(ctx); err != nil {
				return err
			}
			return r.driver.Finish()
		}
		if err := errors.Join(next.err, r.flush()); err != nil {
			return err
		}
	}
}

func (r *replayer) take(ctx context.Context, e entry) error {
	at, timed := e.event.At()
	_, invalid := e.event.(*schemas.EventError)
	switch open := len(r.group) > 0; {
	case open && timed && at == r.at:
		r.group, r.strays = append(append(r.group, r.strays...), e), r.strays[:0]
		return nil
	case open && !timed && invalid:
		r.strays = append(r.strays, e)
		return nil
	}
	if err := r.closeGroup(ctx); err != nil {
		return err
	}
	if !timed {
		return r.round(ctx, e)
	}
	r.group, r.at = append(r.group, e), at
	return nil
}

func (r *replayer) closeGroup(ctx context.Context) error {
	if len(r.group) == 0 {
		return nil
	}
	err := r.round(ctx, r.group...)
	for i := 0; err == nil && i < len(r.strays); i++ {
		err = r.round(ctx, r.strays[i])
	}
	r.group, r.strays = r.group[:0], r.strays[:0]
	return err
}

// round runs at r.at. For an event with no time, that is never later than the clock.
func (r *replayer) round(ctx context.Context, entries ...entry) error {
	r.inputs = r.inputs[:0]
	for _, e := range entries {
		r.inputs = append(r.inputs, scheduler.Input{Event: e.event, Source: e.source})
	}
	refusals, err := r.driver.RoundOf(ctx, r.at, r.inputs)
	if err != nil {
		return err
	}
	r.invalid += len(refusals)
	for _, refusal := range refusals {
		e := entries[refusal.Input]
		if err := r.rejects.Write(schemas.NewInvalid(fmt.Sprintf("%s:%d", r.name, e.line), refusal.Message, e.raw)); err != nil {
			return err
		}
	}
	return nil
}

func (r *replayer) flush() error {
	return errors.Join(r.decisions.Flush(), r.rejects.Flush(), r.rollups.Flush())
}
