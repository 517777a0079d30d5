package view_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"net/http"
	"net/http/httptest"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	reflection "github.com/invopop/jsonschema"
	"github.com/prometheus/client_golang/prometheus"

	"example.com/allot/internal/router/api"
	"example.com/allot/internal/router/cells"
	"example.com/allot/internal/router/routing"
	"example.com/allot/internal/router/view"
	"example.com/allot/schemas"
)

var update = flag.Bool("update", false, "rewrite openapi.json") //nolint:gochecknoglobals // A test flag.

const start = schemas.Time(schemas.Hour)

// router is a real core, whose rounds the test runs.
type router struct {
	t       *testing.T
	core    *routing.Router
	handler http.Handler
	standby bool
	problem error
}

func (r *router) Ready() error  { return r.problem }
func (r *router) Leading() bool { return !r.standby }

func (*router) File() cells.File {
	return cells.File{Cells: []cells.Cell{{Name: "eu", URL: "https://ana:secret@eu.example/"}, {Name: "us", URL: "javascript:alert(1)"}}}
}

func (*router) Trouble(cell string) error {
	return map[string]error{"us": errors.New("its broker is down")}[cell]
}

func (r *router) Inspect(_ context.Context, look func(*routing.Router)) error {
	if r.problem == nil {
		look(r.core)
	}
	return r.problem
}

// newRouter has heard eu, which has one node and the app small. The apps large and huge wait.
func newRouter(t *testing.T) *router {
	r := &router{t: t, core: routing.New()}
	r.handler = view.View{Router: r}.Handler(prometheus.NewRegistry())
	head := func(name string) schemas.RollupHeader { return schemas.RollupHeader{Time: start, Name: name} }
	size := func(n int64) schemas.Resources { return schemas.Resources{schemas.VCores: n} }
	r.core.Round(routing.Batch{Now: start.Add(-schemas.Minute), Journal: "j", Cells: []routing.CellSetting{{Name: "eu"}, {Name: "us"}}})
	batch := routing.Batch{Now: start}
	for _, rollup := range []schemas.Rollup{
		&schemas.ClusterRollup{
			RollupHeader: head(""), Capacity: size(8), Used: size(3), Nodes: map[schemas.NodeState]int{schemas.NodeReady: 1}, SetSize: 3,
			Settings: &schemas.ClusterSettings{DedupeWindow: schemas.Hour},
		},
		&schemas.QueueRollup{RollupHeader: head("root"), MaxShare: size(8), Containers: schemas.ContainerCounts{Pending: 7}},
		&schemas.QueueRollup{RollupHeader: head("root.default"), MaxShare: size(8), Leaf: true},
		&schemas.NodeRollup{RollupHeader: head("n1"), State: schemas.NodeReady, Capacity: size(8)},
	} {
		batch.Rollups = append(batch.Rollups, routing.CellRollup{Cell: "eu", Rollup: rollup})
	}
	for i, app := range []string{"small", "large", "huge"} {
		request := &schemas.Request{App: app, ID: "main", User: "ana", Count: 1, Resources: size(int64(1 + 100*i))}
		batch.Inputs = append(batch.Inputs, routing.Input{Event: request})
	}
	r.core.Round(batch)
	return r
}

func (r *router) get(path string) *httptest.ResponseRecorder {
	got := httptest.NewRecorder()
	r.handler.ServeHTTP(got, httptest.NewRequest(http.MethodGet, path, nil))
	return got
}

// want takes a text that begins with ! for one that must be absent.
func (r *router) want(path string, status int, texts ...string) {
	r.t.Helper()
	got := r.get(path)
	for _, text := range texts {
		text, absent := strings.CutPrefix(text, "!")
		if got.Code != status || strings.Contains(got.Body.String(), text) == absent {
			r.t.Errorf("%s: want %d, and %s absent: %v. Got %d:\n%s", path, status, text, absent, got.Code, got.Body)
		}
	}
}

