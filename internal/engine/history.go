package engine

import (
	"context"
	"errors"

	"example.com/allot/internal/journal"
	"example.com/allot/internal/replica"
	"example.com/allot/internal/telemetry"
	"example.com/allot/scheduler"
)

var errRouters = errors.New("the journal is a router's, which `allot route` wrote: a cell needs a topic prefix of its own")

// history is a scheduler with the journal that it follows. It is its History's State.
type history struct {
	*replica.History[output]
	sched    *scheduler.Scheduler
	refusals *telemetry.Refusals
}

// newHistory returns a history that has read nothing. Close it after use.
func newHistory(o Options) *history {
	h := &history{sched: scheduler.New(o.Shards), refusals: &o.Metrics.Refusals}
	h.History = replica.NewHistory(o.Link, h)
	if o.saving {
		h.Kept, h.Journal.UpToSeal = &journal.Copy{}, true
	}
	return h
}

// close frees the scheduler, which may be large, before another is built. It may be called twice.
func (h *history) close() {
	if h.sched != nil {
		h.sched.Close()
	}
	h.sched, h.Unpublished = nil, nil
}

// recoverState returns a history that has read the journal to its end. Damage below a
// complete snapshot costs nothing, so it is passed over.
func recoverState(ctx context.Context, o Options) (*history, error) {
	past, damage, err := salvage(ctx, o)
	if err != nil {
		return nil, err
	}
	if damage != nil {
		past.close()
		return nil, damage
	}
	return past, nil
}

// readFromStart returns a history that has read all of the journal.
func readFromStart(ctx context.Context, o Options) (*history, error) {
	for {
		h := newHistory(o)
		err := h.Read(ctx)
		if err == nil {
			return h, nil
		}
		h.close()
		if !errors.Is(err, journal.ErrOvertaken) {
			return nil, err
		}
	}
}

func (h *history) Check(round *journal.Round) error {
	if round.Router != 0 {
		return errRouters
	}
	return nil
}

func (h *history) Replay(round *journal.Round) (output, error) {
	result, err := h.sched.Apply(round.Time, round.Effects)
	if err != nil {
		return output{}, err
	}
	h.refusals.Note(round.Number, round.Time, result.Decisions, round.Invalids)
	return newOutput(round, result), nil
}

func (h *history) Seq() uint64 { return h.sched.Seq() }

func (h *history) BeginSnapshot() func(int) ([]byte, bool) { return h.sched.BeginSnapshot().Next }

func (h *history) RestorePiece(piece []byte) (bool, error) { return h.sched.Restore(piece) }
