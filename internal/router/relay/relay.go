// Package relay copies what routed containers print from a cell's output topic to the front's.
// The cell's topic is the buffer, and readers drop repeats by their offsets, so a new leader just goes on from a stored mark.
package relay

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/broker/connect"
	"example.com/allot/internal/client/producers"
	"example.com/allot/internal/replica"
	"example.com/allot/internal/retry"
	"example.com/allot/schemas"
)

const (
	fetchBytes = 2 << 20
	fetchWait  = time.Second
	// lookInterval is how often both topics' partitions are counted again.
	lookInterval = 30 * time.Second
	// patience is the longest that an end waits for its container's output.
	patience = 3 * time.Second

	firstPause, longestPause = 50 * time.Millisecond, 5 * time.Second
)

// Options are all required.
type Options struct {
	Cell, Front connect.Link
	// Routed says for each record whether it is of an app that the router sent to this cell.
	Routed func(context.Context, []Origin) ([]bool, error)
	Logger *slog.Logger
}

// Origin says whose a record is.
type Origin struct {
	App         schemas.AppName
	AllocatedAt schemas.Time
}

// Relay is safe for concurrent use.
type Relay struct {
	options Options
	topic   string
	// These are Run's own. fresh is set until the first look, if there was no mark.
	producer *producers.Producer
	lookAt   time.Time
	fresh    bool

	mu sync.Mutex
	// mark says how far the output is copied. It is replaced, and never changed.
	mark replica.Bookmark
	// looked is set once the mark has been held against the topic.
	looked bool
	// behind is set from a failure, or a wait in vain, until all is copied. Nothing waits for the Relay meanwhile.
	behind bool
	// changed is closed and replaced when any of these changes.
	changed chan struct{}
}

// New returns a Relay that goes on from a mark. With an empty one, it passes over what the topic holds.
func New(options Options, from replica.Bookmark) *Relay {
	// Output that cannot be written is no reason for the router not to be ready.
	options.Front.Retries = retry.NewMonitor(nil)
	return &Relay{
		options: options, topic: options.Cell.Name(schemas.TopicOutput), mark: from, fresh: len(from.Offsets) == 0, changed: make(chan struct{}),
	}
}

// Mark says how far the output is copied, for New.
func (r *Relay) Mark() replica.Bookmark {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.mark
}

func (r *Relay) change(do func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	do()
	close(r.changed)
	r.changed = make(chan struct{})
}

// Run copies until ctx ends, and outlasts every failure. Call it once.
func (r *Relay) Run(ctx context.Context) {
	pause, warned := firstPause, false
	for {
		err := r.step(ctx)
		switch {
		case ctx.Err() != nil:
			return
		case err == nil && warned:
			r.options.Logger.Info("copying output goes on", "topic", r.topic)
			fallthrough
		case err == nil:
			pause, warned = firstPause, false
			continue
		case !warned && pause == longestPause:
			r.options.Logger.Warn("cannot copy output to the front; it waits in its cell", "topic", r.topic, "error", err)
			warned = true
		}
		r.lookAt = time.Time{}
		r.change(func() { r.behind = true })
		retry.Pause(ctx, pause)
		pause = min(2*pause, longestPause)
	}
}

func (r *Relay) step(ctx context.Context) error {
	if !time.Now().Before(r.lookAt) {
		err := r.look(ctx)
		if err != nil {
			return err
		}
	}
	from := r.Mark()
	batches, err := r.options.Cell.Log.Fetch(ctx, r.positions(from), broker.FetchLimits{MaxWait: fetchWait, MaxBytes: fetchBytes})
	if err != nil {
		return err
	}
	var records []broker.Record
	var unread error
	next, all := replica.Bookmark{ID: from.ID}, true
	for _, batch := range batches {
		if replica.Differ(from.ID, batch.TopicID) {
			return errors.New("the topic was made anew")
		}
		records, next.Offsets = append(records, batch.Records...), append(next.Offsets, batch.Next)
		unread, all = errors.Join(unread, batch.Err), all && batch.Err == nil && batch.Next >= batch.End
	}
	err = r.write(ctx, records)
	if err != nil {
		return err
	}
	r.change(func() { r.mark, r.behind = next, r.behind && !all })
	return unread
}

