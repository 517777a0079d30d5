// Package sums adds the cells' rollups of partitions and queues up to those of the fleet. It has no I/O and no clock.
//
// Gauges come from the latest whole set of each cell that is not silent, and are not stored.
// Counters are stored for each cell, so they stay when it is silent or has left, and under a new leader.
package sums

import (
	"maps"
	"slices"

	"example.com/allot/schemas"
)

const (
	// Interval is the longest between two sets, but for the time that one is held back.
	Interval = 10 * schemas.Second
	// patience is a little more than a cell takes to roll up after a decision.
	patience = 6 * schemas.Second
	// After a set there is a pause that grows with its size, within these bounds.
	leastPause, mostPause = schemas.Second / 4, 3 * schemas.Second
)

// Cell is one of the cells file.
type Cell struct {
	Name   string
	Silent bool
	// Unanswered says that it has forwards to answer, so answers that its latest set does not show may be on their way.
	Unanswered bool
}

func countsAlike(a, b Cell) bool { return a.Name == b.Name && a.Silent == b.Silent }

// Sums is not safe for concurrent use.
type Sums struct {
	rows    map[key]*row
	changes []byte

	feeds map[string]*feed
	// summed has the cells as they were in the last set, and last is that set's time.
	summed []Cell
	last   schemas.Time
	// fresh says that a cell's set has come since. wanted is the time of a result that no set has reached, or 0.
	fresh               bool
	wanted              schemas.Time
	allowedAt, periodAt schemas.Time
}

// New returns Sums that know of no cell.
func New() *Sums { return &Sums{rows: map[key]*row{}, feeds: map[string]*feed{}} }

// TakeOver forgets what was heard, and keeps the next set after all those of the leader before.
func (s *Sums) TakeOver(now schemas.Time) {
	*s = Sums{rows: s.rows, feeds: map[string]*feed{}, last: now}
}

func (s *Sums) feedOf(cell string) *feed {
	if s.feeds[cell] == nil {
		s.feeds[cell] = &feed{arriving: map[schemas.Time]*set{}}
	}
	return s.feeds[cell]
}

// Observe takes a cell's rollup, and may keep it. It passes over all but those of partitions and queues.
func (s *Sums) Observe(now schemas.Time, cell string, rollup schemas.Rollup) {
	switch rollup.(type) {
	case *schemas.ClusterRollup, *schemas.QueueRollup:
		completes := s.feedOf(cell).add(now, rollup)
		s.fresh = s.fresh || completes
	}
}

// Answered notes a front result of a time. Its cell is empty if the router made it.
//
// Whoever has read a result waits for a set of that time or later, and takes it that the set shows the result.
func (s *Sums) Answered(now schemas.Time, cell string, at schemas.Time) {
	s.wanted = max(s.wanted, at)
	if cell != "" {
		s.feedOf(cell).owe(now, at)
	}
}

// Due returns the fleet's rollups if it is time for them. The cells are sorted. Store the Changes before they are published.
func (s *Sums) Due(now schemas.Time, cells []Cell) []schemas.Rollup {
	if now < s.allowedAt {
		return nil
	}
	at := s.horizon(now, cells)
	awaited := s.wanted != 0 && at >= s.wanted
	if at <= s.last || !s.fresh && !awaited && now < s.periodAt && slices.EqualFunc(cells, s.summed, countsAlike) {
		return nil
	}
	maps.DeleteFunc(s.feeds, func(name string, _ *feed) bool {
		return !slices.ContainsFunc(cells, func(c Cell) bool { return c.Name == name })
	})
	ended := s.count(cells)
	rollups := s.describe(at, now.Add(Interval), cells, ended)
	if awaited {
		s.wanted = 0
	}
	s.summed, s.last, s.fresh = slices.Clone(cells), at, false
	s.allowedAt = now.Add(min(max(schemas.Duration(len(rollups)), leastPause), mostPause))
	s.periodAt = now.Add(Interval)
	return rollups
}

// horizon is the latest time up to which the cells' sets show all their results. It is 0 while a set would lack a cell that is not silent.
func (s *Sums) horizon(now schemas.Time, cells []Cell) schemas.Time {
	at := now
	for _, cell := range cells {
		f := s.feedOf(cell.Name)
		switch {
		case cell.Silent:
		case f.latest == nil:
			return 0
		case cell.Unanswered:
			at = min(at, f.latest.at)
		case f.owedTo != 0:
			at = min(at, f.owedFrom-1)
		}
	}
	return max(at, now.Add(-patience))
}

// Partition is what a cell last said of one of its partitions. Do not change it.
type Partition struct {
	*schemas.ClusterRollup
	Root *schemas.QueueRollup
}

// Of returns a cell's partitions in order, or nil if this leader has had no whole set of it.
func (s *Sums) Of(cell string) (partitions []Partition) {
	f := s.feeds[cell]
	if f == nil || f.latest == nil {
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(f.latest.partitions)) {
		root := f.latest.queues[key{name, rootQueue}]
		if root != nil {
			partitions = append(partitions, Partition{f.latest.partitions[name], root})
		}
	}
	return partitions
}
