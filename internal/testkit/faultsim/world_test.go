package faultsim

import (
	"cmp"
	"container/heap"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"sync"
	"testing/synctest"
	"time"
)

// world is the clock, the dice and the agenda of one run. Only post is for other goroutines.
type world struct {
	dice   *rand.Rand
	began  time.Time
	agenda agenda
	trace  io.Writer // or nil
	counts counts
	faults []error
	// standing says what the checker makes of the run so far.
	standing func() any
	// digest covers every record, with its place and the instant at which it landed.
	digest uint64
	// ledAt is when a process last took the lead.
	ledAt time.Duration
	// started counts the processes, and so numbers them.
	started int
	// calmAt is when the last fault ends. From then on the run is calm.
	calmAt time.Duration
	calm   bool

	mu    sync.Mutex
	inbox []note
	wake  chan struct{}
}

// counts says how often each thing happened.
type counts map[string]int

// note is what a process wants done. Notes of one instant are taken in the order
// of their names, and not in that in which their goroutines happened to run.
type note struct {
	process, partition int
	what, topic        string
	do                 func()
}

func newWorld(seed uint64, trace io.Writer) *world {
	return &world{dice: rand.New(rand.NewPCG(seed, 0)), began: time.Now(), trace: trace, counts: counts{}, calmAt: stormLength, wake: make(chan struct{}, 1)}
}

func (w *world) now() time.Duration { return time.Since(w.began) }

func (w *world) chance(p float64) bool { return w.dice.Float64() < p }

// between is exact to a nanosecond, so that two things hardly ever share an instant.
func (w *world) between(least, most time.Duration) time.Duration {
	return least + time.Duration(w.dice.Int64N(int64(most-least)))
}

func pick[T any](w *world, among ...T) T { return among[w.dice.IntN(len(among))] }

func (w *world) after(d time.Duration, do func()) { heap.Push(&w.agenda, item{w.now() + d, do}) }

func (w *world) tell(format string, args ...any) {
	if w.trace != nil {
		fmt.Fprintf(w.trace, "%10.6f %s\n", w.now().Seconds(), fmt.Sprintf(format, args...))
	}
}

func (w *world) fail(format string, args ...any) {
	w.tell("FAULT: "+format, args...)
	w.faults = append(w.faults, fmt.Errorf(format, args...))
}

func (w *world) post(n note) {
	w.mu.Lock()
	w.inbox = append(w.inbox, n)
	w.mu.Unlock()
	select {
	case w.wake <- struct{}{}:
	default:
	}
}

// runUntil works through the agenda, and reports whether done came true within patience.
func (w *world) runUntil(patience time.Duration, done func() bool) bool {
	deadline, timer := w.now()+patience, time.NewTimer(patience)
	defer timer.Stop()
	for {
		synctest.Wait()
		if w.takeNotes() {
			continue
		}
		now, next := w.now(), deadline
		if len(w.agenda) > 0 {
			next = min(next, w.agenda[0].at)
		}
		switch {
		case done():
			return true
		case now >= deadline:
			return false
		case next <= now:
			heap.Pop(&w.agenda).(item).do()
		default:
			timer.Reset(next - now)
			select {
			case <-timer.C:
				// Time moves only while every engine is at rest, so this need not wait for them again.
				if next < deadline {
					heap.Pop(&w.agenda).(item).do()
				}
			case <-w.wake:
			}
		}
	}
}

func (w *world) takeNotes() (some bool) {
	w.mu.Lock()
	notes := w.inbox
	w.inbox = nil
	w.mu.Unlock()
	slices.SortStableFunc(notes, func(a, b note) int {
		return cmp.Or(cmp.Compare(a.process, b.process), cmp.Compare(a.what, b.what), cmp.Compare(a.topic, b.topic), cmp.Compare(a.partition, b.partition))
	})
	for _, n := range notes {
		n.do()
	}
	return len(notes) > 0
}

type item struct {
	at time.Duration
	do func()
}

// agenda is a heap with the earliest first.
type agenda []item

func (a agenda) Len() int           { return len(a) }
func (a agenda) Less(i, j int) bool { return a[i].at < a[j].at }
func (a agenda) Swap(i, j int)      { a[i], a[j] = a[j], a[i] }
func (a *agenda) Push(it any)       { *a = append(*a, it.(item)) }

func (a *agenda) Pop() any {
	last := (*a)[len(*a)-1]
	*a = (*a)[:len(*a)-1]
	return last
}
