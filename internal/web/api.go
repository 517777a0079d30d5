package web

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"example.com/allot/aggregator"
	"example.com/allot/scheduler"
	"example.com/allot/schemas"
)

const (
	defaultPageSize = 100
	maxPageSize     = 1000
	inspectTimeout  = 5 * time.Second
)

// problem is an error with its HTTP status.
type problem struct {
	status  int
	Message string `json:"error"`
}

func problemf(status int, format string, args ...any) *problem {
	return &problem{status, fmt.Sprintf(format, args...)}
}

// endpoint answers with what is to be sent as JSON.
type endpoint func(*http.Request) (any, *problem)

func (e endpoint) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, failure := e(r)
	w.Header().Set("Content-Type", "application/json")
	if failure != nil {
		w.WriteHeader(failure.status)
		body = failure
	}
	_ = json.MarshalWrite(w, body, json.Deterministic(true)) // The client has gone: there is nobody to tell.
}

// api has every route below /api/v1. A test holds openapi.json to it.
func (s Source) api() map[string]http.Handler {
	queue := s.one("queue", func(sched State, name string) (any, bool) {
		details := sched.Queue(name)
		return schemas.Page[schemas.QueueDetail]{Items: details}, details != nil
	})
	node := s.one("node", func(sched State, name string) (any, bool) {
		detail := sched.Node(name)
		return detail, detail != nil
	})
	routes := map[string]http.Handler{
		"/openapi.json":  file("openapi.json"),
		"/status":        taking(s.status),
		"/config":        taking(s.config),
		"/rejects":       taking(s.rejects),
		"/timeline":      taking(s.timeline, "queue", "partition"),
		"/partitions":    taking(s.fromView(func(v *aggregator.View) any { return schemas.Page[*schemas.ClusterRollup]{Items: v.Clusters} })),
		"/queues":        taking(s.fromView(func(v *aggregator.View) any { return schemas.Page[*schemas.QueueRollup]{Items: v.Queues} })),
		"/queues/{name}": taking(queue),
		"/demand":        taking(s.demand),
		"/queue-marks":   taking(s.queueMarks),
		"/users":         taking(list(s, State.ListUsers), "search", "queue", "user", "sort", "from", "limit"),
		"/apps":          taking(list(s, State.ListApps), "search", "queue", "user", "source", "sort", "from", "limit"),
		"/nodes":         taking(list(s, State.ListNodes), "search", "state", "sort", "from", "limit"),
		// A browser cannot put the names "." and ".." in a path, however they are escaped.
		"/apps/{name...}":    taking(s.app, "source"),
		"/apps/{$}":          taking(s.app, "name", "source"),
		"/explain/{name...}": taking(s.explanation, "source"),
		"/explain/{$}":       taking(s.explanation, "name", "source"),
		"/nodes/{name...}":   taking(node),
		"/nodes/{$}":         taking(node, "name"),
	}
	maps.Copy(routes, s.historyAPI())
	return routes
}

// taking refuses any parameter but those that are known.
func taking(answer endpoint, known ...string) endpoint {
	return func(r *http.Request) (any, *problem) {
		for name := range r.URL.Query() {
			if !slices.Contains(known, name) {
				return nil, problemf(http.StatusBadRequest, "unknown parameter %q; this path takes %q", name, known)
			}
		}
		return answer(r)
	}
}

func (s Source) rejects(*http.Request) (any, *problem) {
	return schemas.Page[schemas.Refusal]{Items: s.Metrics.Refusals.Latest()}, nil
}

func (s Source) timeline(r *http.Request) (any, *problem) {
	query := r.URL.Query()
	queue := cmp.Or(fullPath(query.Get("queue")), "root")
	return schemas.Page[schemas.QueueTimeline]{Items: s.Metrics.Timeline.Of(query.Get("partition"), queue)}, nil
}

func (s Source) queueMarks(r *http.Request) (any, *problem) {
	var marks schemas.Page[schemas.QueueMarks]
	if failure := s.inspect(r, func(sched State) { marks.Items = sched.QueueMarks() }); failure != nil {
		return nil, failure
	}
	return marks, nil
}

