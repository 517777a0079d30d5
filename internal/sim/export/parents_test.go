package export

import (
	"strings"
	"testing"

	"example.com/allot/internal/sim"
	"example.com/allot/schemas"
)

func TestAnExportKeepsWhatHoldsARequestBack(t *testing.T) {
	trace, _ := exportOf(t, 1000, strings.ReplaceAll(`{"type":"heartbeat","time":0,"node":"n","capacity":{"vcores":9},"devices":{"gpu":["x","y"]},"address":"n.example","rack":"r"}
{@"id":"over","time":0}
{@"id":"half","after":["over"],"count":2,"max_running":1,"time":1}
{@"id":"cleanup","after":["over",{"id":"half","on":"failed"}],"time":2}
{"type":"outcome","container":"a/over/0.0","status":"succeeded","time":100}
{"type":"request","app":"b","user":"u","id":"late","resources":{"gpu":1},"count":2,"gang":true,"within":"rack","not_before":9000,"time":1500}
{"type":"outcome","container":"a/half/0.0","status":"succeeded","time":2000}
{"type":"outcome","container":"a/half/1.0","status":"failed","time":5000}
{"type":"outcome","container":"a/cleanup/0.0","status":"succeeded","time":5500}
{"type":"outcome","container":"b/late/0.0","status":"succeeded","time":9700}
{"type":"outcome","container":"b/late/1.0","status":"succeeded","time":9700}
`, "@", `"type":"request","app":"a","user":"u","resources":{"vcores":1},`))
	var events strings.Builder
	summary, err := sim.Run(t.Context(), sim.Options{Trace: trace, Nodes: trace.Nodes, Config: schemas.DefaultConfig(), Events: &events})
	if err != nil {
		t.Fatal(err)
	}
	// The trace begins a millisecond before the period. The cleanup follows the 3 s of its parent's second container.
	if summary.Total.Succeeded != 2 || summary.Total.JobMS.Max != 3501 || summary.VirtualMS != 8701 || summary.Total.JobWaitMS.Max != 0 {
		t.Errorf("got %+v and %+v in %d ms, and %+v", summary.Total.JobMS, summary.Total.JobWaitMS, summary.VirtualMS, summary.Unfinished)
	}
	for _, want := range []string{
		`"devices":{"gpu":["x","y"]}`, `"address":"n.example"`, `"within":"rack"`, `"max_running":1`,
		`"after":[{"id":"half+running","on":"ended"},{"id":"half","on":"ended"}]`,
	} {
		if !strings.Contains(events.String(), want) {
			t.Errorf("the simulation lacks %s:\n%s", want, &events)
		}
	}
}

func TestAStepThatStillWaitsForAFailureIsSkipped(t *testing.T) {
	trace, _ := exportOf(t, 0, `{"type":"heartbeat","time":0,"node":"n","capacity":{"vcores":1}}
{"type":"request","time":0,"app":"a","user":"u","id":"work","resources":{"vcores":1}}
{"type":"request","time":0,"app":"a","user":"u","id":"alert","resources":{"vcores":1},"after":[{"id":"work","on":"failed"}]}
`)
	summary, err := sim.Run(t.Context(), sim.Options{Trace: trace, Nodes: trace.Nodes, Config: schemas.DefaultConfig()})
	if err != nil || summary.Total.Succeeded != 1 || summary.Total.Containers != 1 {
		t.Errorf("%v: got %d containers, and %+v", err, summary.Total.Containers, summary.Unfinished)
	}
}

func TestWhatWaitsForAHeldParentIsLeftOutWithIt(t *testing.T) {
	trace, _ := exportOf(t, 0, strings.ReplaceAll(`{@"id":"free","time":0}
{@"id":"held","time":0}
{@"id":"child","after":["held"],"time":0}
{@"id":"grandchild","after":["child"],"time":0}
{"type":"update","app":"a","id":"held","held":true,"time":1}
{"type":"heartbeat","time":2,"node":"n","capacity":{"vcores":9}}
`, "@", `"type":"request","app":"a","user":"u","resources":{"vcores":1},`))
	summary, err := sim.Run(t.Context(), sim.Options{Trace: trace, Nodes: trace.Nodes, Config: schemas.DefaultConfig()})
	if err != nil || summary.Total.Containers != 1 {
		t.Errorf("%v: got %d containers, want 1", err, summary.Total.Containers)
	}
}
