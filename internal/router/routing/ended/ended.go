// Package ended remembers how requests ended, and forgets the oldest first. There may be millions, so each is found by a hash of its names.
package ended

import (
	"slices"

	"github.com/cespare/xxhash/v2"

	"example.com/allot/internal/wire"
	"example.com/allot/schemas"
)

// Key stands for a request's app and id.
type Key [2]uint64

// KeyOf returns a request's key. Keys are stored, so this must never change.
func KeyOf(app, id string) Key {
	var buffer [128]byte
	// No name holds a control character, so no two pairs of names give the same bytes.
	names := append(append(append(buffer[:0], app...), 0), id...)
	return Key{xxhash.Sum64(names), xxhash.Sum64(append(names, 1))}
}

// Result says how a request ended. The numbers are stored.
type Result uint8

// A request has failed if any container has, and else is cancelled if any was.
const (
	Succeeded Result = iota
	Failed
	Cancelled
	Skipped
)

// ResultOf reads a done.
func ResultOf(d *schemas.Done) Result {
	switch {
	case d.Skipped:
		return Skipped
	case d.Failed > 0:
		return Failed
	case d.Cancelled > 0:
		return Cancelled
	}
	return Succeeded
}

// Meets reports whether a child that names this condition may run.
func (r Result) Meets(on schemas.Condition) bool {
	switch on {
	case schemas.OnEnded:
		return true
	case schemas.OnFailed:
		return r == Failed || r == Cancelled
	}
	return r == Succeeded
}

// Ending is the result as a cell is told it.
func (r Result) Ending() schemas.Ending {
	return [...]schemas.Ending{schemas.EndedSucceeded, schemas.EndedFailed, schemas.EndedCancelled, schemas.EndedSkipped}[r]
}

// String completes a sentence about the request.
func (r Result) String() string {
	return [...]string{"succeeded", "failed", "was cancelled", "was skipped"}[r]
}

// Record is what is remembered of one request.
type Record struct {
	Key    Key
	At     schemas.Time
	Digest uint64
	Queue  string
	Result Result
}

// Code writes or reads the record.
func (r *Record) Code(c *wire.Codec) {
	wire.Ints(c, &r.Key[0], &r.Key[1], &r.Digest)
	wire.Int(c, &r.At)
	wire.String(c, &r.Queue)
	wire.Int(c, &r.Result)
}

// chunkSize keeps a long memory from being copied as it grows.
const chunkSize = 1024

// Memory holds records in the order in which they were added. The zero Memory is empty.
type Memory struct {
	// chunks are full but for the last, and a record in one is never overwritten. The first begins at position base.
	chunks [][]Record
	base   int
	// first is the position of the oldest record, and next that of the one to come.
	first, next int
	positions   map[Key]int
}

// Len counts the records.
func (m *Memory) Len() int { return m.next - m.first }

func (m *Memory) at(position int) *Record {
	offset := position - m.base
	return &m.chunks[offset/chunkSize][offset%chunkSize]
}

// Add remembers a record, which hides any earlier one with its key.
func (m *Memory) Add(r Record) {
	if m.positions == nil {
		m.positions = map[Key]int{}
	}
	if m.next-m.base == len(m.chunks)*chunkSize {
		m.chunks = append(m.chunks, nil)
	}
	last := &m.chunks[len(m.chunks)-1]
	*last = append(*last, r)
	m.positions[r.Key] = m.next
	m.next++
}

// Find returns the record with a key, or nil. Do not change it.
func (m *Memory) Find(app, id string) *Record {
	if m.Len() == 0 {
		return nil
	}
	position, found := m.positions[KeyOf(app, id)]
	if !found {
		return nil
	}
	return m.at(position)
}

// CountUntil counts the oldest records that are no later than a time, up to a limit.
func (m *Memory) CountUntil(until schemas.Time, most int) int {
	count := 0
	for count < min(most, m.Len()) && m.at(m.first+count).At <= until {
		count++
	}
	return count
}

// Forget drops so many of the oldest records.
func (m *Memory) Forget(count int) {
	for range min(count, m.Len()) {
		if key := m.at(m.first).Key; m.positions[key] == m.first {
			delete(m.positions, key)
		}
		m.first++
		if m.first-m.base == chunkSize {
			m.chunks[0] = nil
			m.chunks, m.base = m.chunks[1:], m.first
		}
	}
}

// Freeze returns the records as they are now, oldest first, without copying them. Nothing that is done later changes them.
func (m *Memory) Freeze() [][]Record {
	if m.Len() == 0 {
		return nil
	}
	frozen := slices.Clone(m.chunks)
	frozen[0] = frozen[0][m.first-m.base:]
	return frozen
}
