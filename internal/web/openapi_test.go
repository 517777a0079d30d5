package web_test

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	reflection "github.com/invopop/jsonschema"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"example.com/allot/internal/web"
	"example.com/allot/schemas"
)

var update = flag.Bool("update", false, "rewrite openapi.json") //nolint:gochecknoglobals // A test flag.

type object = map[string]any

// operation is one path of the description. A list's answer is one of its items.
type operation struct {
	path, id, summary string
	answer            any
	list              bool
	parameters        []string
}

func operations() []operation {
	members := []string{"search", "queue", "user", "sort", "from", "limit"}
	paged := func(known ...string) []string { return append(known, "sort", "order", "limit", "after") }
	return []operation{
		{"/status", "getStatus", "Whether this process leads, and how far behind it is", schemas.ServiceStatus{}, false, nil},
		{"/config", "getConfig", "The configuration in force", schemas.ConfigInForce{}, false, nil},
		{"/partitions", "listPartitions", "Every partition", schemas.ClusterRollup{}, true, nil},
		{"/queues", "listQueues", "Every queue in every partition, parents first", schemas.QueueRollup{}, true, nil},
		{"/queues/{name}", "getQueue", "One queue in each partition, with its allocation history", schemas.QueueDetail{}, true, nil},
		{"/queue-marks", "listQueueMarks", "The queues that are paused, stopped or starved", schemas.QueueMarks{}, true, nil},
		{"/timeline", "getTimeline", "The recent past of a queue (root by default), then of its busiest children", schemas.QueueTimeline{}, true, []string{"queue", "partition"}},
		{"/users", "listUsers", "Users, once for each leaf and partition", schemas.UserRollup{}, true, members},
		{"/apps", "listApps", "Unfinished apps", schemas.ListedApp{}, true, []string{"search", "queue", "user", "source", "sort", "from", "limit"}},
		{"/apps/{name}", "getApp", "One unfinished app, with its allocation history and its counts on each node", schemas.OpenApp{}, false, []string{"source"}},
		{"/apps/", "getAppByParameter", "The same as /apps/{name}, for a name that cannot stand in a path", schemas.OpenApp{}, false, []string{"name", "source"}},
		{"/explain/{name}", "explainApp", "Why an app's requests wait, and when they will start", schemas.Explanation{}, false, []string{"source"}},
		{"/explain/", "explainAppByParameter", "The same as /explain/{name}, for a name that cannot stand in a path", schemas.Explanation{}, false, []string{"name", "source"}},
		{"/demand", "getDemand", "The waiting work that more nodes would start", schemas.Demand{}, false, nil},
		{"/nodes", "listNodes", "Nodes", schemas.ListedNode{}, true, []string{"search", "state", "sort", "from", "limit"}},
		{"/nodes/{name}", "getNode", "One node, with its labels and the containers that run on it", schemas.NodeDetail{}, false, nil},
		{"/nodes/", "getNodeByParameter", "The same as /nodes/{name}, for a name that cannot stand in a path", schemas.NodeDetail{}, false, []string{"name"}},
		{"/rejects", "listRejects", "The latest rejected requests and invalid events, newest first", schemas.Refusal{}, true, nil},
		{"/history", "getHistoryStatus", "How far history lags", schemas.HistoryStatus{}, false, []string{"catch_up"}},
		{"/history/apps", "listHistoryApps", "Apps, running or ended", schemas.HistoryPage[schemas.HistoryApp]{}, false, paged("search", "user", "queue", "source", "state", "node", "since")},
		{"/history/app", "getHistoryApp", "The latest app of a name, or the one with an id", schemas.HistoryAppDetail{}, false, []string{"name", "source", "id"}},
		{"/history/requests", "listHistoryRequests", "An app's requests", schemas.HistoryPage[schemas.HistoryRequest]{}, false, paged("app_id")},
		{"/history/containers", "listHistoryContainers", "The attempts of an app, or those on a node", schemas.HistoryPage[schemas.HistoryContainer]{}, false, paged("app_id", "node", "request", "status")},
		{"/history/node", "getHistoryNode", "A node's last state, and how the attempts on it ended", schemas.HistoryNode{}, false, []string{"name"}},
		{"/history/usage", "getUsage", "The room that containers held in a period", schemas.UsageReport{}, false, []string{"from", "to", "by", "step", "user", "queue", "source"}},
		{"/openapi.json", "getOpenAPI", "This description", nil, false, nil},
	}
}

