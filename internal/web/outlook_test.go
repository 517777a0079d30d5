package web_test

import "testing"

func TestStartTimesAndDemand(t *testing.T) {
	c := cluster(t, `{"type":"heartbeat","node":"n1","capacity":{"vcores":4}}
{"type":"request","app":"first","id":"r","user":"ana","resources":{"vcores":4},"expected_seconds":60}`,
		`{"type":"request","app":"second","id":"r","user":"ana","count":2,"resources":{"vcores":4},"expected_seconds":30}`)
	const want = "map[all_at:1970-01-01T00:01:30.000Z as_of:1970-01-01T00:00:01.000Z at:1970-01-01T00:01:00.000Z in_ms:59000 note:if estimates hold and nothing arrives]"
	if got := get(t, c, "/api/v1/explain/second", 200, "waiting 0 start"); got != want {
		t.Error(got)
	}
	c.round(`{"type":"request","app":"third","id":"r","user":"ana","partition":"gpu","require":{"model":["T4"]},"resources":{"gpu":1}}`)
	if got := get(t, c, "/api/v1/explain/third", 200, "waiting 0 start unknown"); got != "blocked" {
		t.Error(got)
	}
	if got := get(t, c, "/api/v1/demand", 200, "items"); got != "[map[containers:2 partition: resources:map[vcores:4]] map[containers:1 partition:gpu require:map[model:[T4]] resources:map[gpu:1]]]" {
		t.Error(got)
	}
}
