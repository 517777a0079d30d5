package scheduler_test

import (
	"bytes"
	"errors"
	"fmt"
	"reflect"
	"testing"

	"example.com/allot/scheduler"
	"example.com/allot/scheduler/internal/shard"
	"example.com/allot/schemas"
)

// Shards run in parallel only from shard.ParallelFrom items on, which few generated rounds reach. The tests
// here stay above that, and fail unless it happened, so that the race detector has something to see.

// forEachShardCount passes the number of parallel runs that each large piece of work must make.
func forEachShardCount(t *testing.T, test func(t *testing.T, shards, parallel int)) {
	t.Parallel()
	for _, shards := range []int{1, 2, 7} {
		t.Run(fmt.Sprint(shards), func(t *testing.T) { test(t, shards, count(shards > 1)) })
	}
}

// largeRun returns rounds with many requests and outcomes each, and what one shard makes of them.
func largeRun() (batches run, results []scheduler.Result) {
	w := &world{
		dice: newDice(*firstSeed), s: scheduler.New(1), now: 1000, wide: true, muted: map[string]bool{},
		masters: 10, picky: 30, partitioned: 10, failing: 30, gangs: 15, timed: 60,
	}
	defer w.s.Close()
	for range 60 {
		w.addNode()
	}
	for range 5 {
		w.beat()
		for range shard.ParallelFrom {
			w.request()
			w.act()
		}
		b := scheduler.Batch{Now: w.now, HeardUntil: w.now, Inputs: w.inputs}
		result := w.s.Round(b)
		w.observe(result.Decisions)
		batches, results = append(batches, b), append(results, result)
		w.inputs, w.now = nil, w.now.Add(schemas.Second)
	}
	return batches, results
}

func TestShardsInParallelGiveTheSameRounds(t *testing.T) {
	batches, want := largeRun()
	forEachShardCount(t, func(t *testing.T, shards, parallel int) {
		s := newChecked(shards)
		defer s.Close()
		for i, b := range batches {
			if err := sameLines("the round", b, wholeOutput(s.Round(b)), wholeOutput(want[i])); err != nil {
				t.Fatal(err)
			}
		}
		if got := s.ParallelRuns(); got != parallel*len(batches) {
			t.Errorf("%d of %d rounds ran in parallel", got, len(batches))
		}
	})
}

// recordsOf returns the keys and values of a round's events. Some have no key, and some are cut short.
func recordsOf(t *testing.T, b scheduler.Batch) (keys, values [][]byte) {
	for i, input := range b.Inputs {
		if _, invalid := input.Event.(*schemas.EventError); invalid {
			continue
		}
		value, err := schemas.AppendEvent(nil, input.Event)
		if err != nil {
			t.Fatal(err)
		}
		if i%17 == 0 {
			value = value[:len(value)/2]
		}
		var key []byte
		if r, is := input.Event.(*schemas.Request); is {
			key = []byte(r.App)
		}
		keys, values = append(keys, key), append(values, value)
	}
	return keys, values
}

func TestShardsDecodeAsDecodeEventDoes(t *testing.T) {
	batches, _ := largeRun()
	forEachShardCount(t, func(t *testing.T, shards, parallel int) {
		s := scheduler.NewShards(shards)
		defer s.Close()
		var got, want []schemas.Event
		for _, b := range batches {
			keys, values := recordsOf(t, b)
			got = append(got, s.Decode(len(values), func(i int) (key, value []byte) { return keys[i], values[i] })...)
			for _, value := range values {
				event, err := schemas.DecodeEvent(value)
				if invalid, is := errors.AsType[*schemas.EventError](err); is {
					event = invalid
				}
				want = append(want, event)
			}
		}
		// All are compared at the end, so that it shows if a later call changes what an earlier one returned.
		if len(got) != len(want) || s.ParallelRuns() != parallel*len(batches) {
			t.Fatalf("%d events of %d, in %d parallel runs", len(got), len(want), s.ParallelRuns())
		}
		for i := range want {
			if !reflect.DeepEqual(got[i], want[i]) {
				t.Fatalf("event %d is %+v, want %+v", i, got[i], want[i])
			}
		}
	})
}

func TestShardsEncodeAsAppendDecisionDoes(t *testing.T) {
	_, results := largeRun()
	forEachShardCount(t, func(t *testing.T, shards, parallel int) {
		s := scheduler.NewShards(shards)
		defer s.Close()
		var got, want [][]byte
		for _, result := range results {
			for _, record := range s.Encode(result.Decisions) {
				got = append(got, bytes.Clone(record))
			}
			for _, d := range result.Decisions {
				want = append(want, schemas.AppendDecision(nil, d))
			}
		}
		if len(got) != len(want) || s.ParallelRuns() != parallel*len(results) {
			t.Fatalf("%d records of %d, in %d parallel runs", len(got), len(want), s.ParallelRuns())
		}
		for i := range want {
			if !bytes.Equal(got[i], want[i]) {
				t.Fatalf("record %d is %s, want %s", i, got[i], want[i])
			}
		}
	})
}

func TestShardsPassAPanicToTheCaller(t *testing.T) {
	forEachShardCount(t, func(t *testing.T, shards, parallel int) {
		g := shard.Start(shards)
		defer g.Stop()
		// The same group is used again after each panic, so none may leave anything behind.
		for failing := range shards {
			finished := make([]bool, shards)
			got := panicOf(func() {
				g.Run(shard.ParallelFrom, func(item int) uint64 { return uint64(item) << 57 }, func(number int, _ []int32) {
					if number == failing {
						panic(number)
					}
					finished[number] = true
				})
			})
			if got != failing {
				t.Errorf("shard %d panicked, and the caller saw %v", failing, got)
			}
			for number, done := range finished {
				if !done && number != failing {
					t.Errorf("the panic of shard %d came before shard %d had finished", failing, number)
				}
			}
		}
		if g.ParallelRuns != parallel*shards {
			t.Errorf("%d of %d runs were parallel", g.ParallelRuns, shards)
		}
	})
}

func panicOf(work func()) (value any) {
	defer func() { value = recover() }()
	work()
	return nil
}
