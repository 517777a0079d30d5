package copies

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"time"

	"example.com/allot/internal/broker"
)

const (
	fetchBytes = 2 << 20
	// lookInterval is how often a reader looks for partitions that were added.
	lookInterval = 10 * time.Second
)

// chunk is the sources' records between two cuts of a shared topic.
type chunk struct {
	from, to cut
	topicID  string
	bySource map[string][]entry
	// output is where the output topic ended once these were read, if a container ends among them.
	output cut
	// more says that a further read would get further at once.
	more bool
	// gap says that all between the cuts was deleted. anew says that from is of a topic that is gone, and to is the new one's start.
	gap, anew bool
}

type entry struct {
	broker.Record
	label
	partition int
}

// reader reads chunks of one shared topic. It is not safe for concurrent use.
type reader struct {
	lane       *lane
	labeller   labeller
	partitions int
	lookAt     time.Time
}

func newReader(l *lane) *reader {
	return &reader{lane: l, labeller: labeller{prefix: l.options.Link.Prefix}}
}

// read fetches once. If some partitions fail, it returns their error beside what can be had without them.
func (r *reader) read(ctx context.Context, from cut, topicID string, wait time.Duration) (chunk, error) {
	l, nothing := r.lane, chunk{from: from, to: from}
	log := l.options.Link.Log
	if !time.Now().Before(r.lookAt) {
		ranges, err := log.Offsets(ctx, l.name)
		if err != nil {
			return nothing, err
		}
		r.partitions, r.lookAt = len(ranges), time.Now().Add(lookInterval)
	}
	// This is noted before the fetch, so the fetch's ends are past every record up to it.
	published := l.published.Load()
	positions := l.positions(from, max(r.partitions, len(from)))
	batches, err := log.Fetch(ctx, positions, broker.FetchLimits{MaxWait: wait, MaxBytes: fetchBytes})
	if err != nil {
		return nothing, err
	}
	for _, batch := range batches {
		remade := topicID != "" && batch.TopicID != "" && batch.TopicID != topicID
		if remade || broker.Permanent(batch.Err) {
			return r.passGap(ctx, from, remade, batch.Err)
		}
		err = cmp.Or(err, batch.Err)
	}
	return r.merge(from, batches, published), err
}

// passGap finds out why from cannot be read, and where to go on.
func (r *reader) passGap(ctx context.Context, from cut, remade bool, cause error) (chunk, error) {
	ranges, err := r.lane.options.Link.Log.Offsets(ctx, r.lane.name)
	if err != nil {
		return chunk{from: from, to: from}, err
	}
	r.partitions = len(ranges)
	starts := make(cut, len(ranges))
	for i, held := range ranges {
		starts[i] = held.Start
	}
	switch {
	case remade || len(from) > len(ranges) || errors.Is(cause, broker.ErrPastEnd):
		return chunk{from: from, to: starts, anew: true, more: true}, nil
	case !from.covers(starts):
		return chunk{from: from, to: from.join(starts), gap: len(from) > 0, more: true}, nil
	}
	return chunk{from: from, to: from}, cause
}

// merge puts the partitions' records in the order of their ranks, since a source's topic has one partition, and its readers
// drop what comes out of order. It takes no record that an unread one might come before, and leaves it for the next read.
func (r *reader) merge(from cut, batches []broker.Batch, published uint64) chunk {
	labels, safe := make([][]label, len(batches)), published
	if len(batches) == 1 {
		safe = math.MaxUint64
	}
	for i, batch := range batches {
		var highest uint64
		labels[i] = make([]label, len(batch.Records))
		for n, record := range batch.Records {
			labels[i][n] = r.labeller.label(r.lane.topic, record.Value)
			highest = max(highest, labels[i][n].rank)
		}
		if batch.Err != nil || batch.Next < batch.End {
			safe = min(safe, highest)
		}
	}
	c := chunk{from: from, to: make(cut, len(batches)), bySource: map[string][]entry{}}
	for i, batch := range batches {
		c.to[i], c.topicID = batch.Next, cmp.Or(c.topicID, batch.TopicID)
		c.more = c.more || batch.Err == nil && batch.Next < batch.End
		for n, record := range batch.Records {
			found := labels[i][n]
			if found.rank > safe {
				c.to[i] = record.Offset
				break
			}
			if found.source != "" {
				// A record that waits must not keep the whole fetch in memory.
				record.Key, record.Value = bytes.Clone(record.Key), bytes.Clone(record.Value)
				c.bySource[found.source] = append(c.bySource[found.source], entry{record, found, i})
			}
		}
	}
	for _, entries := range c.bySource {
		slices.SortStableFunc(entries, func(a, b entry) int { return cmp.Compare(a.rank, b.rank) })
	}
	c.more = c.more && !from.covers(c.to)
	return c
}

func (c *chunk) endsAContainer() bool {
	for _, entries := range c.bySource {
		if slices.ContainsFunc(entries, func(e entry) bool { return e.ends }) {
			return true
		}
	}
	return false
}
