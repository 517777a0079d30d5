package router

import (
	"context"
	"log/slog"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/broker/connect"
	"example.com/allot/internal/journal"
	"example.com/allot/internal/replica"
	"example.com/allot/internal/router/cells"
	"example.com/allot/schemas"
)

// Options must have a Link, a Logger and a File. The rest have defaults.
type Options struct {
	// Link is the front. Its Topics exist, but for those of sources. With no Elector the process
	// leads at once, and ends if it is fenced. With no Trimmer the journal only grows.
	Link    connect.Link
	Logger  *slog.Logger
	Metrics *Metrics
	// File is the cells file as it is at the start, and Reloads brings its later contents.
	File    cells.File
	Reloads <-chan cells.File
	// Dial connects to a cell. It is called on that cell's own goroutine, and again after a failure. The router closes the Link's Log.
	Dial func(context.Context, cells.Cell) (connect.Link, error)
	// Partitions is the number that a source's new topic gets.
	Partitions      int
	ElectionTimeout time.Duration

	// NewID gives an id that has never claimed the journal.
	NewID func() journal.WriterID
	// Wall is read when the process takes the lead, to set the clock.
	Wall  func() time.Time
	Sizes replica.Sizes
}

func (o Options) withDefaults() Options {
	o.Partitions, o.Sizes = max(o.Partitions, 1), o.Sizes.WithDefaults()
	if o.Metrics == nil {
		o.Metrics = NewMetrics(prometheus.NewRegistry())
	}
	if o.Dial == nil {
		o.Dial = func(ctx context.Context, c cells.Cell) (connect.Link, error) { return connect.Dial(ctx, c.Broker) }
	}
	if o.NewID == nil {
		o.NewID = replica.RandomID
	}
	if o.Wall == nil {
		o.Wall = time.Now
	}
	return o
}

// Topics describes the front topics that a router cannot do without: a cell's, less those of workers. The keyed ones get partitions.
func Topics(link connect.Link, partitions int) []broker.Topic {
	ofWorkers := []string{link.Name(schemas.TopicOutcomes), link.Name(schemas.TopicHeartbeats), link.Name(schemas.TopicDecisions)}
	return slices.DeleteFunc(link.Topics(partitions), func(t broker.Topic) bool { return slices.Contains(ofWorkers, t.Name) })
}
