package web_test

import "testing"

// namesakes has an app etl of the main topic, of red and of blue, whose requests tell them apart. Only blue's waits.
func namesakes(t *testing.T) *testCluster {
	c := cluster(t, `{"type":"config","config":{"root":{"create_queues":true},"sources":{"red":{"queues":["root"],"users":["*"]},"blue":{"queues":["root"],"users":["bo"]}}}}
{"type":"heartbeat","node":"n1","capacity":{"vcores":4}}
{"type":"request","app":"etl","id":"of-main","user":"ana","resources":{"vcores":1}}`)
	c.roundFrom("red", `{"type":"request","app":"etl","id":"of-red","user":"rex","resources":{"vcores":2}}`)
	c.roundFrom("blue", `{"type":"request","app":"etl","id":"of-blue","user":"bo","resources":{"vcores":9}}
{"type":"request","app":"forged","id":"r","user":"ana","resources":{"vcores":1}}`)
	return c
}

func TestTheAPINamesASourcesApp(t *testing.T) {
	h := withHistory(t, namesakes(t))
	for _, c := range []struct {
		target     string
		status     int
		path, want string
	}{
		{"/apps/etl", 200, "user", "ana"},
		{"/apps/etl?source=red", 200, "user", "rex"},
		{"/apps/?name=etl&source=blue", 200, "source", "blue"},
		{"/apps/etl?source=green", 404, "error", `there is no unfinished app named "etl" of the source "green"`},
		{"/apps?source=blue", 200, "items 0 user", "bo"},
		{"/explain/etl", 200, "waiting", "[]"},
		{"/explain/etl?source=blue", 200, "waiting 0 request", "of-blue"},
		{"/history/app?name=etl", 200, "app user", "ana"},
		{"/history/app?name=etl&source=red", 200, "app user", "rex"},
		{"/history/apps?source=red", 200, "items 0 user", "rex"},
		{"/history/containers?node=n1", 200, "items 0 container", "etl/of-red/0.0@red"},
		{"/history/usage?by=user&source=red", 200, "rows 0 group", "[rex]"},
		{"/rejects", 200, "items 0 app_source", "blue"},
	} {
		got := get(t, h, "/api/v1"+c.target, c.status, c.path)
		if got != c.want {
			t.Errorf("%s has %s %s, want %s", c.target, c.path, got, c.want)
		}
	}
}
