package sim_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"example.com/allot/internal/config"
	"example.com/allot/internal/sim"
	"example.com/allot/internal/sim/replay"
	"example.com/allot/internal/sim/workload"
	"example.com/allot/internal/testkit/check"
	"example.com/allot/internal/testkit/must"
	"example.com/allot/schemas"
)

func feed[R any](lines *bytes.Buffer, decode func([]byte) (R, error), take func(R)) {
	for line := range bytes.Lines(lines.Bytes()) {
		take(must.Value(decode(line)))
	}
}

// simulate holds every run to this: a replay of its events gives its
// decisions, and the checker finds no fault in them.
func simulate(t *testing.T, trace *workload.Trace, nodes, yaml string) (*sim.Summary, check.Report) {
	t.Helper()
	var events, decisions, replayed, rollups bytes.Buffer
	ended := 0
	options := sim.Options{
		Trace: trace, Nodes: must.Value(workload.Nodes(nodes)), Config: must.Value(config.Parse("test", []byte(yaml))),
		Events: &events, Decisions: &decisions, Progress: func(n int) { ended += n },
	}
	trace.Fit(options.Config)
	summary := must.Value(sim.Run(t.Context(), options))

	checker := check.New()
	feed(&events, schemas.DecodeEvent, checker.Event)
	invalid := must.Value(replay.Run(t.Context(), replay.Options{Events: &events, Shards: 3, Decisions: &replayed, Rollups: &rollups}))
	if invalid > 0 || !bytes.Equal(replayed.Bytes(), decisions.Bytes()) {
		t.Fatalf("the replay has %d invalid events and %d bytes of decisions, against %d", invalid, replayed.Len(), decisions.Len())
	}
	feed(&decisions, schemas.DecodeDecision, checker.Decision)
	feed(&rollups, schemas.DecodeRollup, checker.Rollup)
	report := checker.Check(check.Options{Drained: len(summary.Unfinished) == 0, Totals: true})
	if report.Err() != nil || report.Ended != ended+summary.Total.Preempted || report.Allocated != summary.Total.Containers || uint64(report.Decisions) != summary.Decisions {
		t.Errorf("%d ended by the progress, %+v by the summary, and by the checker %s", ended, summary.Total, report)
	}
	return summary, report
}

const anyQueue = "root: {create_queues: true}"

func stage(id string, count int, vcores, runMS int64) workload.Stage {
	return workload.Stage{ID: id, Count: count, Resources: schemas.Resources{schemas.VCores: vcores}, Work: workload.Work{RunMS: runMS}}
}

func job(name, queue string, submit schemas.Duration, stages ...workload.Stage) workload.Job {
	return workload.Job{Name: name, User: "u", Queue: queue, Submit: submit, Stages: stages}
}

func TestSummaryOfAKnownSchedule(t *testing.T) {
	// On two cores, "a" has them both for an hour. Then "b" and a's third map share them, and its reduce follows.
	const hour = 3_600_000
	summary, _ := simulate(t, &workload.Trace{
		Jobs: []workload.Job{
			job("a", "x", 0, stage("maps", 3, 1, hour), stage("reduces", 1, 2, hour/2)),
			job("b", "y", schemas.Minute, stage("maps", 1, 1, 30_000)),
		},
		Skipped: []workload.Skipped{{Line: 7, Reason: "odd \x1b[2J"}},
	}, "1:vcores=2", anyQueue)
	summary.Config = "c"
	var table strings.Builder
	if err := sim.WriteTable(&table, summary); err != nil {
		t.Fatal(err)
	}
	const want = `Configuration                       c
Nodes                               1
Virtual time                        2h30m00s
Jobs that succeeded                 2 of 2
Use of vcores: mean, peak           80.2%, 100.0%
Job wait: mean, worst               59m30s, 1h00m00s
Job wait: p50, p90, p99             59m00s, 1h00m00s, 1h00m00s
Container wait: mean, worst         23m48s, 1h00m00s
Container wait: p50, p90, p99       0.0s, 1h00m00s, 1h00m00s
Bounded slowdown                    60.3
Locality: node, rack                no preferences
Preempted: containers, vcore hours  0, 0.0

Queue   Jobs  Vcore hours  Use    Share  Wait mean  Wait p99  Wait worst  Slowdown  Preempted
root.x  1     4.0          80.0%  80.2%  1h00m00s   1h00m00s  1h00m00s    1.7       0
root.y  1     0.0          0.2%   19.8%  59m00s     59m00s    59m00s      119.0     0

Rows of the trace that were skipped: 1
  "line 7: odd \x1b[2J"
`
	if table.String() != want {
		t.Errorf("got\n%s", &table)
	}
}

