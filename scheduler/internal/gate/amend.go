package gate

import (
	"maps"
	"slices"

	"example.com/allot/internal/wire"
	"example.com/allot/schemas"
)

// amendments is what has been changed of a request since it was accepted.
type amendments struct {
	Held      bool
	heldSince schemas.Time
	// cancelled has, sorted, the indexes that were cancelled while they ran or before they started, or that ended in another cell.
	cancelled []int32
	// earlier has, by index, the terms of the running containers that started before an update.
	earlier map[int32]Terms
}

// Terms is what an update may change. A container keeps those with which it started.
type Terms struct {
	Priority         int32
	MaxRun, Expected schemas.Duration
}

// Open returns a gate for a request that has had none, and of which so many containers have waited since a time.
func Open(fresh int32, since schemas.Time) *Gate {
	g := &Gate{Arrived: true, Since: since}
	g.addUpTo(fresh, since)
	return g
}

// Hold closes the gate.
func (g *Gate) Hold(now schemas.Time) { g.Held, g.heldSince = true, now }

// Release ends a hold, and takes its time out of the waits of the containers that have never started.
func (g *Gate) Release(now schemas.Time) {
	g.Held, g.Since = false, g.WithoutHold(g.Since, now)
	for i := range g.batches {
		g.batches[i].since = g.WithoutHold(g.batches[i].since, now)
	}
}

// WithoutHold puts the start of a wait off by as long as it has been held.
func (g *Gate) WithoutHold(since, now schemas.Time) schemas.Time {
	return since + now - max(since, g.heldSince)
}

// HeldSince returns when the hold began.
func (g *Gate) HeldSince() schemas.Time { return g.heldSince }

// KeepTerms notes those of a running container, unless an earlier update has.
func (g *Gate) KeepTerms(index int32, t Terms) {
	if g.earlier == nil {
		g.earlier = map[int32]Terms{}
	}
	if _, kept := g.earlier[index]; !kept {
		g.earlier[index] = t
	}
}

// KeptTerms returns what KeepTerms has noted.
func (g *Gate) KeptTerms(index int32) (_ Terms, kept bool) {
	t, kept := g.earlier[index]
	return t, kept
}

// DropTerms follows the end of a container.
func (g *Gate) DropTerms(index int32) { delete(g.earlier, index) }

// Cancels reports whether an index is not to start, or not again.
func (g *Gate) Cancels(index int32) bool {
	_, found := slices.BinarySearch(g.cancelled, index)
	return found
}

// Cancel is given sorted indexes that it has not had before, and the lowest that has never started.
// It takes those that have never started out of Fresh, which the next Pass puts right, and counts them.
func (g *Gate) Cancel(indexes []int32, next int32) (fresh int32) {
	passed, _ := slices.BinarySearch(g.cancelled, next)
	// The batch at has the containers whose places in line are before end, and in no earlier batch.
	at, end := -1, int32(0)
	for _, index := range indexes {
		if index < next {
			continue
		}
		fresh++
		before, _ := slices.BinarySearch(g.cancelled, index)
		place := index - next - int32(before-passed)
		for place >= end && at+1 < len(g.batches) {
			at++
			end += g.batches[at].count
		}
		if place < end {
			g.batches[at].count--
			g.batched--
		}
	}
	g.batches = slices.DeleteFunc(g.batches, func(b batch) bool { return b.count == 0 })
	g.cancelled = append(g.cancelled, indexes...)
	slices.Sort(g.cancelled)
	g.Fresh -= fresh
	return fresh
}

// Skip is Cancel for a request of which nothing has started.
func (g *Gate) Skip(over schemas.IndexSet) (count int32) {
	indexes := make([]int32, 0, over.Len())
	for index := range over.End() {
		if over.Has(index) {
			indexes = append(indexes, int32(index))
		}
	}
	return g.Cancel(indexes, 0)
}

func (x *amendments) codeAmendments(c *wire.Codec) {
	wire.Bool(c, &x.Held)
	wire.Int(c, &x.heldSince)
	wire.Slice(c, &x.cancelled, wire.Int)
	indexes := slices.Sorted(maps.Keys(x.earlier))
	if c.Reading {
		x.earlier = map[int32]Terms{}
	}
	wire.Slice(c, &indexes, func(c *wire.Codec, index *int32) {
		wire.Int(c, index)
		t := x.earlier[*index]
		t.Code(c)
		x.earlier[*index] = t
	})
}

// Code stores or reads the terms.
func (t *Terms) Code(c *wire.Codec) {
	wire.Int(c, &t.Priority)
	wire.Ints(c, &t.MaxRun, &t.Expected)
}
