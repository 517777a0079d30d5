package replica

import (
	"context"
	"time"

	"example.com/allot/internal/copies"
	"example.com/allot/internal/journal"
	"example.com/allot/schemas"
)

const (
	// copyPatience is how long a stop waits for the sources' copies. The next leader makes the rest.
	copyPatience = 3 * time.Second
	markInterval = schemas.Second
)

// Copying joins the copier to the journal.
type Copying struct {
	*copies.Copier
	// markAt is the earliest time of the next round that says how far the copies are.
	markAt schemas.Time
}

// NewCopying goes on from what the journal says.
func NewCopying(ctx context.Context, options copies.Options, sources []string, past []journal.Copied) Copying {
	return Copying{Copier: copies.New(ctx, options, sources, past)}
}

// SetSources has the round that adds a source also say where its copies begin. The sources are sorted.
func (c *Copying) SetSources(sources []string) {
	c.Configure(sources)
	c.markAt = 0
}

// Mark has a round say how far the copies are, if that is due.
func (c *Copying) Mark(round *journal.Round) {
	if round.Time >= c.markAt {
		round.Copied, c.markAt = c.Marks(), round.Time.Add(markInterval)
	}
}

// Finish lets the last round say that all is copied, so that the next start repeats nothing.
func (c *Copying) Finish(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, copyPatience)
	defer cancel()
	c.Flush(ctx)
	c.markAt = 0
}

// TellCopier passes on that a round, which may be nil, and all before it are published. The counts are of its own records.
func TellCopier(copier *copies.Copier, round *journal.Round, results, rollups, invalids int) {
	if round == nil {
		return
	}
	written := make([]schemas.Topic, 0, 3)
	if results > 0 {
		written = append(written, schemas.TopicResults)
	}
	if rollups > 0 {
		written = append(written, schemas.TopicMetrics)
	}
	if invalids > 0 {
		written = append(written, schemas.TopicRejects)
	}
	copier.Published(round.Seq, round.Time, written...)
}