func TestJobsThatCannotRunAreReported(t *testing.T) {
	summary, _ := simulate(t, &workload.Trace{Jobs: []workload.Job{
		job("fine", "x", 0, stage("maps", 1, 1, 1000)),
		job("huge", "x", 0, stage("maps", 1, 9, 1000)),
		job("later", "x", 0, stage("maps", 1, 1, 1000), stage("reduces", 1, 9, 1000)),
		job("wide", "x", 0, stage("maps", 1, 4, 1000)),
	}}, "1:vcores=2", anyQueue+"\nmaximum_allocation: {vcores: 8}")
	want := []string{"huge rejected maps: too_large", "later rejected reduces: too_large", "wide stuck no_node_fits (1 waiting)"}
	if len(summary.Unfinished) != len(want) || summary.Total.Succeeded != 1 || summary.VirtualMS != 1001 {
		t.Fatalf("got %+v", summary)
	}
	for i, u := range summary.Unfinished {
		if got := fmt.Sprint(u.Job, " ", u.Fate, " ", u.Reason); !strings.HasPrefix(got, want[i]) {
			t.Errorf("got %q, want %q", got, want[i])
		}
	}
}

func busyTrace() *workload.Trace {
	var rows strings.Builder
	for i := range int64(60) {
		fmt.Fprintf(&rows, "job%d\t%d\t0\t%d\t%d\t%d\n", i, i/2*7, i*i%37<<26, i%3<<29, i<<20)
	}
	return must.Value(workload.Read(strings.NewReader(rows.String())))
}

func TestABusyClusterFinishesEveryJob(t *testing.T) {
	for _, yaml := range []string{
		anyQueue,
		"root: {queues: {a: {max: 50%, policy: fifo}, b: {weight: 3, submit: {users: [ana]}}}}\nplacement: spread\napp_idle_timeout: 1s",
	} {
		trace := busyTrace()
		summary, report := simulate(t, trace, "3:vcores=4,memory_mb=8192", yaml)
		if summary.Total.Succeeded != 60 || report.Succeeded != trace.Containers() || summary.Total.WaitMS.Max == 0 || len(summary.Queues) != 2 {
			t.Errorf("%s: got %+v", yaml, summary)
		}
	}
}

func TestAnInterruptEndsTheRun(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	_, err := sim.Run(ctx, sim.Options{
		Trace: busyTrace(), Nodes: must.Value(workload.Nodes(workload.DefaultNodes)), Config: schemas.DefaultConfig(),
		Progress: func(int) { interrupt() },
	})
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestPreemptedWorkIsLostAndRunsAgain(t *testing.T) {
	// "hog" has both cores from 0. "owner" comes at 10 s, and 5 s later takes one for 20 s.
	summary, _ := simulate(t, &workload.Trace{Jobs: []workload.Job{
		job("hog", "x", 0, stage("work", 2, 1, 100_000)),
		job("owner", "y", 10*schemas.Second, stage("work", 1, 1, 20_000)),
	}}, "1:vcores=2", "root: {queues: {x: {}, y: {min: 50%, preempt_min_after: 5s}}}")
	x, y := summary.Queues[0], summary.Queues[1]
	if x.Preempted != 1 || x.LostResourceSeconds[schemas.VCores] != 15.001 || x.JobMS.Max != 135_001 || y.JobWaitMS.Max != 5001 {
		t.Errorf("got %+v and %+v", x, y)
	}
}

func TestAWaveEndsWithItsLastRequest(t *testing.T) {
	near, far, last := stage("near", 1, 1, 5000), stage("far", 1, 1, 0), stage("last", 1, 1, 1000)
	near.Terms.Nodes, far.Terms.Nodes = []string{"node-0001"}, []string{"elsewhere"}
	far.Alongside, far.Delay, far.RunsMS = true, schemas.Second, []int64{2000}
	summary, _ := simulate(t, &workload.Trace{Jobs: []workload.Job{job("a", "x", 0, near, far, last)}}, "2:vcores=1", anyQueue)
	// "far" waits twice locality_wait, so the wave takes 9 s where 5 s would do.
	if total := summary.Total; total.JobMS.Max != 10_001 || total.JobWaitMS.Max != 4000 || total.Locality != (schemas.LocalityTotals{Node: 1, Any: 1}) {
		t.Errorf("got %+v", total)
	}
}

func TestFillGivesUpWhatFindsNoRoom(t *testing.T) {
	trace := &workload.Trace{Jobs: []workload.Job{
		job("a", "x", 0, stage("s", 1, 2, 1)), job("b", "x", 0, stage("s", 1, 3, 1)), job("c", "x", 0, stage("s", 1, 1, 1)),
	}}
	trace.Fill()
	summary, _ := simulate(t, trace, "1:vcores=4", anyQueue)
	if summary.Utilisation[schemas.VCores].Peak != 0.75 || len(summary.Unfinished) != 1 || summary.Unfinished[0].Job != "b" {
		t.Errorf("got %+v", summary)
	}
}

func TestNamesStayTextOnThePage(t *testing.T) {
	const name = `"><script>`
	summary, _ := simulate(t, &workload.Trace{
		Jobs: []workload.Job{job("a", name, 0, stage("s", 1, 1, 1000)), job(name, "x", 0, stage("s", 1, 9, 1000))},
	}, "1:vcores=2", anyQueue)
	summary.Config = name
	var page strings.Builder
	if err := sim.WriteHTML(&page, name, summary, summary); err != nil {
		t.Fatal(err)
	}
	if text := page.String(); strings.Contains(text, "<script") || strings.Contains(text, "NaN") ||
		!strings.Contains(text, "<figcaption>root.&#34;&gt;&lt;script&gt;") || !strings.Contains(text, `<polyline class="run1"`) {
		t.Errorf("got %s", text)
	}
}