// look fits the mark to what the cell's topic holds.
func (r *Relay) look(ctx context.Context) error {
	// If the first look fails, routed containers may have printed before the next.
	fresh := r.fresh
	r.fresh = false
	info, err := r.options.Cell.Log.Describe(ctx, r.topic)
	if err != nil {
		return err
	}
	ranges, err := r.options.Cell.Log.Offsets(ctx, r.topic)
	if err != nil {
		return err
	}
	from, next := r.Mark(), replica.Bookmark{ID: info.ID}
	for i, held := range ranges {
		at := held.Start
		switch {
		case fresh:
			at = held.End
		case i >= len(from.Offsets) || replica.Differ(from.ID, info.ID) || from.Offsets[i] > held.End:
		case from.Offsets[i] < held.Start:
			r.options.Logger.Warn("a cell's output was deleted before it was copied", "topic", r.topic, "records", held.Start-from.Offsets[i])
		default:
			at = from.Offsets[i]
		}
		next.Offsets = append(next.Offsets, at)
	}
	r.change(func() { r.mark, r.looked = next, true })
	r.producer, r.lookAt = producers.New(r.options.Front), time.Now().Add(lookInterval)
	r.producer.Oversized = func(schemas.Topic, string, error) bool { return true } // Readers see the gap in its offsets.
	return nil
}

func (r *Relay) positions(from replica.Bookmark) (positions []broker.Position) {
	for i, offset := range from.Offsets {
		positions = append(positions, broker.Position{Partition: broker.Partition{Topic: r.topic, Index: i}, Offset: offset})
	}
	return positions
}

// write passes on the bytes as they are, and leaves out what is no output.
func (r *Relay) write(ctx context.Context, records []broker.Record) error {
	var origins []Origin
	var values [][]byte
	for _, record := range records {
		output, err := schemas.DecodeOutput(record.Value)
		if err != nil {
			continue
		}
		id, _ := schemas.ParseContainerID(output.Container)
		origins = append(origins, Origin{schemas.AppName{Source: id.Source, Name: output.App}, output.AllocatedAt})
		values = append(values, record.Value)
	}
	if len(origins) == 0 {
		return nil
	}
	routed, err := r.options.Routed(ctx, origins)
	if err != nil {
		return err
	}
	var batch producers.Batch
	for i, origin := range origins {
		if routed[i] {
			_ = batch.AddOutput(origin.App.Name, values[i]) // It refuses only what no topic takes.
		}
	}
	return r.producer.Write(ctx, &batch)
}

// CatchUp waits until all that the cell's topic holds now is on the front's, but not for long, nor for a Relay that is behind.
// A worker sends output before its outcome, so whoever then sees a container's end can read all that it printed.
func (r *Relay) CatchUp(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	var ends []broker.Batch
	for {
		r.mu.Lock()
		mark, looked, behind, changed := r.mark, r.looked, r.behind, r.changed
		r.mu.Unlock()
		if behind {
			return
		}
		if ends == nil && looked {
			// A fetch is one call, where Offsets is several.
			ends, _ = r.options.Cell.Log.Fetch(ctx, r.positions(mark), broker.FetchLimits{MaxBytes: 1})
		}
		if ends != nil && reaches(mark, ends) {
			return
		}
		select {
		case <-changed:
		case <-ctx.Done():
			r.change(func() { r.behind = true })
			return
		}
	}
}

func reaches(mark replica.Bookmark, ends []broker.Batch) bool {
	return slices.EqualFunc(mark.Offsets[:min(len(ends), len(mark.Offsets))], ends, func(offset int64, batch broker.Batch) bool {
		return batch.Err != nil || offset >= batch.End
	})
}
