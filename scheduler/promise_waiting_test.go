package scheduler_test

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"example.com/allot/bench/waiting"
	"example.com/allot/schemas"
)

var waitingLoads = flag.String("waiting", "", "count all the waiting loads whose names match this `pattern`, and not a sample") //nolint:gochecknoglobals // flags are global

// Counts of statements stand in for time, as they do for gangs.
func TestWaitingCostsOthersNothing(t *testing.T) {
	t.Parallel()
	counting := filepath.Join(t.TempDir(), "count.exe")
	mustRun(t, "go", "build", "-o", counting, "-covermode=atomic", "-coverpkg=./...,./testdata/count,slices,maps,sort", "./testdata/count")

	names := chosenWaitingLoads()
	cmd := exec.CommandContext(t.Context(), counting)
	cmd.Stdin, cmd.Stderr = strings.NewReader(strings.Join(names, "\n")), t.Output()
	cmd.Env = append(os.Environ(), "GOCOVERDIR="+t.TempDir())
	output, err := cmd.Output()
	if err != nil {
		t.Fatal(err)
	}
	counts := strings.NewReader(string(output))
	for _, name := range names {
		var short, long float64
		if _, err := fmt.Fscan(counts, &short, &long); err != nil || short == 0 {
			t.Fatalf("%s: nothing was counted: %v", name, err)
		}
		if long > 2*short {
			t.Errorf("%s: ten times the backlog runs %.1f times the statements (%.0f and %.0f)", name, long/short, short, long)
		}
	}
}

// chosenWaitingLoads takes every eleventh load unless told otherwise. Each cause then has two, in settings and spreads that vary.
func chosenWaitingLoads() (names []string) {
	pattern := regexp.MustCompile(*waitingLoads)
	for i, load := range waiting.Loads() {
		if name := load.String(); pattern.MatchString(name) && (*waitingLoads != "" || i%11 == 0) && !ranksAllAgain(load) {
			names = append(names, name)
		}
	}
	return names
}

// ranksAllAgain is true where the promise does not hold. A node that joins changes the rank
// of every queue and user that holds something, and the bounds of every queue at or below a min or a max.
func ranksAllAgain(load waiting.Load) bool {
	switch reason := load.Cause.Reason; {
	case load.Setting != waiting.Joining:
		return false
	case load.Spread == waiting.ManyUsers:
		return reason == schemas.WaitUserLimit
	default:
		return load.Spread == waiting.ManyQueues && slices.Contains([]schemas.WaitReason{schemas.WaitQueueMax, schemas.WaitUserLimit, schemas.WaitMasterLimit}, reason)
	}
}