func parameter(name, in string) object {
	text := object{"type": "string"}
	schema := map[string]object{
		"state": {"type": "string", "enum": []string{"ready", "silent", "draining", "faulty", "lost"}},
		"from":  {"type": "integer", "minimum": 0, "maximum": 1 << 30},
		"limit": {"type": "integer", "minimum": 1, "maximum": 1000, "default": 100},
	}[name]
	if schema == nil {
		schema = text
	}
	return object{"name": name, "in": in, "required": name == "name", "schema": schema, "description": map[string]string{
		"name": "The whole name.", "search": "Part of the name, in any letter case.", "user": "A user's whole name.", "state": "Only nodes in this state.",
		"queue": "A queue's path, with or without `root.`. It covers the queues below it.", "partition": "The default partition if absent.",
		"source":   "The source that the apps are of. Without it, a list or a sum covers all, and a name means an app of the main topic.",
		"catch_up": "With `true`, it first waits up to two seconds for history to hold all that has been published.",
		"sort":     "The column that orders the whole list, after a `-` for the largest first.",
		"from":     "The `next` of the page before. Go on while there is one, even after an empty page.", "limit": "The most items in a page.",
	}[name]}
}

func response(description string, schema any) object {
	return object{"description": description, "content": object{"application/json": object{"schema": schema}}}
}

// describe builds the description from the Go types. Answers may gain fields, so only the test's own copy is closed.
func describe(t *testing.T, closed bool) []byte {
	reflector := &reflection.Reflector{Anonymous: true, AllowAdditionalProperties: !closed, Mapper: func(goType reflect.Type) *reflection.Schema {
		return map[reflect.Type]*reflection.Schema{
			reflect.TypeFor[schemas.Time]():                {Type: "string", Format: "date-time"},
			reflect.TypeFor[schemas.Decimal]():             {Type: "number"},
			reflect.TypeFor[schemas.Duration]():            {Type: "string"},
			reflect.TypeOf(schemas.ConfigInForce{}.Config): {Type: "object"},
		}[goType]
	}}
	// The name of a generic type has its argument's import path, which a reference cannot hold.
	reflector.Namer = func(goType reflect.Type) string {
		return strings.NewReplacer("[example.com/allot/schemas.History", "Of", "]", "").Replace(goType.Name())
	}
	// The reflector joins these two into each directory's import path.
	if err := reflector.AddGoComments("example.com/allot/internal/web", "../../schemas"); err != nil {
		t.Fatal(err)
	}
	paths, definitions := object{}, object{}
	for _, op := range operations() {
		answer, parameters := object{"type": "object"}, []object{}
		if op.answer != nil {
			reflected := reflector.Reflect(op.answer)
			for name, definition := range reflected.Definitions {
				definitions[name] = definition
			}
			answer = object{"$ref": reflected.Ref}
		}
		if op.list {
			answer = object{"type": "object", "required": []string{"items"}, "properties": object{
				"items": object{"type": "array", "items": answer}, "next": object{"type": "integer"},
			}}
		}
		if strings.Contains(op.path, "{name}") {
			parameters = append(parameters, parameter("name", "path"))
		}
		for _, name := range op.parameters {
			described := parameter(name, "query")
			if strings.HasPrefix(op.path, "/history") {
				describeForHistory(described, op.path, name)
			}
			parameters = append(parameters, described)
		}
		paths[op.path] = object{"get": object{"operationId": op.id, "summary": op.summary, "parameters": parameters, "responses": object{
			"200": response("The answer.", answer), "default": object{"$ref": "#/components/responses/Error"},
		}}}
	}
	failure := object{"type": "object", "required": []string{"error"}, "properties": object{"error": object{"type": "string"}}}
	text, err := json.MarshalIndent(object{
		"openapi": "3.1.0", "servers": []object{{"url": "/api/v1"}}, "paths": paths,
		"info": object{"title": "allot", "version": "1", "description": "A read-only view of committed state. It never shows a payload."},
		"components": object{"schemas": definitions, "responses": object{
			"Error": response("400 for a wrong parameter, 404 for an unknown name, 503 while allot is not ready, or history is off or cannot be read.", failure),
		}},
	}, "", "  ")
	if err != nil {
		t.Fatal(err)
	}
	return append(bytes.ReplaceAll(text, []byte("#/$defs/"), []byte("#/components/schemas/")), '\n')
}

