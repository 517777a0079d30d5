package scheduler_test

import (
	"flag"
	"fmt"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"example.com/allot/scheduler"
	"example.com/allot/schemas"
)

//nolint:gochecknoglobals // flags are global
var (
	seedCount = flag.Int("seeds", 48, "how many generated runs each property is held to")
	firstSeed = flag.Int("seed", 1, "the seed of the first generated run")
)

// shrinkEffort bounds the work of shrinking a failure. The twin's grows with the square of a run's events.
const shrinkEffort = 5_000_000

// forEachRun holds a property to many runs, and shrinks the first that breaks it.
func forEachRun(t *testing.T, unstored bool, property func(seed int, batches run) error) {
	t.Parallel()
	for seed := *firstSeed; seed < *firstSeed+*seedCount; seed++ {
		judge := func(batches run) (err error) {
			defer panicAsError(&err)
			return property(seed, batches)
		}
		batches, err := generate(seed, unstored)
		if err != nil {
			// If the panic was the scheduler's, the property meets it too, and the run is shrunk.
			t.Errorf("-seed %d -seeds 1: generating the run: %v", seed, err)
		}
		if err := judge(batches); err != nil {
			t.Errorf("-seed %d -seeds 1: %v", seed, err)
			effort := 0
			batches = batches.shrink(func(smaller run) bool {
				events := len(smaller)
				for _, b := range smaller {
					events += len(b.Inputs)
				}
				effort += events * events
				return effort < shrinkEffort && judge(smaller) != nil
			})
			t.Fatalf("shrunk: %v\nthe run, for allot replay:\n%v", judge(batches), batches)
		}
		if t.Failed() {
			return
		}
	}
}

// panicAsError must be deferred.
func panicAsError(err *error) {
	if value := recover(); value != nil {
		*err = fmt.Errorf("panic: %v\n%s", value, debug.Stack())
	}
}

// shrink leaves out every round and event that the failure does not need.
func (r run) shrink(fails func(run) bool) run {
	for range 2 {
		r = leaveOut(r, fails)
		for i := range r {
			r[i].Inputs = leaveOut(r[i].Inputs, func(inputs []scheduler.Input) bool {
				smaller := slices.Clone(r)
				smaller[i].Inputs = inputs
				return fails(smaller)
			})
		}
	}
	return r
}

func leaveOut[List ~[]T, T any](list List, fails func(List) bool) List {
	for size := (len(list) + 1) / 2; size > 0; size /= 2 {
		for end := len(list); end >= size; end -= size {
			if smaller := slices.Concat(list[:end-size], list[end:]); fails(smaller) {
				list = smaller
			}
		}
	}
	return list
}

// String gives the run as JSON Lines. What they cannot say follows the round as a line that replay refuses.
func (r run) String() string {
	var text strings.Builder
	for _, b := range r {
		for _, input := range b.Inputs {
			if line, err := schemas.AppendEvent(nil, input.Event); err == nil {
				source := strings.Repeat(`"source":"`+input.Source+`",`, count(input.Source != ""))
				fmt.Fprintf(&text, "{\"time\":%d,%s%s\n", int64(b.Now), source, line[1:])
			}
			if input.Stamp != b.Now {
				text.WriteString("# that heartbeat was overtaken\n")
			}
		}
		if len(b.Inputs) == 0 {
			fmt.Fprintf(&text, "{\"time\":%d,\"type\":\"tick\"}\n", int64(b.Now))
		}
		if b.HeardUntil != b.Now || b.Relisten || b.Deaf > 0 {
			fmt.Fprintf(&text, "# heard until %d, deaf for %v, relisten %t\n", int64(b.HeardUntil), b.Deaf, b.Relisten)
		}
	}
	return text.String()
}
