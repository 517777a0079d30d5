package logs

import (
	"context"
	"maps"

	"golang.org/x/sync/errgroup"

	"example.com/allot/internal/broker"
)

// A partition is searched in up to maxSlices at once, so that the waits for the broker overlap.
const (
	maxSlices       = 4
	minSliceRecords = 1000
)

// slice is a part of a partition, and what was found in it.
type slice struct {
	of         *partition
	within     broker.Range
	spans      []broker.Range
	containers map[containerID]bool
}

// Survey counts the containers that had output when the Reader was opened. Call it before Read,
// which then goes straight to their records.
func (r *Reader) Survey(ctx context.Context) (containers int, _ error) {
	var all []*slice
	for _, p := range r.partitions {
		step := max((p.held.End-p.at.Offset)/maxSlices+1, minSliceRecords)
		for start := p.at.Offset; start < p.held.End; start += step {
			within := broker.Range{Start: start, End: min(start+step, p.held.End)}
			all = append(all, &slice{of: p, within: within, containers: map[containerID]bool{}})
		}
	}
	group, ctx := errgroup.WithContext(ctx)
	for _, s := range all {
		group.Go(func() error { return r.search(ctx, s) })
	}
	err := group.Wait()
	if err != nil {
		return 0, err
	}
	found := map[containerID]bool{}
	for _, s := range all {
		s.of.spans, s.of.surveyed = append(s.of.spans, s.spans...), s.within.End
		maps.Copy(found, s.containers)
	}
	return len(found), nil
}

func (r *Reader) search(ctx context.Context, s *slice) error {
	c := s.of.cursor
	c.at.Offset = s.within.Start
	return c.readTo(ctx, s.within.End, func(records []broker.Record) error {
		var offsets []int64
		for _, stored := range records {
			record := r.decode(stored)
			if record != nil && stored.Offset < s.within.End {
				offsets = append(offsets, stored.Offset)
				s.containers[containerID{record.Container, record.AllocatedAt}] = true
			}
		}
		if len(offsets) > 0 {
			s.spans = append(s.spans, broker.Range{Start: offsets[0], End: offsets[len(offsets)-1] + 1})
		}
		return nil
	})
}
