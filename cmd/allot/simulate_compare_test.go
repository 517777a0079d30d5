package main

import (
	"regexp"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"example.com/allot/internal/sim"
)

// Each job runs for 100 s, and they come 100 s apart.
const threeSlurmJobs = `JobID|Partition|Submit|Start|Elapsed|AllocTRES
1|cpu|1900000000|1900000000|01:40|cpu=2,mem=1G,node=1
2|cpu|1900000100|1900000100|01:40|cpu=2,mem=1G,node=1
3|ml|1900000200|1900000200|01:40|cpu=2,gres/gpu=1,node=1
`

func simulateTwice(t *testing.T, args string) (runs []sim.Summary) {
	t.Helper()
	got := runOffline(t, "", strings.Fields("simulate --json "+args)...)
	if err := json.Unmarshal([]byte(got.stdout), &runs); err != nil || len(runs) != 2 {
		t.Fatalf("%v: %+v", err, got)
	}
	return runs
}

func TestTwoClustersEachGetTheTraceAsItWas(t *testing.T) {
	enterDirWith(t, map[string]string{"trace": threeSlurmJobs, "next": "1:vcores=2,memory_mb=2048\n1:vcores=4,gpu=2,partition=ml"})
	const args = "--trace=trace --nodes=1:vcores=2 --nodes=next"
	runs := simulateTwice(t, args)
	if runs[0].Total.Succeeded != 2 || runs[1].Total.Succeeded != 3 || runs[1].Cluster != "next" {
		t.Errorf("got %+v", runs)
	}
	got := runOffline(t, "", strings.Fields("simulate --html=page "+args)...)
	for _, want := range []string{
		`Cluster +1:vcores=2 +next`, `Use of memory_mb: mean, peak +none +33.3%, 50.0%`, `Use of vcores in ml: mean, peak +none +16.7%, 50.0%`,
		`root.cpu +next +2 `, `did not succeed under 1:vcores=2: 1`,
	} {
		if !regexp.MustCompile(want).MatchString(got.stdout) {
			t.Errorf("want %s in %+v", want, got)
		}
	}
	if page := textOfFile(t, "page"); !strings.Contains(page, "━ next") || !strings.Contains(page, `aria-label="Use of gpu"`) {
		t.Error("the page does not name the second cluster, or plot what only it has")
	}
}

func TestLoadMakesJobsArriveFaster(t *testing.T) {
	enterDirWith(t, map[string]string{"trace": threeSlurmJobs})
	runs := simulateTwice(t, "--trace=trace --nodes=1:vcores=2,gpu=1 --load=4 --load=0.5")
	if runs[0].Load != 4 || runs[0].Total.JobWaitMS.Mean != 75_000 || runs[1].Total.JobWaitMS.Max != 0 || runs[1].VirtualMS/1000 != 500 {
		t.Errorf("got %+v", runs)
	}
}

func TestCellsAreComparedWithOneCluster(t *testing.T) {
	enterDirWith(t, map[string]string{"trace": threeSlurmJobs})
	got := runOffline(t, "", strings.Fields("simulate --trace=trace --nodes=3:vcores=2+1:vcores=2,gpu=1 --cells=1 --cells=3:1 --html=page")...)
	for _, want := range []string{`Cells +one cluster +3:1`, `Routed by +no router +wait`, `succeeded +3 of 3 +3 of 3`, `cell2 +3:1, wait +1 +1 `} {
		if !regexp.MustCompile(want).MatchString(got.stdout) {
			t.Errorf("want %s in %+v", want, got)
		}
	}
	if _, cells, _ := strings.Cut(textOfFile(t, "page"), "<h2>Cells</h2>"); !strings.Contains(cells, "<td>cell2</td>") {
		t.Error("the page does not list the cells under their own heading")
	}
}

func TestSimulateLeavesTheVariableOfCellsAlone(t *testing.T) {
	enterDirWith(t, map[string]string{"trace": threeSlurmJobs})
	t.Setenv("ALLOT_CELLS", "eu")
	if got := runOffline(t, "", "simulate", "--trace=trace"); !strings.Contains(got.stdout, "Jobs that succeeded") {
		t.Errorf("got %+v", got)
	}
}

func TestTheRecordedClusterCanBeCompared(t *testing.T) {
	enterDirWith(t, map[string]string{"trace": "; MaxProcs: 4\n1 0 -1 10 2 -1 -1 2 20 -1 1 1 1 -1 -1 -1 -1 -1\n"})
	if runs := simulateTwice(t, "--trace=trace --nodes=recorded --nodes=2:vcores=1"); runs[0].Nodes != 4 || runs[1].Nodes != 2 {
		t.Errorf("got %+v", runs)
	}
}

func TestSimulateRefusesWhatItCannotCompare(t *testing.T) {
	enterDirWith(t, map[string]string{"trace": "a\t1\t1\t0\t0\t0\n", "nodes": "1:vcores=1"})
	for args, want := range map[string]string{
		"--load=NaN":                     `--load is "NaN"; want a number from 0.01 to 100`,
		"--cells=4,3":                    `--cells is "4,3"; want a number of equal cells`,
		"--cells=1:0":                    `--cells is "1:0"`,
		"--cells=101":                    "at most 100 cells",
		"--cells=2 --nodes=nodes":        "cell 1 of 2 would get none of the 1 nodes",
		"--cells=2 --route-by=luck":      `--route-by is "luck"`,
		"--route-by=hash":                "needs --cells",
		"--cells=2 --events=x":           "cannot go with --cells",
		"--cells=2 --fill":               "no rollups to go by",
		"--load=1,5":                     `--load is "1,5"`,
		"--load=2":                       "all of its work arrives at once",
		"--load=2 --fill":                "--load would change nothing",
		"--load=1 --load=2 --load=3":     "once or twice",
		"--nodes=a --nodes=b --events=x": "record one run",
		"--nodes=recorded --nodes=nodes --html=nodes": "would overwrite nodes",
	} {
		got := runOffline(t, "", strings.Fields("simulate --trace=trace "+args)...)
		if got.status == 0 || !strings.Contains(got.stderr, want) {
			t.Errorf("%s: got %+v", args, got)
		}
	}
}