func TestTheAPI(t *testing.T) {
	r := newRouter(t)
	r.want("/api/v1/cells", 200, `"name":"eu","url":"https://eu.example/","state":"ready"`, `"lease_ms":60000,"apps":1`, `"used":{"vcores":3}`,
		`"name":"us","state":"silent","silent":true,"problem":"its broker is down"`, `"waiting_apps":2,"waiting":[{"app":"large"`)
	r.want("/api/v1/explain/small", 200, `"cell":{"name":"eu"`, `"why":"only eu could run it","verdicts":["eu has room","us `)
	r.want("/api/v1/explain/?name=huge", 200, `!"cell"`, `"why":"no cell could run it","verdicts":["eu has no node large enough"`)
	r.want("/api/v1/explain/small?source=web", 404, "knows no app")
	r.want("/api/v1/cells?state=ready", 400, "unknown parameter")
	r.want("/api/v1/history/apps?limit=5", 501, "eu at https://eu.example/, us.")
	r.want("/page/style.css", 200, "--page")

	r.problem = errors.New("reading the journal")
	r.want("/api/v1/cells", 503, "reading the journal")
	r.want("/api/v1/status", 200, `"ready":false,"problem":"reading the journal"`)
	r.want("/readyz", 503, "reading the journal")
	r.want("/metrics", 200, "!allot_cell")
}

func TestOnlyALeaderExportsTheCellsAndOnlyTheRoomOfThoseThatAreHeard(t *testing.T) {
	r := newRouter(t)
	r.want("/metrics", 200, "allot_router_waiting_apps 2", `allot_cell_silent{cell="eu"} 0`, `allot_cell_failing{cell="us"} 1`,
		`allot_cell_lease_seconds{cell="eu"} 60`, `allot_cell_capacity{cell="eu",partition="",resource="vcores"} 8`,
		`allot_cell_pending_containers{cell="eu",partition=""} 7`)
	r.core.Round(routing.Batch{Now: start.Add(2 * schemas.Minute)})
	r.want("/metrics", 200, `allot_cell_state{cell="eu",state="silent"} 1`, `allot_cell_lease_seconds{cell="eu"} 0`, "!allot_cell_capacity")
	r.standby = true
	r.want("/metrics", 200, "!allot_")
}

func TestTheLongestWaitingAreListedFirst(t *testing.T) {
	got := newRouter(t).core.LongestWaiting(1)
	if !slices.Equal(got, []schemas.AppName{{Name: "large"}}) {
		t.Errorf("got %v", got)
	}
}

func TestOpenAPIIsCurrent(t *testing.T) {
	type object = map[string]any
	reflector := &reflection.Reflector{Anonymous: true, AllowAdditionalProperties: true, Mapper: func(goType reflect.Type) *reflection.Schema {
		return map[reflect.Type]*reflection.Schema{reflect.TypeFor[schemas.Time](): {Type: "string", Format: "date-time"}}[goType]
	}}
	err := reflector.AddGoComments("example.com/allot/internal/router/view", "../api")
	if err != nil {
		t.Fatal(err)
	}
	paths, definitions := object{}, object{}
	add := func(path, summary string, answer any, parameters ...object) {
		reflected := reflector.Reflect(answer)
		for name, definition := range reflected.Definitions {
			definitions[name] = definition
		}
		content := object{"application/json": object{"schema": object{"$ref": reflected.Ref}}}
		paths[path] = object{"get": object{"summary": summary, "parameters": append([]object{}, parameters...), "responses": object{
			"200":     object{"description": "The answer.", "content": content},
			"default": object{"description": "An object whose `error` says what is wrong."},
		}}}
	}
	parameter := func(name, in string) object {
		return object{"name": name, "in": in, "required": name == "name", "schema": object{"type": "string"}}
	}
	add("/status", "Whether this router leads, and is ready", api.Status{})
	add("/cells", "The cells, and the apps that none could run", api.Fleet{})
	add("/explain/{name}", "Why an app went where it did, or why it waits", api.Home{}, parameter("name", "path"), parameter("source", "query"))
	add("/explain/", "The same, for a name that cannot stand in a path", api.Home{}, parameter("name", "query"), parameter("source", "query"))
	want, err := json.MarshalIndent(object{
		"openapi": "3.1.0", "servers": []object{{"url": "/api/v1"}}, "paths": paths, "components": object{"schemas": definitions},
		"info": object{"title": "allot route", "version": "1", "description": "A read-only view of a router's committed state."},
	}, "", "  ")
	want = append(bytes.ReplaceAll(want, []byte("#/$defs/"), []byte("#/components/schemas/")), '\n')
	switch {
	case err != nil:
	case *update:
		err = os.WriteFile("openapi.json", want, 0o644)
	case !bytes.Equal(newRouter(t).get("/api/v1/openapi.json").Body.Bytes(), want):
		err = errors.New("openapi.json is stale; run: go test ./internal/router/view -run OpenAPI -update")
	}
	if err != nil {
		t.Error(err)
	}
}
