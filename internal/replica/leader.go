package replica

import (
	"cmp"
	"context"
	"log/slog"
	"time"

	"example.com/allot/internal/copies"
	"example.com/allot/internal/journal"
	"example.com/allot/schemas"
)

const (
	// copyPatience is how long a stop waits for the sources' copies. The next leader makes the rest.
	copyPatience = 3 * time.Second
	// markInterval is how long the journal's record of those copies may be out of date.
	markInterval = schemas.Second
)

// LeaderOptions are all required, but for Survive.
type LeaderOptions struct {
	Writer  *journal.Writer
	Logger  *slog.Logger
	Metrics *Metrics
	Sizes   Sizes
	// Wall sets the clock.
	Wall func() time.Time
	// Sources are sorted.
	Sources []string
	// Survive runs a step of a snapshot, and turns its panic into an error. Rounds then go on without that snapshot.
	Survive func(what string, do func()) error
}

// Leader carries a History on for one term. It numbers the rounds, takes snapshots, and passes both to its Outbox.
// Its own methods are for the goroutine that runs the rounds.
type Leader[O Output] struct {
	*Outbox[O]
	Clock Clock

	// past includes the rounds that are on their way to the journal.
	past      *History[O]
	snapshots snapshots
	// lastOutput is the last round whose output a recovery would repeat.
	lastOutput uint64
	// markAt is the earliest time of the next round that says how far the copies are.
	markAt schemas.Time
}

// NewLeader takes a History whose journal has been claimed.
func NewLeader[O Output](ctx context.Context, past *History[O], o LeaderOptions) *Leader[O] {
	o.Logger.Info("leading", "rounds", past.LastRound, "seq", past.state.Seq(), "rounds_to_republish", len(past.Unpublished))
	o.Writer.PartBytes = o.Sizes.PartBytes
	copier := copies.New(ctx, copies.Options{Link: past.link, Metrics: o.Metrics.Copies, Logger: o.Logger}, o.Sources, past.Copied)
	l := &Leader[O]{Outbox: newOutbox[O](past.link, o, copier, past.Published), Clock: NewClock(o.Wall(), past.LastTime), past: past}
	l.snapshots.mark = past.Journal.LastSnapshot()
	l.snapshots.mark.Time = cmp.Or(l.snapshots.mark.Time, l.Clock.Base)
	return l
}

// Start takes over what the last leader may have left undone: trimming up to its snapshot, and publishing. Call it first.
func (l *Leader[O]) Start(ctx context.Context) error {
	if last := l.past.Journal.LastSnapshot(); last.Offset > 0 {
		l.trimTo.Put(last.Offset)
	}
	for _, waiting := range l.past.Unpublished {
		l.lastOutput = waiting.Round
		if err := l.submit(ctx, waiting); err != nil {
			return err
		}
	}
	l.past.Unpublished = nil
	return nil
}

// SetSources has the round that adds a source also say where its copies begin. The sources are sorted.
func (l *Leader[O]) SetSources(sources []string) {
	l.copier.Configure(sources)
	l.markAt = 0
}

// Record numbers a round, adds how far publishing and copying have got, and waits for room for it in the Outbox.
func (l *Leader[O]) Record(ctx context.Context, round *journal.Round, out O) error {
	round.Number, round.Seq, round.Published = l.past.LastRound+1, l.past.state.Seq(), l.published.Load()
	if round.Time >= l.markAt {
		round.Copied, l.markAt = l.copier.Marks(), round.Time.Add(markInterval)
	}
	l.past.Add(round)
	if out.Repeatable() {
		l.lastOutput = round.Number
	}
	return l.submit(ctx, Item[O]{Round: round.Number, Entry: round, Output: out})
}

// CloseOnCommit has a channel closed once all the rounds so far are committed.
func (l *Leader[O]) CloseOnCommit(ctx context.Context, committed chan struct{}) error {
	return l.submit(ctx, Item[O]{Round: l.past.LastRound, committed: committed})
}

// WouldRepeat reports whether a recovery would publish anything again. Another round may put an end to that.
func (l *Leader[O]) WouldRepeat() bool { return l.past.Published < l.lastOutput }

// Drain waits until all is published and copied. If a last round is recorded after it, the next start repeats nothing.
func (l *Leader[O]) Drain(ctx context.Context) error {
	if err := l.flush(ctx); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, copyPatience)
	defer cancel()
	l.copier.Flush(ctx)
	l.markAt = 0
	return nil
}
