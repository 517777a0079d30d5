package export

import (
	"strings"
	"testing"
)

func TestACellsTraceNeedsNoRouter(t *testing.T) {
	trace, tally := exportOf(t, 0, strings.ReplaceAll(`{"type":"heartbeat","time":0,"node":"n","capacity":{"vcores":1}}
{"type":"lease","time":0,"router":"R","from":0,"until":60000}
{@"id":"moved","count":5,"cells":["eu"],"time":1,"route":{"router":"R","seq":1,"moved":{"attempt":1000000,"over":"0,3-4","succeeded":3}}}
{@"id":"held","time":2,"route":{"router":"R","seq":2,"moved":{"held":true}}}
{@"id":"released","time":3,"route":{"router":"R","seq":3}}
{"type":"update","app":"a","id":"released","held":true,"time":4,"route":{"router":"R","seq":4}}
{"type":"update","app":"a","id":"released","held":false,"time":5,"route":{"router":"R","seq":5}}
{"type":"update","app":"a","id":"released","held":true,"time":6,"route":{"router":"R","seq":4}}
{"type":"outcome","container":"a/moved/1.1000000","status":"succeeded","time":101}
`, "@", `"type":"request","app":"a","user":"u","resources":{"vcores":1},`))
	if got, want := runsOf(trace), "moved[100 0] released[100]"; got != want || tally.Withdrawn != 1 {
		t.Errorf("got %s and %+v, want %s", got, tally, want)
	}
	if terms := trace.Jobs[0].Stages[0].Terms; terms.Route != nil || terms.Cells != nil {
		t.Errorf("the trace has %+v", terms)
	}
}
