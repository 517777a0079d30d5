package web_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"testing"

	"example.com/allot/aggregator"
	"example.com/allot/internal/outlook"
	"example.com/allot/internal/telemetry"
	"example.com/allot/internal/web"
	"example.com/allot/scheduler"
	"example.com/allot/schemas"
)

const oddName = "../<b>etl/42?"

// testCluster serves a real scheduler, in place of the engine.
type testCluster struct {
	decisions []schemas.Decision
	http.Handler
	source web.Source
	mu     sync.Mutex
	sched  *scheduler.Scheduler
	rounds int
}

// cluster has had one round a second, of the events on each line.
func cluster(t *testing.T, rounds ...string) *testCluster {
	c := &testCluster{sched: scheduler.New(1)}
	t.Cleanup(c.sched.Close)
	inspect := func(_ context.Context, look func(*scheduler.Scheduler)) error {
		c.mu.Lock()
		defer c.mu.Unlock()
		look(c.sched)
		return nil
	}
	c.source = web.Source{
		Metrics: telemetry.NewMetrics(), Ready: func() error { return nil }, Leading: func() bool { return true },
		Inspect: web.ReadOnly(inspect), Outlook: outlook.New(inspect, func(err error) { t.Error(err) }),
	}
	var running sync.WaitGroup
	running.Go(func() { c.source.Outlook.Run(t.Context()) })
	t.Cleanup(running.Wait)
	c.source.Metrics.Lag.WithLabelValues("allot.requests").Set(7)
	c.Handler = web.Handler(c.source)
	for _, events := range rounds {
		c.round(events)
	}
	return c
}

func (c *testCluster) round(events string) { c.roundFrom("", events) }

func (c *testCluster) roundFrom(source, events string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	now := schemas.Time(c.rounds * 1000)
	batch := scheduler.Batch{Now: now, HeardUntil: now}
	var invalids []schemas.Invalid
	for line := range strings.Lines(events) {
		event, err := schemas.DecodeEvent([]byte(line))
		if invalid, ok := errors.AsType[*schemas.EventError](err); ok {
			event, invalids = invalid, append(invalids, schemas.NewInvalid("allot.requests/0@1", invalid.Message, []byte(line)))
		}
		batch.Inputs = append(batch.Inputs, scheduler.Input{Event: event, Source: source})
	}
	c.rounds++
	decisions := c.sched.Round(batch).Decisions
	c.decisions = append(c.decisions, decisions...)
	c.source.Metrics.Refusals.Note(uint64(c.rounds), batch.Now, decisions, invalids)
	c.source.Metrics.Show(aggregator.Capture(c.sched))
}

func busyCluster(t *testing.T) *testCluster {
	return cluster(t, `{"type":"config","config":{"root":{"queues":{"idle":{"max_running_apps":3},"shut":{"state":"stopped"},"prod":{"queues":{"etl":{"max":{"vcores":3},"max_master_share":0.5}}}}}}}
{"type":"request","app":"`+oddName+`","id":"r","user":"ana","queue":"prod.etl","count":9,"resources":{"memory_mb":100,"vcores":1},"payload":"secret"}
{"type":"request","app":"gone","id":"r","user":"bo","queue":"idle","resources":{"vcores":99}}`,
		`{"type":"heartbeat","node":"n1","capacity":{"memory_mb":1000,"vcores":4,"gpu":1}}
{"type":"heartbeat","node":"g1","partition":"gpu","state":"draining","capacity":{"memory_mb":500}}
{"type":"finish","app":"gone","status":"killed"}`,
		`{"type":"outcome","container":"`+oddName+`/r/0.0","status":"failed"}
{"type":"request","app":"..","id":"r","user":"bo","queue":"nowhere","resources":{"vcores":1}}
{"type":"request","app":"bad","id":"r","payload":{"secret":1,"secret":2}}`)
}

// get returns the JSON at a path of keys and indexes in an answer.
func get(t *testing.T, h http.Handler, target string, status int, path string) string {
	t.Helper()
	got := httptest.NewRecorder()
	h.ServeHTTP(got, httptest.NewRequest(http.MethodGet, target, nil))
	var at any
	if err := json.Unmarshal(got.Body.Bytes(), &at); err != nil || got.Code != status || strings.Contains(got.Body.String(), "secret") {
		t.Fatalf("%s: %d %s", target, got.Code, got.Body)
	}
	for key := range strings.FieldsSeq(path) {
		if index, err := strconv.Atoi(key); err == nil {
			at = at.([]any)[index]
		} else {
			at = at.(map[string]any)[key]
		}
	}
	return fmt.Sprint(at)
}

