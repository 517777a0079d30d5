// Package copies gives each source its own results, rejects, output and rollups, by copying them from the shared topics.
//
// The shared topics are the buffer. So nothing is copied before it is committed, no round waits for a copy, and a
// source whose topic fails falls behind alone and loses nothing that the shared topic still holds.
//
// Each shared topic has a lane, which reads it once for all the sources, and each source's topic has a sink, which
// writes it. The journal keeps how far they are, and the next leader goes on from there.
package copies

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"

	"example.com/allot/internal/broker/connect"
	"example.com/allot/internal/journal"
	"example.com/allot/schemas"
)

// skipPatience keeps a shared topic that does not answer from holding up a new leader.
const skipPatience = time.Second

// Options are all required.
type Options struct {
	Link    connect.Link
	Metrics Metrics
	Logger  *slog.Logger
}

// Copier copies for one term of a leader. It is safe for concurrent use.
type Copier struct {
	options                           Options
	pace                              pace
	results, rejects, output, metrics *lane
}

// New returns a Copier that goes on from marks. With no marks or no sources, it passes over what the shared topics hold now.
func New(ctx context.Context, options Options, sources []string, marks []journal.Copied) *Copier {
	c := &Copier{options: options, pace: newPace(options.Link.OnNATS)}
	c.results, c.rejects = newLane(c, schemas.TopicResults), newLane(c, schemas.TopicRejects)
	c.output, c.metrics = newLane(c, schemas.TopicOutput), newLane(c, schemas.TopicMetrics)
	if len(marks) == 0 || len(sources) == 0 {
		marks = nil
		c.inEachLane(func(l *lane) { l.skipToEnd(ctx) })
	}
	c.Configure(sources)
	for _, l := range c.lanes() {
		l.resume(marks)
	}
	return c
}

func (c *Copier) lanes() []*lane { return []*lane{c.results, c.rejects, c.output, c.metrics} }

func (c *Copier) inEachLane(do func(*lane)) {
	var group sync.WaitGroup
	for _, l := range c.lanes() {
		group.Go(func() { do(l) })
	}
	group.Wait()
}

// Configure sets the sources, which are sorted. Call it before any record of a new one is published.
func (c *Copier) Configure(sources []string) {
	for _, l := range c.lanes() {
		l.configure(sources)
	}
}

// Run copies until ctx ends, and outlasts every failure. Call it once.
func (c *Copier) Run(ctx context.Context) {
	defer c.options.Metrics.Failing.Reset()
	c.inEachLane(func(l *lane) { l.run(ctx) })
}

// Published says that the shared topics have all results up to seq, and all rollups up to a time.
// written are the topics that have gained records since the last call.
func (c *Copier) Published(seq uint64, at schemas.Time, written ...schemas.Topic) {
	first := c.metrics.published.Load() == 0
	c.results.published.Store(seq)
	c.metrics.published.Store(uint64(at))
	for _, l := range c.lanes() {
		if first || slices.Contains(written, l.topic) {
			nudge(l.wake)
		}
	}
}

// Marks returns how far the copies are, for New. It is empty while there is no source.
func (c *Copier) Marks() (marks []journal.Copied) {
	for _, l := range c.lanes() {
		marks = l.appendMarks(marks)
	}
	return marks
}

// Flush waits until all that the shared topics hold now is copied, or ctx ends. It does not wait for a topic that fails.
func (c *Copier) Flush(ctx context.Context) {
	c.inEachLane(func(l *lane) {
		ends := l.ends(ctx)
		l.await(ctx, func() bool {
			done := true
			for _, s := range l.sinks {
				if s.owes(ends) {
					nudge(s.hurry)
					done = false
				}
			}
			return done
		})
	})
}

// nudge signals on a channel that has room for one signal.
func nudge(wake chan<- struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}
