package engine

import (
	"log/slog"
	"time"

	"example.com/allot/aggregator"
	"example.com/allot/internal/broker/connect"
	"example.com/allot/internal/journal"
	"example.com/allot/internal/replica"
	"example.com/allot/internal/telemetry"
	"example.com/allot/scheduler"
)

// Options must have a Link and a Logger. The rest have defaults.
type Options struct {
	// Link's topics exist, but for those of sources. With no Elector the process
	// leads at once, and ends if it is fenced. With no Trimmer the journal only grows.
	Link    connect.Link
	Metrics *telemetry.Metrics
	Logger  *slog.Logger
	// Shards is the number of goroutines on which each of the reader, the scheduler and the publisher works on bytes.
	Shards int
	// Partitions is the number that a source's new topic gets.
	Partitions      int
	ElectionTimeout time.Duration
	// ConfigFile is the file as it is at the start, and Reloads brings its later contents.
	ConfigFile *ConfigFile
	Reloads    <-chan ConfigFile

	// NewID gives an id that has never claimed the journal.
	NewID func() journal.WriterID
	// Wall is read when the process takes the lead, to set the clock.
	Wall func() time.Time
	// Round runs a round, and Views gives what rollups and metrics are read from.
	Round func(*scheduler.Scheduler, scheduler.Batch) scheduler.Result
	Views func(*scheduler.Scheduler) aggregator.Source
	Sizes replica.Sizes

	// saving makes a history keep a copy of what it reads, and end at a seal.
	saving bool
}

func (o Options) withDefaults() Options {
	o.Partitions = max(o.Partitions, 1)
	if o.Metrics == nil {
		o.Metrics = telemetry.NewMetrics()
	}
	if o.NewID == nil {
		o.NewID = replica.RandomID
	}
	if o.Wall == nil {
		o.Wall = time.Now
	}
	if o.Round == nil {
		o.Round = (*scheduler.Scheduler).Round
	}
	if o.Views == nil {
		o.Views = func(s *scheduler.Scheduler) aggregator.Source { return s }
	}
	o.Sizes = o.Sizes.WithDefaults()
	return o
}