func TestAPI(t *testing.T) {
	h, app := busyCluster(t), "/api/v1/apps/"+url.PathEscape(oddName)
	const etl = "scheduler schedulerInfo rootQueue childQueues queue 1 childQueues queue 0 "
	for _, c := range []struct {
		target     string
		status     int
		path, want string
	}{
		{app, 200, "history 3", "map[time:1970-01-01T00:00:02.000Z wait_ms:2000]"},
		{app, 200, "nodes 0 failed", "1"},
		{app, 200, "waiting", "map[queue_max:5]"},
		{"/api/v1/apps/gone", 404, "error", `there is no unfinished app named "gone"`},
		{"/api/v1/nope", 404, "error", `there is no path "/api/v1/nope"; /api/v1/openapi.json lists them`},
		{"/api/v1/apps?queue=prod", 200, "items 0 name", oddName},
		{"/api/v1/apps?queue=pro", 200, "items", "[]"},
		{"/api/v1/apps?limit=0", 400, "error", "limit must be a whole number from 1 to 1000"},
		{"/api/v1/nodes?user=ana", 400, "error", `unknown parameter "user"; this path takes ["search" "state" "sort" "from" "limit"]`},
		{"/api/v1/nodes?state=draining", 200, "items 0 name", "g1"},
		{"/api/v1/nodes?state=up", 400, "error", `state must be one of ["ready" "silent" "draining" "faulty" "lost"]`},
		{"/api/v1/explain/?name=" + url.QueryEscape(oddName), 200, "waiting 0 reason", "queue_max"},
		{"/api/v1/status", 200, "lag", "map[allot.requests:7]"},
		{"/api/v1/status", 200, "seq", fmt.Sprint(h.sched.Seq())},
		{"/api/v1/config", 200, "hash", h.sched.Config().Hash()},
		{"/api/v1/config", 200, "config root queues idle max_running_apps", "3"},
		{"/api/v1/rejects", 200, "items 1 reason", "unknown_queue"},
		{"/api/v1/rejects", 200, "items 2 source", "allot.requests/0@1"},
		{"/api/v1/timeline?queue=prod", 200, "items 1 samples 1 pending", "5"},
		{"/api/v1/timeline?queue=nowhere", 200, "items", "[]"},
		{"/api/v1/nodes?limit=1", 200, "next", "1"},
		{"/api/v1/nodes?from=1", 200, "items 0 state", "draining"},
		{"/api/v1/users?search=an", 200, "items 0 used vcores", "3"},
		{"/api/v1/queues/prod", 200, "items 0 history 0 wait_ms", "1000"},
		{"/api/v1/queues", 200, "items 0 first_wait", "map[count:1 sum_ms:1000]"},
		{"/api/v1/queues", 200, "items 0 running_apps_by_age", "map[0:1 1440:0 300:0 60:0]"},
		{"/api/v1/queues", 200, "items 0 locality any", "4"},
		{"/api/v1/queues", 200, "items 0 waiting_apps", "1"},
		{"/api/v1/partitions", 200, "items 1 name", "gpu"},
		{"/ws/v1/cluster/scheduler?user.name=x", 200, "scheduler schedulerInfo type", "fairScheduler"},
		{"/ws/v1/cluster/scheduler", 200, "scheduler schedulerInfo rootQueue childQueues queue 0 maxApps", "3"},
		{"/ws/v1/cluster/scheduler", 200, "scheduler schedulerInfo rootQueue demandResources vCores", "8"},
		{"/ws/v1/cluster/scheduler", 200, etl + "type", "fairSchedulerLeafQueueInfo"},
		{"/ws/v1/cluster/scheduler", 200, etl + "demandResources vCores", "3"},
		{"/ws/v1/cluster/scheduler", 200, etl + "amMaxResources memory", "375"},
		{"/ws/v1/cluster/scheduler", 200, etl + "maxResources resourceInformations resourceInformation 2 name", "gpu"},
		{"/ws/v1/cluster/scheduler", 200, etl + "numActiveApps", "1"},
		{"/ws/v1/cluster/metrics", 200, "clusterMetrics availableMB", "1200"},
		{"/ws/v1/cluster/metrics", 200, "clusterMetrics containersPending", "5"},
		{"/ws/v1/cluster/metrics", 200, "clusterMetrics appsSubmitted", "2"},
		{"/ws/v1/cluster/metrics", 200, "clusterMetrics appsKilled", "1"},
		{"/ws/v1/cluster/metrics", 200, "clusterMetrics appsRunning", "1"},
		{"/ws/v1/cluster/metrics", 200, "clusterMetrics decommissioningNodes", "1"},
	} {
		if got := get(t, h, c.target, c.status, c.path); got != c.want {
			t.Errorf("%s: %s is %s, want %s", c.target, c.path, got, c.want)
		}
	}
}

func TestAnEmptyClusterHasYARNsShape(t *testing.T) {
	if got := get(t, cluster(t, ""), "/ws/v1/cluster/scheduler", 200, "scheduler schedulerInfo rootQueue fairResources memory"); got != "0" {
		t.Errorf("got %s", got)
	}
}

func TestTheAPISaysWhyItCannotAnswer(t *testing.T) {
	h := web.Handler(web.Source{Metrics: telemetry.NewMetrics(), Inspect: func(context.Context, func(web.State)) error {
		return errors.New("the broker is away")
	}})
	if got := get(t, h, "/api/v1/apps", 503, "error") + "; " + get(t, h, "/api/v1/queues", 503, "error"); got != "not ready: the broker is away; allot is starting" {
		t.Errorf("got %s", got)
	}
}

func TestStatusAnswersWhileNothingElseCan(t *testing.T) {
	metrics := telemetry.NewMetrics()
	metrics.JournalLag.Set(12)
	h := web.Handler(web.Source{Metrics: metrics, Leading: func() bool { return false }, Ready: func() error { return errors.New("the broker is away") }})
	if got := get(t, h, "/api/v1/status", 200, ""); !strings.Contains(got, "journal_lag:12 lag:map[] leading:false mass_silence:false problem:the broker is away ready:false") {
		t.Errorf("got %s", got)
	}
}
