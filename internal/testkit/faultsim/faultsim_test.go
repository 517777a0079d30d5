package faultsim

import (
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
	seeds     = flag.Uint64("seeds", 500, "how many seeds to play")
	story     = flag.Bool("story", false, "print all that happens")
	twice     = flag.Bool("twice", false, "play each seed twice, and count those that repeat their run")
)

func play(t *testing.T, seed uint64, metrics *telemetry.Metrics) (result outcome) {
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
			t.Fatalf("seed %d: %v\nto watch it: go test ./internal/testkit/faultsim -seed %d -seeds 1 -story", seed, result.err, seed)
		}
	}()
	synctest.Test(t, func(*testing.T) { result = simulate(seed, metrics, trace) })
	return result
}

func TestNoFaultLosesOrChangesAnything(t *testing.T) {
	// On one thread an engine's goroutines mostly run in the same order each time.
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	defer debug.SetGCPercent(debug.SetGCPercent(1000))
	metrics, total, runs, repeated := telemetry.NewMetrics(), counts{}, counts{}, 0
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		result := play(t, seed, metrics)
		for name, count := range result.counts {
			total[name] += count
			runs[name] += min(count, 1)
		}
		if *twice && play(t, seed, metrics).digest == result.digest {
			repeated++
		}
	}
	t.Logf("%d seeds from %d:", *seeds, *firstSeed)
	for _, name := range slices.Sorted(maps.Keys(total)) {
		t.Logf("%10d in %7d runs: %s", total[name], runs[name], name)
	}
	// A simulation that no longer reaches these would pass, and prove little.
	for _, name := range []string{
		"leaders fenced", "snapshots", "trims", "restores from a snapshot", "decisions delivered again",
		"journal records that continue an entry", "journal appends that missed their offset", "containers lost",
		"heartbeats made anew", "halts for a repair", "fault: full disks", "dead nodes lost under a quota or expiring logins",
		"records copied for a source",
	} {
		if *seeds >= 200 && total[name] == 0 {
			t.Errorf("no run had %s", name)
		}
	}
	if *twice {
		t.Logf("%d seeds wrote the same records at the same instants both times", repeated)
	}
}
