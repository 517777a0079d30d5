//go:build shared

package main

import (
	"bufio"
	"crypto/sha256"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"example.com/allot/internal/testkit/check"
	"example.com/allot/schemas"
)

// eachRecordIn decodes a file of JSON Lines, and returns its digest.
func eachRecordIn[R any](t *testing.T, path string, decode func([]byte) (R, error), take func(R)) string {
	t.Helper()
	file, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	digest := sha256.New()
	lines := bufio.NewScanner(io.TeeReader(file, digest))
	for lines.Scan() {
		record, err := decode(lines.Bytes())
		if err != nil {
			t.Fatalf("%s: %v", lines.Text(), err)
		}
		take(record)
	}
	if lines.Err() != nil {
		t.Fatal(lines.Err())
	}
	return string(digest.Sum(nil))
}

func TestAFacebookDayThroughSimulateAndReplay(t *testing.T) {
	dir := t.TempDir()
	events, decisions, rollups := filepath.Join(dir, "events"), filepath.Join(dir, "decisions"), filepath.Join(dir, "rollups")
	simulated := runOffline(t, "", "simulate", "--trace=../../../shared/traces/swim-facebook/FB-2009_samples_24_times_1hr_0.tsv",
		"--nodes=600:vcores=8,memory_mb=16384", "--events", events, "--decisions", decisions)
	if simulated.status != 0 {
		t.Fatalf("%+v", simulated)
	}
	replayed := sha256.New()
	var stderr strings.Builder
	if status := run(t.Context(), []string{"replay", events, "--metrics", rollups}, nil, replayed, &stderr); status != 0 {
		t.Fatalf("replay: status %d: %s", status, &stderr)
	}

	checker, maps, containers, apps := check.New(), 0, 0, map[string]bool{}
	eachRecordIn(t, events, schemas.DecodeEvent, func(event schemas.Event) {
		checker.Event(event)
		if request, ok := event.(*schemas.Request); ok {
			containers += request.Count
		}
	})
	eachRecordIn(t, rollups, schemas.DecodeRollup, checker.Rollup)
	decided := eachRecordIn(t, decisions, schemas.DecodeDecision, func(decision schemas.Decision) {
		checker.Decision(decision)
		if allocate, ok := decision.(*schemas.Allocate); ok && allocate.Kind == "map" {
			maps, apps[allocate.App] = maps+1, true
		}
	})
	if decided != string(replayed.Sum(nil)) {
		t.Error("replay printed other decisions than simulate wrote")
	}
	report := checker.Check(check.Options{Drained: true, Totals: true})
	t.Logf("%s\n%s", report, simulated.stdout)
	// The trace has 5,894 jobs, of which 4,448 have no shuffle and so no request for reduces.
	const jobs, requests = 5894, 2*5894 - 4448
	if report.Err() != nil || len(apps) != jobs || maps != 406_005 || report.Done != requests || report.Succeeded != containers || report.Nodes != 600 {
		t.Errorf("%d jobs ran %d maps; %d containers were asked for", len(apps), maps, containers)
	}
}
