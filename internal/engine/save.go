package engine

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"example.com/allot/internal/journal"
	"example.com/allot/internal/replica"
	"example.com/allot/internal/statefile"
	"example.com/allot/schemas"
)

// ErrStopped is in every error of a final save that may have stopped the cluster.
var ErrStopped = errors.New("the cluster may have stopped for good, and loses nothing by this; run `allot state save --final` again")

// Saved is a state, and what the operator should know of it.
type Saved struct {
	statefile.State
	Seq   uint64
	Notes []string
}

// Save returns the state after the journal's last round. Unless it is final, it only reads.
// A final one first seals the journal, and adds what the next broker's leader and workers have yet to read.
func Save(ctx context.Context, options Options, final bool) (*Saved, error) {
	o := options.withDefaults()
	o.saving = true
	decided, err := o.Link.Offsets(ctx, schemas.TopicDecisions)
	if err != nil {
		return nil, err
	}
	past, err := readWhole(ctx, o)
	if err != nil {
		return nil, err
	}
	defer past.close()
	switch {
	case final:
		// The topics may be long, so they are read while the cluster still runs.
		owed := newOwedDecisions()
		if err := owed.read(ctx, o.Link, decided, past); err != nil {
			return nil, err
		}
		saved, err := saveFinal(ctx, o, past, owed)
		if err != nil {
			return nil, fmt.Errorf("%w\n%w", err, ErrStopped)
		}
		return saved, nil
	case past.Journal.Sealed():
		return nil, errors.New("this cluster has stopped for good, so save it with --final, which takes its unread events along")
	}
	return past.saved(o), nil
}

// readWhole returns a history that has all of a journal, which in turn has all that was published.
func readWhole(ctx context.Context, o Options) (*history, error) {
	out, err := replica.ReadOutputs(ctx, o.Link, sequencedTopics(), replica.RecordsChecked)
	if err != nil {
		return nil, err
	}
	past, err := recoverState(ctx, o)
	if err != nil {
		return nil, err
	}
	err = out.Check(o.Link, past.LastRound, past.sched.Seq())
	if err == nil && past.LastRound == 0 {
		err = fmt.Errorf("%s is empty, so there is no state to save", o.Link.Name(schemas.TopicJournal))
	}
	if err != nil {
		past.close()
		return nil, err
	}
	return past, nil
}

func (h *history) saved(o Options) *Saved {
	return &Saved{State: statefile.State{Prefix: o.Link.Prefix, Journal: *h.Kept}, Seq: h.sched.Seq()}
}

func saveFinal(ctx context.Context, o Options, past *history, owed *owedDecisions) (*Saved, error) {
	if !past.Journal.Sealed() {
		if err := journal.Seal(ctx, o.Link.Log, o.Link.Name(schemas.TopicJournal), o.Link.Retries); err != nil {
			return nil, err
		}
	}
	for !past.Journal.Sealed() {
		err := past.Journal.Follow(ctx, replica.FollowWait)
		if errors.Is(err, journal.ErrOvertaken) {
			past.close()
			past, err = recoverState(ctx, o)
			if err == nil {
				defer past.close()
			}
		}
		if err != nil {
			return nil, err
		}
	}
	saved := past.saved(o)
	saved.Final = true
	if err := saved.addUnread(ctx, o.Link, past); err != nil {
		return nil, err
	}
	decided, err := o.Link.Offsets(ctx, schemas.TopicDecisions)
	if err != nil {
		return nil, err
	}
	if err := owed.read(ctx, o.Link, decided, past); err != nil {
		return nil, err
	}
	if err := readUncopied(ctx, o.Link, past, schemas.TopicResults, owed.addUncopied); err != nil {
		return nil, err
	}
	saved.Decisions = owed.inOrder(past)
	err = readUncopied(ctx, o.Link, past, schemas.TopicRejects, func(value []byte) {
		if _, err := schemas.DecodeInvalid(value); err == nil {
			saved.Rejects = append(saved.Rejects, bytes.Clone(value))
		}
	})
	return saved, err
}
