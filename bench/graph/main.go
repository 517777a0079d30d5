// Command graph times the scheduler on one app whose requests depend on each other, at a size and at a tenth of it.
// It prints a table for docs/performance.md. A time covers all rounds, from the first request to the last done.
package main

import (
	"flag"
	"fmt"
	"log"
	"runtime/debug"
	"slices"
	"strconv"
	"time"

	"example.com/allot/internal/heap"
	"example.com/allot/scheduler"
	"example.com/allot/schemas"
)

// roundEvents is about what one poll of a busy broker brings.
const roundEvents = 1000

// load is a graph, the order in which it arrives, and how its first request ends. All others succeed if they run.
type load struct {
	shape, order string
	first        schemas.Status
}

func main() {
	log.SetFlags(0)
	size := flag.Int("requests", 1_000_000, "requests in the larger graph")
	runs := flag.Int("runs", 3, "runs of each graph, of which the median counts")
	flag.Parse()
	if *size < 10 || *runs < 1 {
		log.Fatal("-requests must be at least 10, and -runs at least 1")
	}
	heap.Pace()
	fmt.Printf("| graph | arrival | its root | %d requests, s | %d requests, s | ratio |\n|---|---|---|--:|--:|--:|\n", *size/10, *size)
	for _, shape := range []string{"chain", "fan"} {
		for _, order := range []string{"parents first", "children first"} {
			for _, first := range []schemas.Status{schemas.StatusSucceeded, schemas.StatusFailed} {
				l := load{shape, order, first}
				small, large := l.median(*size/10, *runs), l.median(*size, *runs)
				fmt.Printf("| %s | %s | %s | %.2f | %.2f | %.1f |\n", shape, order, first, small, large, large/small)
			}
		}
	}
}

func (l load) median(size, runs int) float64 {
	var seconds []float64
	for range runs {
		// No run may profit from the memory of the one before.
		debug.FreeOSMemory()
		seconds = append(seconds, l.run(size).Seconds())
	}
	slices.Sort(seconds)
	return seconds[runs/2]
}

// run sends the whole graph, and only then lets containers end.
func (l load) run(size int) time.Duration {
	r := &runner{Scheduler: scheduler.New(1)}
	defer r.Close()
	config := schemas.DefaultConfig()
	config.SilentAfter, config.NodeTimeout = schemas.Never, schemas.Never
	config.Budgets.OpenRequests, config.Budgets.RequestBytes = 2*int64(size), 1000*int64(size)
	r.round([]scheduler.Input{
		{Event: &schemas.Configure{Config: config}},
		{Event: &schemas.Heartbeat{Node: "n", Capacity: schemas.Resources{schemas.VCores: roundEvents}}},
	})
	for from := 0; from < size; from += roundEvents {
		var inputs []scheduler.Input
		for i := from; i < min(from+roundEvents, size); i++ {
			inputs = append(inputs, scheduler.Input{Event: l.request(i, size)})
		}
		r.round(inputs)
	}
	for status := l.first; len(r.running) > 0; status = schemas.StatusSucceeded {
		var inputs []scheduler.Input
		for _, name := range r.running {
			inputs = append(inputs, scheduler.Input{Event: &schemas.Outcome{Container: name, Status: status}})
		}
		r.running = r.running[:0]
		r.round(inputs)
	}
	if r.done != size || r.succeeded != 0 && l.first == schemas.StatusFailed || r.succeeded != size && l.first == schemas.StatusSucceeded {
		log.Fatalf("%v: of %d requests %d are done, and %d succeeded", l, size, r.done, r.succeeded)
	}
	return r.took
}

// request returns the one that is sent in some place.
func (l load) request(place, size int) *schemas.Request {
	number := place
	if l.order == "children first" {
		number = size - 1 - place
	}
	e := &schemas.Request{App: "graph", ID: strconv.Itoa(number), User: "ana", Resources: schemas.Resources{schemas.VCores: 1}}
	switch {
	case number == 0:
	case l.shape == "chain":
		e.After = []schemas.Parent{{ID: strconv.Itoa(number - 1)}}
	default:
		e.After = []schemas.Parent{{ID: "0"}}
	}
	return e
}

// runner drives a scheduler, and keeps the time inside its rounds.
type runner struct {
	*scheduler.Scheduler
	took            time.Duration
	running         []string
	done, succeeded int
}

// round goes on until all is placed that can be.
func (r *runner) round(inputs []scheduler.Input) {
	for more := true; more; inputs = nil {
		began := time.Now()
		result := r.Round(scheduler.Batch{Now: r.Now() + 1, HeardUntil: r.Now() + 1, Inputs: inputs})
		r.took += time.Since(began)
		more = result.More
		for _, decision := range result.Decisions {
			switch d := decision.(type) {
			case *schemas.Allocate:
				r.running = append(r.running, d.Container)
			case *schemas.Done:
				r.done++
				r.succeeded += d.Succeeded
			}
		}
	}
}
