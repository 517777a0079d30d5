package logs

import (
	"context"
	"slices"
	"time"

	"example.com/allot/internal/broker"
	"example.com/allot/schemas"
)

// The results are searched backwards in windows that grow, since most jobs that people ask about are recent.
const (
	firstWindowRecords = 1 << 10
	maxWindowRecords   = 1 << 16
)

// clockMargin allows for the clocks of a cluster's brokers to differ.
const clockMargin = 5 * time.Second

// Start is when the latest run under some names began. The zero Start is before all.
type Start struct {
	accepted schemas.Time
	// stored is by the broker's clock.
	stored time.Time
}

// FindStart looks for the accept that began the named app or request, the latest if there are several. Call it before
// Read, which then goes on from there. If the topic no longer has one, it returns the zero Start.
func (r *Results) FindStart(ctx context.Context) (Start, error) {
	unsearched := slices.Clone(r.held)
	for i, c := range r.cursors {
		c.at.Offset = r.held[i].End
	}
	anyLeft := func(left broker.Range) bool { return left.Start < left.End }
	for size := int64(firstWindowRecords); slices.ContainsFunc(unsearched, anyLeft); size = min(2*size, maxWindowRecords) {
		for i, c := range r.cursors {
			window := broker.Range{Start: max(unsearched[i].Start, unsearched[i].End-size), End: unsearched[i].End}
			unsearched[i].End = window.Start
			start, err := r.searchWindow(ctx, c, window)
			if err != nil || start != (Start{}) {
				return start, err
			}
		}
	}
	return Start{}, nil
}

// searchWindow moves the cursor back to the last start in the window, or else to the apps' first record there.
func (r *Results) searchWindow(ctx context.Context, c *cursor, window broker.Range) (start Start, _ error) {
	search := *c
	search.at.Offset = window.Start
	err := search.readTo(ctx, window.End, func(records []broker.Record) error {
		for _, stored := range records {
			decision, _ := schemas.DecodeDecision(stored.Value)
			accept, isAccept := decision.(*schemas.Accept)
			switch {
			case isAccept && r.names.beginWith(accept):
				start, c.at.Offset = Start{accept.Time, stored.Time}, stored.Offset
			case start == Start{}:
				c.at.Offset = min(c.at.Offset, stored.Offset)
			}
		}
		return nil
	})
	return start, err
}

// SkipBefore passes over earlier runs, and finds by halving where the topic was at start. Call it before Survey and Read.
func (r *Reader) SkipBefore(ctx context.Context, start Start) error {
	if start == (Start{}) {
		return nil
	}
	r.since = start.accepted
	// An accept that was delivered again was stored late.
	before := time.UnixMilli(min(start.stored.UnixMilli(), int64(start.accepted))).Add(-clockMargin)
	for _, p := range r.partitions {
		probe := p.cursor
		for high := p.held.End; high-p.at.Offset > minSliceRecords; {
			middle := (p.at.Offset + high) / 2
			probe.at.Offset = middle
			batch, err := probe.fetch(ctx, 1)
			if err != nil {
				return err
			}
			if storedBefore(batch, before) {
				p.at.Offset = middle
			} else {
				high = middle
			}
		}
	}
	return nil
}

// storedBefore is false for a record that has no time.
func storedBefore(batch broker.Batch, before time.Time) bool {
	return len(batch.Records) > 0 && batch.Records[0].Time.Unix() > 0 && batch.Records[0].Time.Before(before)
}
