package engine

import (
	"context"

	"example.com/allot/internal/journal"
	"example.com/allot/scheduler"
	"example.com/allot/schemas"
)

// keepingAll is a history that takes nothing to be published.
type keepingAll struct{ *history }

func (k keepingAll) Apply(round journal.Round) error {
	round.Published = 0
	return k.history.Apply(round)
}

// Replay reads the journal as a standby does, and returns the state, to be closed, and what its rounds decided.
func Replay(ctx context.Context, o Options) (_ *scheduler.Scheduler, decisions []schemas.Decision, _ error) {
	h := newHistory(o.withDefaults())
	err := journal.NewReader(o.Link.Log, o.Link.Name(schemas.TopicJournal), o.Link.Retries, keepingAll{h}).Follow(ctx, 0)
	for _, out := range h.Unpublished {
		decisions = append(decisions, out.Output.decisions...)
	}
	return h.sched, decisions, err
}

// SkipAttempts commits the effect that a restore leaves only in its snapshot, so that a golden journal can hold it.
func SkipAttempts(ctx context.Context, options Options) error {
	o := options.withDefaults()
	past := newHistory(o)
	defer past.close()
	writer, err := past.Journal.Claim(ctx, o.NewID())
	if err != nil {
		return err
	}
	result := past.sched.SkipAttempts(past.LastTime)
	round := &journal.Round{Number: past.LastRound + 1, Time: result.Time, Seq: past.sched.Seq(), Published: past.LastRound, Effects: result.Effects}
	return writer.Commit(ctx, round)
}