func serve(h http.Handler, target string) *httptest.ResponseRecorder {
	got := httptest.NewRecorder()
	h.ServeHTTP(got, httptest.NewRequest(http.MethodGet, "/api/v1"+target, nil))
	return got
}

func TestOpenAPIIsCurrent(t *testing.T) {
	want := describe(t, false)
	if *update {
		if err := os.WriteFile("openapi.json", want, 0o644); err != nil {
			t.Fatal(err)
		}
	} else if !bytes.Equal(serve(cluster(t), "/openapi.json").Body.Bytes(), want) {
		t.Error("openapi.json is stale; run: go test ./internal/web -run OpenAPI -update")
	}
}

func TestOpenAPIHasExactlyTheRoutesAndTheirParameters(t *testing.T) {
	h, routes := cluster(t), map[string]bool{}
	for _, pattern := range web.Routes() {
		routes[strings.NewReplacer("...}", "}", "{$}", "").Replace(pattern)] = true
	}
	for _, op := range operations() {
		if !routes[op.path] {
			t.Errorf("%s is described but not served", op.path)
		}
		if delete(routes, op.path); op.answer == nil {
			continue
		}
		if got := get(t, h, "/api/v1"+op.path+"?other=1", 400, "error"); !strings.HasSuffix(got, fmt.Sprintf("takes %q", op.parameters)) {
			t.Errorf("%s is described with %q, but says: %s", op.path, op.parameters, got)
		}
	}
	if len(routes) > 0 {
		t.Errorf("served but not described: %v", slices.Sorted(maps.Keys(routes)))
	}
}

func TestOpenAPIFitsRealAnswers(t *testing.T) {
	description, err := jsonschema.UnmarshalJSON(bytes.NewReader(describe(t, true)))
	if err != nil {
		t.Fatal(err)
	}
	c := busyCluster(t)
	compiler, h := jsonschema.NewCompiler(), withHistory(t, c)
	compiler.AssertFormat()
	if err := compiler.AddResource("openapi.json", description); err != nil {
		t.Fatal(err)
	}
	check := func(target string, status int, pointer string) {
		schema, err := compiler.Compile("openapi.json#" + pointer + "/content/application~1json/schema")
		if err != nil {
			t.Fatal(err)
		}
		got := serve(h, target)
		if got.Code != status || strings.HasPrefix(got.Body.String(), `{"items":[]`) {
			t.Fatalf("%s gives nothing to check: %d %s", target, got.Code, got.Body)
		}
		answer, err := jsonschema.UnmarshalJSON(got.Body)
		if err == nil {
			err = schema.Validate(answer)
		}
		if err != nil {
			t.Errorf("%s: %v", target, err)
		}
	}
	for _, op := range operations() {
		target := strings.NewReplacer("/queues/{name}", "/queues/prod.etl", "/nodes/{name}", "/nodes/n1", "{name}", url.PathEscape(oddName)).Replace(op.path)
		switch {
		case op.path == "/demand":
			c.round(`{"type":"request","app":"new","id":"r","user":"bo","queue":"idle","count":2,"gang":true,"require":{"model":["T4"]},"resources":{"vcores":1}}`)
		case op.path == "/nodes/", op.path == "/history/node":
			target += "?name=n1"
		case op.path == "/history/usage":
			target += "?by=user&to=1970-01-01T00:00:05Z&step=1s"
		case slices.Contains(op.parameters, "app_id"):
			target += "?app_id=" + get(t, h, "/api/v1/history/app?name="+url.QueryEscape(oddName), 200, "app id")
		case slices.Contains(op.parameters, "name"):
			target += "?name=" + url.QueryEscape(oddName)
		}
		check(target, 200, "/paths/"+url.PathEscape(strings.ReplaceAll(op.path, "/", "~1"))+"/get/responses/200")
	}
	check("/apps/gone", 404, "/components/responses/Error")
}
