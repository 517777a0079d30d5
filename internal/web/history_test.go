package web_test

import (
	"context"
	"net/http"
	"net/url"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"example.com/allot/internal/archive"
	"example.com/allot/internal/broker"
	"example.com/allot/internal/broker/connect"
	"example.com/allot/internal/testkit/brokertest"
	"example.com/allot/internal/web"
	"example.com/allot/schemas"
)

// describeForHistory rewrites the description of a parameter, where history gives it another meaning.
func describeForHistory(described object, path, name string) {
	const times = " RFC 3339, a date in UTC, Unix milliseconds, or a time ago such as `1h`."
	text := map[string]string{
		"search": "Part of a name in any letter case, or `app/id`, or a container's id.", "node": "A node's whole name.",
		"state": "Any of `waiting`, `running`, `succeeded`, `failed`, `cancelled` and `unknown`, with commas.",
		"since": "Leaves out what ended before this." + times, "from": "The period's start." + times, "to": "The period's end." + times,
		"by": "Any of `user`, `queue`, `partition`, `source` and `tag:KEY`, with commas.", "step": "The length of a step, such as `1h`.",
		"id": "An app's `id`.", "app_id": "An app's `id`.", "request": "A request's whole id.", "status": "Only attempts with this status.",
		"sort": "A field of the items. The error for a wrong one lists those that will do.", "after": "The `next` of the page before.",
		"order": "`asc` or `desc`. The default is `asc` with a `sort`, and else newest first.",
	}[name]
	if text != "" {
		described["description"], described["schema"] = text, object{"type": "string"}
	}
	if name == "id" || name == "app_id" {
		described["schema"] = object{"type": "integer", "minimum": 1}
	}
	described["required"] = path == "/history/node" || path == "/history/requests" && name == "app_id"
}

// withHistory serves a cluster together with the history of its rounds so far.
func withHistory(t *testing.T, c *testCluster) http.Handler {
	t.Helper()
	check := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	options := connect.Options{NATS: brokertest.NATS(t)}
	link, err := connect.Dial(t.Context(), options)
	check(err)
	defer link.Log.Close()
	for _, topic := range []schemas.Topic{schemas.TopicDecisions, schemas.TopicResults} {
		check(link.Log.EnsureTopics(t.Context(), broker.Topic{Name: link.Name(topic), Partitions: 1}))
	}
	for _, d := range c.decisions {
		topic, _ := schemas.RouteDecision(d)
		_, err := link.Log.Append(t.Context(), broker.Partition{Topic: link.Name(topic)}, []broker.Record{{Value: schemas.AppendDecision(nil, d)}})
		check(err)
	}
	source := c.source
	source.History = archive.New(options, archive.Options{File: filepath.Join(t.TempDir(), "history.db"), Retention: 200 * 365 * 24 * time.Hour})
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		source.History.Run(ctx)
	}()
	t.Cleanup(func() {
		cancel()
		<-ended
	})
	for range time.Tick(5 * time.Millisecond) {
		check(ctx.Err())
		status, _ := source.History.Status()
		if status.Problem == "" && status.LagMS == 0 {
			break
		}
	}
	return web.Handler(source)
}

func TestHistoryReadsItsParameters(t *testing.T) {
	h := withHistory(t, busyCluster(t))
	for query, want := range map[string]string{
		"search=" + url.QueryEscape(strings.ToUpper(oddName)+"/R"): "ana",
		"queue=prod&state=running,failed&node=n1&since=1h&user=":   "ana",
		"sort=user":                        "ana",
		"sort=user&order=desc":             "bo",
		"since=1970-01-01&state=cancelled": "bo",
	} {
		got := get(t, h, "/api/v1/history/apps?"+query, 200, "items 0 user")
		if got != want {
			t.Errorf("%s: the first app is of %s, want %s", query, got, want)
		}
	}
	for target, want := range map[string]string{
		"apps?state=done":               "state must be one of",
		"apps?sort=id+desc":             "sort must be one of",
		"apps?order=up":                 "asc or desc",
		"apps?limit=1001":               "from 1 to 1000",
		"apps?after=7":                  "after must be",
		"apps?since=2030-01-31T09:00":   "with its zone",
		"apps?user=a&user=b":            "twice",
		"apps?search=%ff":               "UTF-8",
		"app":                           "a name or an id",
		"requests":                      "app_id is required",
		"containers":                    "app_id or a node",
		"containers?node=n1&status=bad": "status must be one of",
		"usage?by=tag:":                 "tag:KEY",
		"usage?from=1h&to=2h":           "before",
		"usage?from=30d&step=1m":        "more than 1000 steps",
		"usage?step=0s":                 "1s or more",
	} {
		got := get(t, h, "/api/v1/history/"+target, 400, "error")
		if !strings.Contains(got, want) {
			t.Errorf("%s: %s, want %q", target, got, want)
		}
	}
	get(t, h, "/api/v1/history/app?name=typo", 404, "error")
	get(t, h, "/api/v1/history/node?name=typo", 404, "error")
}

func TestHistoryThatIsOffSaysSo(t *testing.T) {
	got := get(t, cluster(t), "/api/v1/history/apps", 503, "error")
	if !strings.Contains(got, "--no-history") {
		t.Errorf("the error is %s", got)
	}
}
