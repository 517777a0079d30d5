package web_test

import (
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"testing"

	"example.com/allot/schemas"
)

// names follows a list through all its pages.
func names(t *testing.T, c *testCluster, target string) (all []string) {
	t.Helper()
	for from, more := 0, true; more; {
		var page schemas.Page[schemas.RollupHeader]
		got := serve(c, fmt.Sprint(target, "&from=", from))
		if err := json.Unmarshal(got.Body.Bytes(), &page); err != nil || got.Code != 200 {
			t.Fatalf("%s: %d %s", target, got.Code, got.Body)
		}
		for _, item := range page.Items {
			all = append(all, item.Name)
		}
		from, more = page.Next, page.Next != 0
	}
	return all
}

// crowdedCluster has 132 users, of whom uN holds N vcores. They come in no order.
func crowdedCluster(t *testing.T) *testCluster {
	events := `{"type":"heartbeat","node":"n1","capacity":{"vcores":9000}}` + "\n"
	for i := range 132 {
		events += fmt.Sprintf(`{"type":"request","app":"a%d","id":"r","user":"u%[1]d","resources":{"vcores":%[1]d}}`+"\n", i*37%132+1)
	}
	return cluster(t, events)
}

// troubledCluster has a node in each state but faulty, an app of each activity, and a queue with each mark.
func troubledCluster(t *testing.T) *testCluster {
	const alive = `{"type":"heartbeat","node":"Big","rack":"r2","labels":{"model":"T4"},"capacity":{"vcores":8,"memory_mb":800}}
{"type":"heartbeat","node":"g1","partition":"gpu","capacity":{"vcores":2}}
`
	c := cluster(t, `{"type":"config","config":{"silent_after":"5s","node_timeout":"20s","root":{"policy":"fair","queues":{"default":{},"hungry":{},"hopeless":{},"held":{"state":"paused","queues":{"below":{}}},"shut":{"state":"stopped"}}}}}`,
		alive+`{"type":"heartbeat","node":"dead","capacity":{"vcores":2}}
{"type":"request","app":"victim","id":"r","user":"cy","count":2,"resources":{"vcores":1},"nodes":["dead"],"relax_locality":false}
{"type":"request","app":"Train","id":"r","user":"ana","partition":"gpu","resources":{"vcores":1}}
{"type":"request","app":"flop","id":"r","user":"bo","partition":"gpu","resources":{"vcores":1}}
{"type":"request","app":"hog","id":"r","user":"bo","count":8,"resources":{"vcores":1,"memory_mb":100}}`,
		`{"type":"outcome","container":"flop/r/0.0","status":"failed"}
{"type":"drain","node":"g1"}
{"type":"request","app":"hungry","id":"r","user":"di","queue":"hungry","resources":{"vcores":1,"memory_mb":100}}
{"type":"request","app":"hopeless","id":"r","user":"di","queue":"hopeless","resources":{"vcores":99}}`)
	for range 30 {
		c.round(alive)
	}
	return c
}

func TestAListIsSortedAcrossItsPages(t *testing.T) {
	c := crowdedCluster(t)
	var want []string
	for i := range 132 {
		want = append(want, fmt.Sprint("u", i+1))
	}
	for _, sort := range []string{"name", "used", "-used", "-name"} {
		got := names(t, c, "/users?limit=7&sort="+sort)
		if sort[0] == '-' {
			slices.Reverse(got)
		}
		if !slices.Equal(got, want) {
			t.Errorf("by %s: got %v", sort, got)
		}
	}
	if got, want := names(t, c, "/users?limit=7&sort=-weight"), names(t, c, "/users?limit=7"); !slices.Equal(got, want) {
		t.Errorf("users who tie: got %v, want %v", got, want)
	}
}

func TestListsAreSortedAndSearched(t *testing.T) {
	c := troubledCluster(t)
	for target, want := range map[string]string{
		"/nodes?sort=name":                           "Big dead g1",
		"/nodes?sort=state":                          "g1 dead Big",
		"/nodes?sort=-lost":                          "dead Big g1",
		"/nodes?sort=last_heartbeat":                 "dead Big g1",
		"/nodes?sort=used":                           "dead g1 Big",
		"/apps?sort=activity":                        "flop Train hog victim hungry hopeless",
		"/apps?sort=-reason":                         "victim hopeless hungry Train flop hog",
		"/apps?sort=-used&user=bo":                   "hog flop",
		"/nodes?search=bIG":                          "Big",
		"/users?search=ANA":                          "ana",
		"/apps?search=" + url.QueryEscape("train/r"): "Train",
		"/apps?search=hog/r/3.0":                     "hog",
		"/apps?search=hogs":                          "",
	} {
		if got := strings.Join(names(t, c, target), " "); got != want {
			t.Errorf("%s: got %q, want %q", target, got, want)
		}
	}
	if got := get(t, c, "/api/v1/users?sort=size", 400, "error"); !strings.HasPrefix(got, `sort must be one of ["apps" "limit" "name"`) {
		t.Errorf("an unknown column: %s", got)
	}
}

func TestTroubleIsNamed(t *testing.T) {
	c := troubledCluster(t)
	for _, row := range [][3]string{
		{"/nodes/dead", "reason", "no heartbeat came within node_timeout"},
		{"/nodes/dead", "last_heartbeat", "1970-01-01T00:00:01.000Z"},
		{"/nodes/dead", "lost_at", "1970-01-01T00:00:21.000Z"},
		{"/nodes/dead", "lost", "2"},
		{"/nodes/g1", "reason", "an operator has drained it, until allot resume"},
		{"/nodes/g1", "lost", "0"},
		{"/nodes/g1", "containers 0 container", "Train/r/0.0"},
		{"/nodes/?name=Big", "labels", "map[model:T4]"},
		{"/nodes/Big", "last_heartbeat", "1970-01-01T00:00:32.000Z"},
		{"/apps/flop", "activity", "failed"},
		{"/apps/Train", "partitions", "[gpu]"},
	} {
		if got := get(t, c, "/api/v1"+row[0], 200, row[1]); got != row[2] {
			t.Errorf("%s: %s is %s, want %s", row[0], row[1], got, row[2])
		}
	}
	var marked []string
	for _, m := range c.sched.QueueMarks() {
		if m.Partition == "" {
			marked = append(marked, fmt.Sprint(m.Queue, " ", m.Paused, m.Stopped, m.Starved))
		}
	}
	want := []string{"root.held true false false", "root.hungry false false true", "root.shut false true false", "root.held.below true false false"}
	if !slices.Equal(marked, want) {
		t.Errorf("paused, stopped and starved: got %q, want %q", marked, want)
	}
}
