// Package timer orders things by a time that the caller supplies. It reads no clock.
package timer

import (
	"container/heap"

	"example.com/allot/schemas"
)

// Timer is one thing's place in a Heap. The zero Timer is not set.
type Timer[T any] struct {
	owner T
	at    schemas.Time
	tie   uint64
	place int // in the heap, from 1
}

// At returns the timer's time, or 0, and whether it is set.
func (t *Timer[T]) At() (schemas.Time, bool) { return t.at, t.place > 0 }

// Heap holds timers, earliest first. The zero Heap is empty.
type Heap[T any] struct{ timers byTime[T] }

// Set starts or moves a timer. Of timers with one time, that with the lowest tie is first.
func (h *Heap[T]) Set(t *Timer[T], owner T, at schemas.Time, tie uint64) {
	t.owner, t.at, t.tie = owner, at, tie
	if t.place == 0 {
		heap.Push(&h.timers, t)
	} else {
		heap.Fix(&h.timers, t.place-1)
	}
}

// Clear stops a timer, which may be nil or not set.
func (h *Heap[T]) Clear(t *Timer[T]) {
	if t != nil && t.place > 0 {
		heap.Remove(&h.timers, t.place-1)
	}
}

// Len counts the timers that are set.
func (h *Heap[T]) Len() int { return len(h.timers) }

// First returns the owner of the earliest timer. There must be one.
func (h *Heap[T]) First() T { return h.timers[0].owner }

// Next returns the earliest time, plus delay, or a time that never comes.
func (h *Heap[T]) Next(delay schemas.Duration) schemas.Time {
	if len(h.timers) == 0 {
		return schemas.Time(schemas.Never)
	}
	return h.timers[0].at.Add(delay)
}

// Due stops each timer whose time, plus delay, is not after now, and yields its owner.
func (h *Heap[T]) Due(delay schemas.Duration, now schemas.Time) func(yield func(T) bool) {
	return func(yield func(T) bool) {
		for h.Next(delay) <= now {
			owner := h.timers[0].owner
			h.Clear(h.timers[0])
			if !yield(owner) {
				return
			}
		}
	}
}

type byTime[T any] []*Timer[T]

func (b byTime[T]) Len() int { return len(b) }

func (b byTime[T]) Less(i, j int) bool {
	return b[i].at < b[j].at || b[i].at == b[j].at && b[i].tie < b[j].tie
}

func (b byTime[T]) Swap(i, j int) {
	b[i], b[j] = b[j], b[i]
	b[i].place, b[j].place = i+1, j+1
}

func (b *byTime[T]) Push(timer any) {
	t := timer.(*Timer[T])
	*b = append(*b, t)
	t.place = len(*b)
}

func (b *byTime[T]) Pop() any {
	last := len(*b) - 1
	t := (*b)[last]
	(*b)[last], *b, t.place, t.at = nil, (*b)[:last], 0, 0
	return t
}