func (s Source) fromView(pick func(*aggregator.View) any) endpoint {
	return func(*http.Request) (any, *problem) {
		view := s.Metrics.View()
		if view == nil {
			return nil, problemf(http.StatusServiceUnavailable, "allot is starting")
		}
		return pick(view), nil
	}
}

func (s Source) one(what string, find func(State, string) (any, bool)) endpoint {
	return func(r *http.Request) (any, *problem) {
		var body any
		name, found := cmp.Or(r.PathValue("name"), r.URL.Query().Get("name")), false
		if failure := s.inspect(r, func(sched State) { body, found = find(sched, name) }); failure != nil {
			return nil, failure
		}
		if !found {
			return nil, problemf(http.StatusNotFound, "there is no %s named %q", what, name)
		}
		return body, nil
	}
}

func (s Source) app(r *http.Request) (any, *problem) {
	name := appNamed(r)
	var app *schemas.OpenApp
	if failure := s.inspect(r, func(sched State) { app = sched.OpenApp(name) }); failure != nil {
		return nil, failure
	}
	if app == nil {
		return nil, noSuchApp(name)
	}
	return app, nil
}

func appNamed(r *http.Request) schemas.AppName {
	query := r.URL.Query()
	return schemas.AppName{Source: query.Get("source"), Name: cmp.Or(r.PathValue("name"), query.Get("name"))}
}

func noSuchApp(app schemas.AppName) *problem {
	if app.Source == "" {
		return problemf(http.StatusNotFound, "there is no unfinished app named %q", app.Name)
	}
	return problemf(http.StatusNotFound, "there is no unfinished app named %q of the source %q", app.Name, app.Source)
}

func list[T any](s Source, pageOf func(State, scheduler.Filter, scheduler.Sort) (schemas.Page[T], error)) endpoint {
	return func(r *http.Request) (any, *problem) {
		filter, failure := readFilter(r)
		if failure != nil {
			return nil, failure
		}
		var by scheduler.Sort
		by.Column, by.Descending = strings.CutPrefix(r.URL.Query().Get("sort"), "-")
		var page schemas.Page[T]
		var err error
		if failure := s.inspect(r, func(sched State) { page, err = pageOf(sched, filter, by) }); failure != nil {
			return nil, failure
		}
		if err != nil {
			return nil, problemf(http.StatusBadRequest, "%v", err)
		}
		return page, nil
	}
}

func (s Source) inspect(r *http.Request, look func(State)) *problem {
	ctx, cancel := context.WithTimeout(r.Context(), inspectTimeout)
	defer cancel()
	if err := s.Inspect(ctx, look); err != nil {
		return problemf(http.StatusServiceUnavailable, "not ready: %v", err)
	}
	return nil
}

func fullPath(queue string) string {
	if queue == "" || queue == "root" || strings.HasPrefix(queue, "root.") {
		return queue
	}
	return "root." + queue
}

func readFilter(r *http.Request) (scheduler.Filter, *problem) {
	query := r.URL.Query()
	f := scheduler.Filter{
		Search: query.Get("search"), Queue: fullPath(query.Get("queue")), User: query.Get("user"), Source: query.Get("source"),
		State: schemas.NodeState(query.Get("state")), Limit: defaultPageSize,
	}
	states := []schemas.NodeState{schemas.NodeReady, schemas.NodeSilent, schemas.NodeDraining, schemas.NodeFaulty, schemas.NodeLost}
	if f.State != "" && !slices.Contains(states, f.State) {
		return f, problemf(http.StatusBadRequest, "state must be one of %q", states)
	}
	for _, number := range []struct {
		name        string
		into        *int
		least, most int
	}{{"from", &f.From, 0, 1 << 30}, {"limit", &f.Limit, 1, maxPageSize}} {
		if !query.Has(number.name) {
			continue
		}
		value, err := strconv.Atoi(query.Get(number.name))
		if err != nil || value < number.least || value > number.most {
			return f, problemf(http.StatusBadRequest, "%s must be a whole number from %d to %d", number.name, number.least, number.most)
		}
		*number.into = value
	}
	return f, nil
}
