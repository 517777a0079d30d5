package faultsim

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"testing"

	"example.com/allot/internal/telemetry"
)

// batchSeeds is how many seeds one process plays.
const batchSeeds = 500

// playInBatches gives the results in order of seed, from a child process on each core. So each simulation
// keeps its one thread, memory stays level, and a panic or a hang in an engine costs only its own seed.
func playInBatches(t *testing.T, first, count uint64) iter.Seq[played] {
	return func(yield func(played) bool) {
		batches := make(chan chan []played, runtime.GOMAXPROCS(0))
		go func() {
			defer close(batches)
			for from, end := first, first+count; from < end; from += batchSeeds {
				batch := make(chan []played, 1)
				select {
				case batches <- batch:
				case <-t.Context().Done():
					return
				}
				go func() { batch <- playBatch(t, from, min(from+batchSeeds, end)) }()
			}
		}()
		for batch := range batches {
			for _, result := range <-batch {
				if !yield(result) {
					return
				}
			}
		}
	}
}

// playBatch blames a child's death on the first seed that it left unplayed, and starts another at the next.
func playBatch(t *testing.T, from, end uint64) (results []played) {
	for next := from; next < end; next = from + uint64(len(results)) {
		cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$", "-test.timeout=10m",
			"-child", fmt.Sprint("-seed=", next), fmt.Sprint("-seeds=", end-next), fmt.Sprint("-twice=", *twice))
		var complaints strings.Builder
		cmd.Stderr = &complaints
		printed, err := cmd.Output()
		for line := range bytes.Lines(printed) {
			var result played
			if json.Unmarshal(line, &result) == nil { // The other lines are the testing package's.
				results = append(results, result)
			}
		}
		if unplayed := from + uint64(len(results)); unplayed < end {
			results = append(results, played{Seed: unplayed, Failure: fmt.Sprintf("its process ended: %v\n%.8000s", err, complaints.String())})
		}
	}
	return results
}

func TestALongRunGoesOnPastFailuresAndPanics(t *testing.T) {
	const first, count, failing, panicking = 7, 2*batchSeeds + 3, 9, batchSeeds + 20
	if *child {
		playSeeds(t, func(seed uint64, _ *telemetry.Metrics, _ io.Writer) outcome {
			switch seed {
			case failing:
				return outcome{err: errors.New("a rule is broken")}
			case panicking:
				go panic("in an engine")
			}
			return outcome{}
		}, count)
		return
	}
	var failed []uint64
	next := uint64(first)
	for result := range playInBatches(t, first, count) {
		if result.Seed != next {
			t.Fatalf("seed %d came in place of %d", result.Seed, next)
		}
		next++
		if result.Failure != "" {
			failed = append(failed, result.Seed)
		}
	}
	if next != first+count || !slices.Equal(failed, []uint64{failing, panicking}) {
		t.Errorf("it stopped before seed %d, and these failed: %v", next, failed)
	}
}
