package engine

import (
	"context"
	"maps"
	"slices"
	"time"

	"example.com/allot/internal/copies"
	"example.com/allot/internal/journal"
	"example.com/allot/schemas"
)

// copyPatience is how long a stop waits for the sources' copies. The next leader makes the rest.
const copyPatience = 3 * time.Second

// copying joins the copier to the journal.
type copying struct {
	*copies.Copier
	// markAt is the earliest time of the next round that says how far the copies are.
	markAt schemas.Time
}

func newCopying(ctx context.Context, o Options, past *history) copying {
	options := copies.Options{Link: o.Link, Metrics: o.Metrics.Copies, Logger: o.Logger}
	return copying{Copier: copies.New(ctx, options, slices.Sorted(maps.Keys(past.sched.Config().Sources)), past.Copied)}
}

// configure has the round that adds a source also say where its copies begin.
func (c *copying) configure(config *schemas.Config) {
	c.Configure(slices.Sorted(maps.Keys(config.Sources)))
	c.markAt = 0
}

func (c *copying) mark(round *journal.Round) {
	if round.Time >= c.markAt {
		round.Copied, c.markAt = c.Marks(), round.Time.Add(checkpointInterval)
	}
}

// finish lets the last round say that all is copied, so that the next start repeats nothing.
func (c *copying) finish(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, copyPatience)
	defer cancel()
	c.Flush(ctx)
	c.markAt = 0
}

// tellCopier passes on that a round and all before it are published.
func tellCopier(copier *copies.Copier, p *outgoing) {
	if p.entry == nil {
		return
	}
	written := make([]schemas.Topic, 0, 3)
	if len(p.decisions) > 0 {
		written = append(written, schemas.TopicResults)
	}
	if len(p.rollups) > 0 {
		written = append(written, schemas.TopicMetrics)
	}
	if len(p.invalids) > 0 {
		written = append(written, schemas.TopicRejects)
	}
	copier.Published(p.entry.Seq, p.entry.Time, written...)
}
