package faultsim

import (
	"cmp"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"iter"
	"maps"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"example.com/allot/internal/telemetry"
)

//nolint:gochecknoglobals // a test's flags must exist before it starts
var (
	firstSeed = flag.Uint64("seed", 1, "the first seed")
	seeds     = flag.Uint64("seeds", 0, "how many seeds to play; 0 is as many as CI plays")
	story     = flag.Bool("story", false, "print all that happens")
	twice     = flag.Bool("twice", false, "play each seed twice, and count those that repeat their run")
	child     = flag.Bool("child", false, "only print each seed's result, for the long run that started this process")
)

// progressEvery is how many seeds a long run plays between two lines of progress.
const progressEvery = 10_000

// simulation plays a seed in a bubble.
type simulation func(seed uint64, metrics *telemetry.Metrics, trace io.Writer) outcome

// played is the result of one seed, as a child process prints it.
type played struct {
	Seed    uint64
	Failure string
	Counts  counts
	// Repeated says that a second run wrote the same records at the same instants.
	Repeated bool
}

func TestNoFaultLosesOrChangesAnything(t *testing.T) {
	playSeeds(t, simulate, 500,
		"leaders fenced", "snapshots", "trims", "restores from a snapshot", "decisions delivered again",
		"journal records that continue an entry", "journal appends that missed their offset", "containers lost",
		"heartbeats made anew", "halts for a repair", "fault: full disks", "dead nodes lost under a quota or expiring logins",
		"records copied for a source",
	)
}

func TestSeedsThatOnceFailed(t *testing.T) {
	for seed, fault := range map[uint64]string{
		9322:  "engines that restarted before a gap fenced every repair of it",
		24885: "two invalid events had one place, in a topic that was made anew",
	} {
		for result := range playHere(t, simulate, seed, 1) {
			if result.Failure != "" {
				t.Errorf("seed %d, in which %s: %s", seed, fault, result.Failure)
			}
		}
	}
}

// playSeeds plays every seed, whichever fail. It also fails unless each thing that is expected has happened
// in the usual number of seeds: a simulation that no longer reaches them would pass, and prove little.
func playSeeds(t *testing.T, simulate simulation, usual uint64, expected ...string) {
	count := cmp.Or(*seeds, usual)
	results := playHere(t, simulate, *firstSeed, count)
	if *child {
		runtime.MemProfileRate = 0 // Nobody reads its samples, which take a fiftieth of the time.
		printResults(t, results)
		return
	}
	if count > batchSeeds && !*story {
		results = playInBatches(t, *firstSeed, count)
	}
	total, runs, repeated, began := counts{}, counts{}, 0, time.Now()
	var failed []uint64
	for result := range results {
		for name, times := range result.Counts {
			total[name] += times
			runs[name] += min(times, 1)
		}
		if result.Repeated {
			repeated++
		}
		if result.Failure != "" {
			failed = append(failed, result.Seed)
			t.Errorf("seed %d: %s\nto watch it: go test ./internal/testkit/faultsim -run %s -seed %d -seeds 1 -story", result.Seed, result.Failure, t.Name(), result.Seed)
		}
		if (result.Seed+1-*firstSeed)%progressEvery == 0 {
			t.Logf("up to seed %d in %v, and %d failed", result.Seed, time.Since(began).Round(time.Second), len(failed))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(total)) {
		t.Logf("%10d in %7d runs: %s", total[name], runs[name], name)
	}
	for _, name := range expected {
		if count >= usual && total[name] == 0 {
			t.Errorf("no run had %s", name)
		}
	}
	if *twice {
		t.Logf("%d seeds wrote the same records at the same instants both times", repeated)
	}
	t.Logf("of %d seeds from %d, %d failed: %v", count, *firstSeed, len(failed), failed)
}

func printResults(t *testing.T, results iter.Seq[played]) {
	for result := range results {
		err := json.NewEncoder(os.Stdout).Encode(result)
		if err != nil {
			t.Fatal(err)
		}
	}
}

// playHere plays seeds in this process.
func playHere(t *testing.T, simulate simulation, first, count uint64) iter.Seq[played] {
	return func(yield func(played) bool) {
		// On one thread an engine's goroutines mostly run in the same order each time.
		defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
		defer debug.SetGCPercent(debug.SetGCPercent(1000))
		metrics := telemetry.NewMetrics()
		for seed := first; seed < first+count; seed++ {
			left := play(t, simulate, seed, metrics)
			result := played{Seed: seed, Counts: left.counts}
			if *twice {
				again := play(t, simulate, seed, metrics)
				result.Repeated, left.err = again.digest == left.digest, cmp.Or(left.err, again.err)
			}
			if left.err != nil {
				result.Failure = left.err.Error()
			}
			if !yield(result) {
				return
			}
		}
	}
}

func play(t *testing.T, simulate simulation, seed uint64, metrics *telemetry.Metrics) (result outcome) {
	var trace io.Writer
	if *story {
		trace = t.Output()
	}
	defer func() {
		// The bubble panics if a goroutine outlives its engine.
		if leak := recover(); leak != nil {
			result.err = errors.Join(result.err, fmt.Errorf("%v", leak))
		}
	}()
	synctest.Test(t, func(*testing.T) { result = simulate(seed, metrics, trace) })
	return result
}
