package sums

import (
	"errors"
	"maps"
	"slices"

	"example.com/allot/internal/counters"
	"example.com/allot/internal/wire"
	"example.com/allot/schemas"
)

// version begins all that is stored.
const version = 1

// row is what is stored of one of the fleet's queues.
type row struct {
	key
	since schemas.Time
	settings
	// parts has every cell that has had the queue. As a change, it has only those that changed, and gone drops the row.
	parts map[string]part
	gone  bool
}

// settings is what a rollup cannot do without, also while all the queue's cells are silent.
type settings struct {
	leaf   bool
	policy schemas.Policy
	weight schemas.Decimal
}

// part is one cell's share of a row. A queue that is made again counts from 0, so before has its earlier lives.
type part struct {
	since       schemas.Time
	source      string
	before, now counters.Queue
}

// after reports whether a rollup changes anything. One that is read again, or is from a restored cell, takes nothing back.
func (p part) after(q *schemas.QueueRollup) (_ part, changed bool) {
	said := counters.Of(q)
	switch {
	case q.Since < p.since:
		return p, false
	case q.Since > p.since:
		return part{since: q.Since, source: q.Source, before: p.before.Plus(p.now), now: said}, true
	case q.Source == p.source && said.Equal(p.now):
		return p, false
	}
	next := part{since: p.since, source: q.Source, before: p.before, now: p.now.AtLeast(said)}
	return next, next.source != p.source || !next.now.Equal(p.now)
}

// total adds in one order, since a sum of floats could otherwise fall.
func (r *row) total() (total counters.Queue) {
	for _, cell := range slices.Sorted(maps.Keys(r.parts)) {
		total = total.Plus(r.parts[cell].before.Plus(r.parts[cell].now))
	}
	return total
}

// count brings the rows up to the cells' latest sets. It drops the rows that no cell has any more, and returns them.
func (s *Sums) count(cells []Cell) (ended []*row) {
	changed := map[key]*row{}
	for _, cell := range cells {
		f := s.feeds[cell.Name]
		for _, q := range f.finals {
			s.countPart(cell.Name, q, changed)
		}
		f.finals = nil
		if f.latest == nil {
			continue
		}
		for k, q := range f.latest.queues {
			if s.rows[k] == nil {
				s.rows[k] = &row{key: k, since: s.earliest(k), parts: map[string]part{}}
			}
			s.countPart(cell.Name, q, changed)
		}
	}
	for _, k := range slices.SortedFunc(maps.Keys(s.rows), key.compare) {
		r := s.rows[k]
		next, kept := s.settingsOf(r, cells)
		switch {
		case !kept:
			ended, changed[k] = append(ended, r), &row{key: k, gone: true}
			delete(s.rows, k)
		case next != r.settings || changed[k] != nil:
			r.settings = next
			change := changeOf(k, changed)
			change.since, change.settings = r.since, next
		}
	}
	for _, k := range slices.SortedFunc(maps.Keys(changed), key.compare) {
		s.changes = appendRow(s.changes, changed[k])
	}
	return ended
}

func changeOf(k key, changed map[key]*row) *row {
	if changed[k] == nil {
		changed[k] = &row{key: k, parts: map[string]part{}}
	}
	return changed[k]
}

// countPart passes over a queue that came and went between two of the fleet's sets. Its parent has its counts.
func (s *Sums) countPart(cell string, q *schemas.QueueRollup, changed map[key]*row) {
	r := s.rows[key{q.Partition, q.Name}]
	if r == nil {
		return
	}
	was, known := r.parts[cell]
	next, differs := was.after(q)
	if differs || !known {
		r.parts[cell] = next
		changeOf(r.key, changed).parts[cell] = next
	}
}

// earliest is when the first of the cells that have a queue began to count.
func (s *Sums) earliest(k key) schemas.Time {
	since := schemas.MaxTime
	for _, f := range s.feeds {
		if f.latest != nil && f.latest.queues[k] != nil {
			since = min(since, f.latest.queues[k].Since)
		}
	}
	return since
}

// settingsOf takes those of the first cell that has the queue. It reports false if none has it, or may have it.
func (s *Sums) settingsOf(r *row, cells []Cell) (_ settings, kept bool) {
	found, described := r.settings, false
	for _, cell := range cells {
		latest := s.feeds[cell.Name].latest
		if latest == nil {
			_, had := r.parts[cell.Name]
			kept = kept || had
			continue
		}
		q := latest.queues[r.key]
		switch {
		case q == nil:
		case described:
			found.leaf = found.leaf && q.Leaf
		default:
			found, described = settings{q.Leaf, q.Policy, q.Weight}, true
		}
	}
	return found, kept || described
}

// Changes returns what has to be stored since the last call, or nil. It is applied already.
func (s *Sums) Changes() []byte {
	changes := s.changes
	s.changes = nil
	return changes
}

// Snapshot returns all that is stored, in parts of about size bytes for Apply.
func (s *Sums) Snapshot(size int) (parts [][]byte) {
	for _, k := range slices.SortedFunc(maps.Keys(s.rows), key.compare) {
		if len(parts) == 0 || len(parts[len(parts)-1]) >= size {
			parts = append(parts, nil)
		}
		parts[len(parts)-1] = appendRow(parts[len(parts)-1], s.rows[k])
	}
	return parts
}

// Apply takes what Changes or Snapshot gave.
func (s *Sums) Apply(stored []byte) error {
	c := &wire.Codec{Data: stored, Reading: true}
	var written int
	wire.Int(c, &written)
	if written > version {
		return errors.Join(errors.New("the fleet's counters have an unknown layout"), schemas.ErrLaterVersion)
	}
	for len(c.Data) > 0 {
		change := &row{parts: map[string]part{}}
		change.code(c)
		r := s.rows[change.key]
		switch {
		case c.Err != nil:
		case change.gone:
			delete(s.rows, change.key)
		case r == nil:
			s.rows[change.key] = change
		default:
			r.settings = change.settings
			maps.Copy(r.parts, change.parts)
		}
	}
	return c.Err
}

func appendRow(stored []byte, r *row) []byte {
	c := &wire.Codec{Data: stored}
	if len(stored) == 0 {
		wire.Int(c, new(version))
	}
	r.code(c)
	return c.Data
}

func (r *row) code(c *wire.Codec) {
	wire.String(c, &r.partition)
	wire.String(c, &r.queue)
	wire.Bool(c, &r.gone)
	wire.Int(c, &r.since)
	wire.Bool(c, &r.leaf)
	wire.String(c, &r.policy)
	wire.Int(c, &r.weight)
	wire.Map(c, &r.parts, func(c *wire.Codec, p *part) {
		wire.Int(c, &p.since)
		wire.String(c, &p.source)
		p.before.Code(c)
		p.now.Code(c)
	})
}
