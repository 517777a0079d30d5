package main

import (
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"example.com/allot/internal/sim"
)

const twoSwimJobs = "a\t1\t1\t200000000\t5000\t10\nb\t2\t1\t0\t0\t0\n"

func TestReplayPrintsWhatSimulateDecided(t *testing.T) {
	enterDirWith(t, map[string]string{"trace": twoSwimJobs + "odd row\n", "config": "root: {queues: {p: {}, q: {}}}"})
	simulated := runOffline(t, "", "simulate", "--trace=trace", "--config=config", "--nodes=1:vcores=2,memory_mb=4096",
		"--events=events", "--decisions=decisions", "--json")
	var summary sim.Summary
	if err := json.Unmarshal([]byte(simulated.stdout), &summary); err != nil || simulated.status != 0 || simulated.stderr != "" {
		t.Fatalf("%v: %+v", err, simulated)
	}
	if summary.Total.Succeeded != 2 || summary.Total.Containers != 5 || summary.Queues[1].Queue != "root.q" || len(summary.Skipped) != 1 {
		t.Errorf("got %+v", summary)
	}
	if replayed := runOffline(t, "", "replay", "events"); replayed != (offlineRun{stdout: textOfFile(t, "decisions")}) {
		t.Errorf("got %+v", replayed)
	}
}

func TestTwoConfigurationsEachGetTheTraceAsItWas(t *testing.T) {
	enterDirWith(t, map[string]string{"trace": twoSwimJobs, "one": "root: {queues: {p: {}}}", "two": "root: {create_queues: true}"})
	var runs []sim.Summary
	got := runOffline(t, "", "simulate", "--trace=trace", "--config=one", "--config=two", "--html=page", "--json")
	if err := json.Unmarshal([]byte(got.stdout), &runs); err != nil || len(runs) != 2 {
		t.Fatalf("%v: %+v", err, got)
	}
	if runs[0].Queues[0].Queue != "root.p" || runs[1].Queues[0].Queue != "root.small" || !strings.Contains(textOfFile(t, "page"), "<th>one</th><th>two</th>") {
		t.Errorf("got %+v", runs)
	}
}

func TestSimulateSaysWhichClusterItAssumed(t *testing.T) {
	const job = "1 0 -1 10 2 -1 -1 2 20 -1 1 1 1 -1 -1 -1 -1 -1\n"
	enterDirWith(t, map[string]string{"sized": "; MaxNodes: 4\n" + job, "bare": job})
	for args, want := range map[string]struct {
		nodes int
		note  string
	}{
		"--trace=sized":                    {4, "each of its MaxNodes has one processor"},
		"--trace=bare":                     {600, "The trace gives no cluster"},
		"--trace=sized --nodes=2:vcores=1": {2, "Only processors are modelled"},
	} {
		var summary sim.Summary
		got := runOffline(t, "", strings.Fields("simulate --json "+args)...)
		err := json.Unmarshal([]byte(got.stdout), &summary)
		if err != nil || summary.Nodes != want.nodes || !strings.Contains(summary.Notes[len(summary.Notes)-1], want.note) {
			t.Errorf("%s: got %d nodes, %q and %v; want %+v", args, summary.Nodes, summary.Notes, err, want)
		}
	}
}

func TestAListWithoutTimesCanOnlyFill(t *testing.T) {
	enterDirWith(t, map[string]string{"pods": "name,cpu_milli,memory_mib,num_gpu,gpu_milli\np0,1000,1024,1,1000\n"})
	args := []string{"simulate", "--trace=pods", "--nodes=1:vcores=1,memory_mb=1024,gpu=2", "--json"}
	if got := runOffline(t, "", args...); got.status != exitFailure || !strings.Contains(got.stderr, "only be run with --fill") {
		t.Errorf("got %+v", got)
	}
	var summary sim.Summary
	got := runOffline(t, "", append(args, "--fill")...)
	if err := json.Unmarshal([]byte(got.stdout), &summary); err != nil || summary.Total.Succeeded != 1 {
		t.Errorf("%v: got %+v", err, got)
	}
}

func TestSimulateRefuses(t *testing.T) {
	enterDirWith(t, map[string]string{"trace": twoSwimJobs, "prose": "not a trace\n"})
	for args, want := range map[string]offlineRun{
		"":                             {status: exitUsage, stderr: "--trace is required"},
		"--trace=trace --nodes=9":      {status: exitUsage, stderr: "want a node file, or a group"},
		"--trace=trace --events=trace": {status: exitUsage, stderr: "would overwrite trace"},
		"--trace=trace --events=x --decisions=./x":       {status: exitUsage, stderr: "would overwrite ./x"},
		"--trace=trace --nodes=prose":                    {status: exitFailure, stderr: "prose: line 1"},
		"--trace=trace --html=trace":                     {status: exitUsage, stderr: "would overwrite trace"},
		"--trace=trace --config=a --config=b --events=x": {status: exitUsage, stderr: "give one --config"},
		"--trace=prose":                                  {status: exitFailure, stderr: "prose: the file is in no format that allot reads"},
	} {
		got := runOffline(t, "", strings.Fields("simulate "+args)...)
		if got.status != want.status || got.stdout != "" || !strings.Contains(got.stderr, want.stderr) {
			t.Errorf("%s: got %+v, want %+v", args, got, want)
		}
	}
	if textOfFile(t, "trace") != twoSwimJobs {
		t.Error("the trace was changed")
	}
}
