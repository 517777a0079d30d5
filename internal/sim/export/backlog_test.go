package export

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"example.com/allot/internal/client/consumers"
	"example.com/allot/internal/sim/replay"
	"example.com/allot/internal/sim/workload"
	"example.com/allot/schemas"
)

// exportOf lets the real scheduler decide on the events, and exports what follows from a time on.
func exportOf(t *testing.T, from schemas.Time, events string) (*workload.Trace, Tally) {
	t.Helper()
	var decisions, rejects, out strings.Builder
	invalid, err := replay.Run(t.Context(), replay.Options{Events: strings.NewReader(events), Decisions: &decisions, Invalid: &rejects})
	if err != nil || invalid > 0 {
		t.Fatal(err, &rejects)
	}
	h := newHistory(Options{From: from, To: schemas.MaxTime})
	for _, take := range []func(*consumers.Record){h.takeResult, h.takeDecision} {
		for line := range strings.Lines(decisions.String()) {
			decision, err := schemas.DecodeDecision([]byte(line))
			take(&consumers.Record{Decision: decision, Err: err})
		}
	}
	for line := range strings.Lines(events) {
		event, _ := schemas.DecodeEvent([]byte(line)) // The replay has found them valid.
		at, _ := event.At()
		h.takeEvent(&consumers.Record{Event: event, Time: time.UnixMilli(int64(at))})
	}
	if err := h.write(&out); err != nil {
		t.Fatal(err)
	}
	trace, err := workload.Read(strings.NewReader(out.String()))
	if err != nil || len(trace.Skipped) > 0 {
		t.Fatalf("%v: %+v", err, trace)
	}
	return trace, h.Tally
}

func runsOf(trace *workload.Trace) string {
	var runs []string
	for _, job := range trace.Jobs {
		for _, stage := range job.Stages {
			runs = append(runs, fmt.Sprint(stage.ID, stage.RunsMS))
		}
	}
	return strings.Join(runs, " ")
}

func TestTheBacklogIsKept(t *testing.T) {
	trace, tally := exportOf(t, 0, strings.ReplaceAll(`{"type":"heartbeat","time":0,"node":"n","capacity":{"vcores":2}}
{@"id":"short","time":0}
{@"id":"some","count":3,"time":1}
{"type":"outcome","container":"a/short/0.0","status":"succeeded","time":100}
{"type":"outcome","container":"a/some/0.0","status":"succeeded","time":701}
{@"id":"estimated","expected_seconds":9,"count":2,"gang":true,"time":702}
{@"id":"unknown","time":703}
{@"id":"cancelled","time":704}
{@"id":"expired","max_wait_seconds":1,"time":705}
{"type":"cancel","app":"a","id":"cancelled","time":706}
{"type":"tick","time":2000}
`, "@", `"type":"request","app":"a","user":"u","resources":{"vcores":1},`))
	const want = "short[100] some[700 1605 1004] estimated[9000 9000] unknown[700] expired[700]"
	if got := runsOf(trace); got != want || tally.Backlog != 4 || tally.Withdrawn != 1 || !strings.HasSuffix(trace.Notes[1], ": 4.") {
		t.Errorf("got %s, %+v and %q", got, tally, trace.Notes)
	}
}

func TestTheBacklogOfARequestThatHasStarted(t *testing.T) {
	const events = `{"type":"heartbeat","time":0,"node":"n","capacity":{"vcores":1}}
{"type":"request","time":0,"app":"a","id":"r","user":"u","resources":{"vcores":1},"count":3,"retries":1,"expected_seconds":60}
{"type":"outcome","container":"a/r/0.0","status":"succeeded","time":50}
{"type":"drain","node":"n","time":60}
{"type":"outcome","container":"a/r/1.0","status":"failed","time":70}
`
	if trace, _ := exportOf(t, 100, events); runsOf(trace) != "r[50 50]" {
		t.Errorf("got %s; want the retry and the last container, each as long as the first", runsOf(trace))
	}
	const cancelled = `{"type":"heartbeat","time":0,"node":"n","capacity":{"vcores":1}}
{"type":"request","time":0,"app":"a","id":"r","user":"u","resources":{"vcores":1},"count":3}
{"type":"cancel","app":"a","id":"r","keep_running":true,"time":40}
`
	if trace, tally := exportOf(t, 0, cancelled); runsOf(trace) != "r[40]" || tally.Withdrawn != 2 {
		t.Errorf("got %s and %+v; want only what runs", runsOf(trace), tally)
	}
}

func TestWorkThatIsNotYetDueDoesNotStretchTheTrace(t *testing.T) {
	const events = `{"type":"heartbeat","time":0,"node":"n","capacity":{"vcores":1}}
{"type":"request","time":0,"app":"a","id":"now","user":"u","resources":{"vcores":1}}
{"type":"request","time":0,"app":"a","id":"later","user":"u","resources":{"vcores":1},"not_before":"2100-01-01T00:00:00Z"}
{"type":"request","time":0,"app":"a","id":"child","user":"u","resources":{"vcores":1},"after":["later"]}
{"type":"outcome","container":"a/now/0.0","status":"succeeded","time":50}
`
	if trace, tally := exportOf(t, 0, events); runsOf(trace) != "now[50]" || tally.Withdrawn != 2 {
		t.Errorf("got %s and %+v; want only what has run", runsOf(trace), tally)
	}
}
