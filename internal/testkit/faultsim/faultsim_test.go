package faultsim

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"io"
	"maps"
	"runtime"
	"runtime/debug"
	"slices"
	"testing"
	"testing/synctest"

	"example.com/allot/internal/telemetry"
)

//nolint:gochecknoglobals // a test's flags must exist before it starts
var (
	firstSeed = flag.Uint64("seed", 1, "the first seed")
	seeds     = flag.Uint64("seeds", 0, "how many seeds to play; 0 is as many as CI plays")
	story     = flag.Bool("story", false, "print all that happens")
	twice     = flag.Bool("twice", false, "play each seed twice, and count those that repeat their run")
)

// simulation plays a seed in a bubble.
type simulation func(seed uint64, metrics *telemetry.Metrics, trace io.Writer) outcome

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
		if result.err != nil {
			t.Fatalf("seed %d: %v\nto watch it: go test ./internal/testkit/faultsim -run %s -seed %d -seeds 1 -story", seed, result.err, t.Name(), seed)
		}
	}()
	synctest.Test(t, func(*testing.T) { result = simulate(seed, metrics, trace) })
	return result
}

func TestNoFaultLosesOrChangesAnything(t *testing.T) {
	playSeeds(t, simulate, 500,
		"leaders fenced", "snapshots", "trims", "restores from a snapshot", "decisions delivered again",
		"journal records that continue an entry", "journal appends that missed their offset", "containers lost",
		"heartbeats made anew", "halts for a repair", "fault: full disks", "dead nodes lost under a quota or expiring logins",
		"records copied for a source",
	)
}

// playSeeds fails unless each thing that is expected has happened in the usual number of seeds.
// A simulation that no longer reaches them would pass, and prove little.
func playSeeds(t *testing.T, simulate simulation, usual uint64, expected ...string) {
	count := cmp.Or(*seeds, usual)
	// On one thread an engine's goroutines mostly run in the same order each time.
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	defer debug.SetGCPercent(debug.SetGCPercent(1000))
	metrics, total, runs, repeated := telemetry.NewMetrics(), counts{}, counts{}, 0
	for seed := *firstSeed; seed < *firstSeed+count; seed++ {
		result := play(t, simulate, seed, metrics)
		for name, times := range result.counts {
			total[name] += times
			runs[name] += min(times, 1)
		}
		if *twice && play(t, simulate, seed, metrics).digest == result.digest {
			repeated++
		}
	}
	t.Logf("%d seeds from %d:", count, *firstSeed)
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
}
