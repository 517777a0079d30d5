package export

import (
	"fmt"
	"strings"
	"testing"
)

func TestUpdatesAndCancelsByIndexReachTheTrace(t *testing.T) {
	trace, tally := exportOf(t, 0, strings.ReplaceAll(`{@"id":"released","max_run_seconds":1,"time":0}
{@"id":"held","time":0}
{"type":"update","app":"a","held":true,"priority":3,"time":10}
{@"id":"later","count":4,"time":20}
{"type":"heartbeat","time":30,"node":"n","capacity":{"vcores":1}}
{"type":"cancel","app":"a","id":"later","indexes":[1,3],"time":40}
{"type":"update","app":"a","id":"later","max_run_seconds":1,"time":50}
{"type":"update","app":"a","id":"released","held":false,"max_run_seconds":9,"time":500}
{"type":"outcome","container":"a/later/0.0","status":"succeeded","time":2030}
`, "@", `"type":"request","app":"a","user":"u","resources":{"vcores":1},`))
	var got []string
	for _, s := range trace.Jobs[0].Stages {
		got = append(got, fmt.Sprint(s.ID, " ", s.RunsMS, s.Delay, s.Terms.Priority, s.Terms.MaxRunSeconds))
	}
	if want := "[later [2000 2000] 0s 0 0 released [0] 480ms 3 9]"; fmt.Sprint(got) != want || tally.Withdrawn != 3 {
		t.Errorf("got %v and %+v, want %s", got, tally, want)
	}
}
