// Package timer orders things by a time that the caller supplies. It reads no clock.
package timer

import (
	"iter"

	"example.com/allot/scheduler/internal/rows"
	"example.com/allot/schemas"
)

// Never is later than any time.
const Never = schemas.Time(schemas.Never)

// Heap holds at most one timer for each id, earliest first. The zero Heap is empty.
//
// Where the delay is a setting, a heap holds starting times and the caller passes the delay
// when it asks. A new configuration then moves all the timers at no cost.
type Heap[I rows.ID] struct {
	timers []timer[I]
	// places has each timer's position in the heap, counted from 1.
	places rows.Column[I, int32]
}

type timer[I rows.ID] struct {
	at  schemas.Time
	tie uint64
	id  I
}

func (t *timer[I]) before(other *timer[I]) bool {
	return t.at < other.at || t.at == other.at && t.tie < other.tie
}

// Len counts the timers that are set.
func (h *Heap[I]) Len() int { return len(h.timers) }

// First returns the id of the earliest timer. There must be one.
func (h *Heap[I]) First() I { return h.timers[0].id }

// position returns where an id's timer is in the heap, or -1.
func (h *Heap[I]) position(id I) int {
	if place := h.places.Peek(id); place != nil {
		return int(*place) - 1
	}
	return -1
}

// At returns the time of an id's timer, and whether it is set.
func (h *Heap[I]) At(id I) (schemas.Time, bool) {
	position := h.position(id)
	if position < 0 {
		return 0, false
	}
	return h.timers[position].at, true
}

// Set starts or moves a timer. Of timers with one time, that with the lowest tie is first.
func (h *Heap[I]) Set(id I, at schemas.Time, tie uint64) {
	position := h.position(id)
	if position < 0 {
		position = len(h.timers)
		h.timers = append(h.timers, timer[I]{})
	}
	h.settle(position, timer[I]{at, tie, id})
}

// SetNoLaterThan is Set, unless the timer is set already and no later.
func (h *Heap[I]) SetNoLaterThan(id I, at schemas.Time, tie uint64) {
	if earlier, set := h.At(id); !set || at < earlier {
		h.Set(id, at, tie)
	}
}

// Clear stops an id's timer, if it is set.
func (h *Heap[I]) Clear(id I) {
	position := h.position(id)
	if position < 0 {
		return
	}
	h.places.Clear(id)
	last := h.timers[len(h.timers)-1]
	h.timers = h.timers[:len(h.timers)-1]
	if position < len(h.timers) {
		h.settle(position, last)
	}
}

// settle puts a timer into the hole at a position, after moving the hole to where the timer belongs.
func (h *Heap[I]) settle(hole int, t timer[I]) {
	for parent := (hole - 1) / 2; hole > 0 && t.before(&h.timers[parent]); parent = (hole - 1) / 2 {
		h.put(hole, h.timers[parent])
		hole = parent
	}
	for child := 2*hole + 1; child < len(h.timers); child = 2*hole + 1 {
		if child+1 < len(h.timers) && h.timers[child+1].before(&h.timers[child]) {
			child++
		}
		if !h.timers[child].before(&t) {
			break
		}
		h.put(hole, h.timers[child])
		hole = child
	}
	h.put(hole, t)
}

func (h *Heap[I]) put(position int, t timer[I]) {
	h.timers[position] = t
	*h.places.At(t.id) = int32(position + 1)
}

// Next returns the earliest time plus delay, or Never.
func (h *Heap[I]) Next(delay schemas.Duration) schemas.Time {
	if len(h.timers) == 0 {
		return Never
	}
	return h.timers[0].at.Add(delay)
}

// Due stops each timer whose time plus delay is not after now, and yields its id.
func (h *Heap[I]) Due(delay schemas.Duration, now schemas.Time) iter.Seq[I] {
	return func(yield func(I) bool) {
		for h.Next(delay) <= now {
			id := h.First()
			h.Clear(id)
			if !yield(id) {
				return
			}
		}
	}
}
