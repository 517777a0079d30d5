package engine

import (
	"context"
	"errors"
	"fmt"

	"example.com/allot/internal/journal"
	"example.com/allot/schemas"
)

// salvage returns the latest state that the journal gives: that of the last snapshot that
// can be read, or of its start, and of the rounds from there up to the next damage.
// It reports no damage if a snapshot replaces it, and all from there to the end can be read.
func salvage(ctx context.Context, o Options) (past *history, damage, err error) {
	past, damage = readFromStart(ctx, o)
	if !isDamage(damage) {
		return past, nil, damage
	}
	ranges, err := o.Link.Offsets(ctx, schemas.TopicJournal)
	if err != nil {
		return nil, nil, err
	}
	var best upTo
	var bestFrom int64
	for from := ranges[0].Start; from < ranges[0].End; {
		h := newHistory(o)
		h.Journal.SkipTo(from)
		err := h.Journal.Follow(ctx, 0)
		if err == nil {
			o.Logger.Warn("passed over damage in the journal that a later snapshot replaces, so nothing is lost", "damage", damage)
			return h, nil, nil
		}
		h.close()
		if !isDamage(err) {
			return nil, nil, err
		}
		if h.LastRound > 0 {
			best.round, bestFrom = h.LastRound, from
		}
		from = max(h.Journal.EntryOffset(), from+1)
		if h.Journal.Adrift() && h.Journal.Behind() == 0 {
			break
		}
	}
	// A round that fails may be half applied, so the journal is read again up to the last good round.
	best.history = newHistory(o)
	if best.round > 0 {
		reader := journal.NewReader(o.Link.Log, o.Link.Name(schemas.TopicJournal), o.Link.Retries, best)
		reader.SkipTo(bestFrom)
		err := reader.Follow(ctx, 0)
		if best.LastRound < best.round {
			best.close()
			return nil, nil, fmt.Errorf("reading the journal again: %w", err)
		}
	}
	return best.history, damage, nil
}

func isDamage(err error) bool {
	return errors.Is(err, journal.ErrCorrupt) || errors.Is(err, journal.ErrMovedBack)
}

// upTo is a history that refuses the rounds after one.
type upTo struct {
	*history
	round uint64
}

func (u upTo) Apply(round journal.Round) error {
	if round.Number > u.round {
		return journal.ErrCorrupt
	}
	return u.history.Apply(round)
}
