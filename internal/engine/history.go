package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"example.com/allot/internal/journal"
	"example.com/allot/internal/replica"
	"example.com/allot/internal/telemetry"
	"example.com/allot/scheduler"
	"example.com/allot/schemas"
)

var errRouters = errors.New("the journal is a router's, which `allot route` wrote: a cell needs a topic prefix of its own")

// history is the state that results from applying the journal to a scheduler.
type history struct {
	replica.Progress
	sched *scheduler.Scheduler
	// unpublished is the output that the journal does not show as published.
	unpublished []output
	journal     *journal.Reader
	refusals    *telemetry.Refusals
	restored    bool // from a snapshot
	// kept is empty, except for a save.
	kept journal.Copy
	// following is held while the journal changes the rest, so that a standby can look in between.
	following sync.Mutex
}

// newHistory returns a history that has read nothing. Close it after use.
func newHistory(o Options) *history {
	h := &history{sched: scheduler.New(o.Shards), refusals: &o.Metrics.Refusals, Progress: replica.NewProgress()}
	var state journal.State = h
	if o.saving {
		state = keeping{h}
	}
	h.journal = journal.NewReader(o.Link.Log, o.Link.Name(schemas.TopicJournal), o.Link.Retries, state)
	h.journal.UpToSeal = o.saving
	return h
}

// close frees the scheduler, which may be large, before another is built. It may be called twice.
func (h *history) close() {
	if h.sched != nil {
		h.sched.Close()
	}
	h.sched, h.unpublished = nil, nil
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
		err := h.journal.Follow(ctx, 0)
		if err == nil {
			return h, nil
		}
		h.close()
		if !errors.Is(err, journal.ErrOvertaken) {
			return nil, fmt.Errorf("reading %s: %w", o.Link.Name(schemas.TopicJournal), err)
		}
	}
}

// Restore is for the journal's Reader.
func (h *history) Restore(snapshot journal.Snapshot) error {
	if snapshot.Sum.Router != 0 {
		return errRouters
	}
	h.following.Lock()
	defer h.following.Unlock()
	if err := replica.RestorePieces(snapshot, h.sched.Restore); err != nil {
		return err
	}
	h.restored = true
	return h.AddChecked(&snapshot.Sum, h.sched.Seq())
}

// Apply is for the journal's Reader.
func (h *history) Apply(round journal.Round) error {
	if round.Router != 0 {
		return errRouters
	}
	h.following.Lock()
	defer h.following.Unlock()
	result, err := h.sched.Apply(round.Time, round.Effects)
	if err != nil {
		return replica.ExplainUnreadable(err)
	}
	if err := h.AddChecked(&round, h.sched.Seq()); err != nil {
		return err
	}
	h.refusals.Note(round.Number, round.Time, result.Decisions, round.Invalids)
	if out := newOutput(&round, result); out.records() > 0 {
		h.unpublished = append(h.unpublished, out)
	}
	done := 0
	for done < len(h.unpublished) && h.unpublished[done].round <= round.Published {
		done++
	}
	h.unpublished = slices.Delete(h.unpublished, 0, done)
	return nil
}
