package router

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"example.com/allot/internal/journal"
	"example.com/allot/internal/replica"
	"example.com/allot/internal/router/routing"
	"example.com/allot/schemas"
)

var errSchedulers = errors.New("the journal is a scheduler's, which `allot serve` wrote: a router needs a topic prefix of its own")

// history is the state that results from applying the journal to the core.
type history struct {
	replica.Progress
	core *routing.Router
	// unpublished is the output that the journal does not show as published.
	unpublished []item
	journal     *journal.Reader
	restored    bool // from a snapshot
	// following is held while the journal changes the rest, so that a standby can look in between.
	following sync.Mutex
}

// recoverState returns a history that has read the journal to its end.
func recoverState(ctx context.Context, o Options) (*history, error) {
	name := o.Link.Name(schemas.TopicJournal)
	for {
		h := &history{Progress: replica.NewProgress(), core: routing.New()}
		h.journal = journal.NewReader(o.Link.Log, name, o.Link.Retries, h)
		err := h.journal.Follow(ctx, 0)
		if err == nil {
			return h, nil
		}
		if !errors.Is(err, journal.ErrOvertaken) {
			return nil, fmt.Errorf("reading %s: %w", name, err)
		}
	}
}

func checkVersion(round *journal.Round) error {
	switch {
	case round.Router == 0:
		return errSchedulers
	case round.Router > routing.Version:
		return fmt.Errorf("%w: it is a router's of version %d", journal.ErrNewer, round.Router)
	}
	return nil
}

// Restore is for the journal's Reader.
func (h *history) Restore(snapshot journal.Snapshot) error {
	if err := checkVersion(&snapshot.Sum); err != nil {
		return err
	}
	h.following.Lock()
	defer h.following.Unlock()
	if err := replica.RestorePieces(snapshot, h.core.Restore); err != nil {
		return err
	}
	h.restored = true
	return h.AddChecked(&snapshot.Sum, h.core.Seq())
}

// Apply is for the journal's Reader.
func (h *history) Apply(round journal.Round) error {
	if err := checkVersion(&round); err != nil {
		return err
	}
	h.following.Lock()
	defer h.following.Unlock()
	result, err := h.core.Apply(round.Time, round.Effects)
	if err != nil {
		return replica.ExplainUnreadable(err)
	}
	if err := h.AddChecked(&round, h.core.Seq()); err != nil {
		return err
	}
	if out := (output{results: result.Results, invalids: round.Invalids}); out.repeatable() {
		h.unpublished = append(h.unpublished, item{Round: round.Number, Output: out})
	}
	h.unpublished = slices.DeleteFunc(h.unpublished, func(waiting item) bool { return waiting.Round <= round.Published })
	return nil
}
