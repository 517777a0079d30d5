package web

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"example.com/allot/aggregator"
	"example.com/allot/internal/site"
	"example.com/allot/scheduler"
	"example.com/allot/schemas"
)

const (
	defaultPageSize = 100
	maxPageSize     = 1000
	inspectTimeout  = 5 * time.Second
)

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
		"/status":        site.Taking(s.status),
		"/config":        site.Taking(s.config),
		"/rejects":       site.Taking(s.rejects),
		"/timeline":      site.Taking(s.timeline, "queue", "partition"),
		"/partitions":    site.Taking(s.fromView(func(v *aggregator.View) any { return schemas.Page[*schemas.ClusterRollup]{Items: v.Clusters} })),
		"/queues":        site.Taking(s.fromView(func(v *aggregator.View) any { return schemas.Page[*schemas.QueueRollup]{Items: v.Queues} })),
		"/queues/{name}": site.Taking(queue),
		"/demand":        site.Taking(s.demand),
		"/queue-marks":   site.Taking(s.queueMarks),
		"/users":         site.Taking(list(s, State.ListUsers), "search", "queue", "user", "sort", "from", "limit"),
		"/apps":          site.Taking(list(s, State.ListApps), "search", "queue", "user", "source", "sort", "from", "limit"),
		"/nodes":         site.Taking(list(s, State.ListNodes), "search", "state", "sort", "from", "limit"),
		// A browser cannot put the names "." and ".." in a path, however they are escaped.
		"/apps/{name...}":    site.Taking(s.app, "source"),
		"/apps/{$}":          site.Taking(s.app, "name", "source"),
		"/explain/{name...}": site.Taking(s.explanation, "source"),
		"/explain/{$}":       site.Taking(s.explanation, "name", "source"),
		"/nodes/{name...}":   site.Taking(node),
		"/nodes/{$}":         site.Taking(node, "name"),
	}
	maps.Copy(routes, s.historyAPI())
	return routes
}

func (s Source) rejects(*http.Request) (any, *site.Problem) {
	return schemas.Page[schemas.Refusal]{Items: s.Metrics.Refusals.Latest()}, nil
}

func (s Source) timeline(r *http.Request) (any, *site.Problem) {
	query := r.URL.Query()
	queue := cmp.Or(site.FullPath(query.Get("queue")), "root")
	return schemas.Page[schemas.QueueTimeline]{Items: s.Metrics.Timeline.Of(query.Get("partition"), queue)}, nil
}

func (s Source) queueMarks(r *http.Request) (any, *site.Problem) {
	var marks schemas.Page[schemas.QueueMarks]
	if failure := s.inspect(r, func(sched State) { marks.Items = sched.QueueMarks() }); failure != nil {
		return nil, failure
	}
	return marks, nil
}

func (s Source) fromView(pick func(*aggregator.View) any) site.Endpoint {
	return func(*http.Request) (any, *site.Problem) {
		view := s.Metrics.View()
		if view == nil {
			return nil, site.Problemf(http.StatusServiceUnavailable, "allot is starting")
		}
		return pick(view), nil
	}
}

func (s Source) one(what string, find func(State, string) (any, bool)) site.Endpoint {
	return func(r *http.Request) (any, *site.Problem) {
		var body any
		name, found := cmp.Or(r.PathValue("name"), r.URL.Query().Get("name")), false
		if failure := s.inspect(r, func(sched State) { body, found = find(sched, name) }); failure != nil {
			return nil, failure
		}
		if !found {
			return nil, site.Problemf(http.StatusNotFound, "there is no %s named %q", what, name)
		}
		return body, nil
	}
}

func (s Source) app(r *http.Request) (any, *site.Problem) {
	name := site.AppNamed(r)
	var app *schemas.OpenApp
	if failure := s.inspect(r, func(sched State) { app = sched.OpenApp(name) }); failure != nil {
		return nil, failure
	}
	if app == nil {
		return nil, noSuchApp(name)
	}
	return app, nil
}

func noSuchApp(app schemas.AppName) *site.Problem {
	if app.Source == "" {
		return site.Problemf(http.StatusNotFound, "there is no unfinished app named %q", app.Name)
	}
	return site.Problemf(http.StatusNotFound, "there is no unfinished app named %q of the source %q", app.Name, app.Source)
}

func list[T any](s Source, pageOf func(State, scheduler.Filter, scheduler.Sort) (schemas.Page[T], error)) site.Endpoint {
	return func(r *http.Request) (any, *site.Problem) {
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
			return nil, site.Problemf(http.StatusBadRequest, "%v", err)
		}
		return page, nil
	}
}

func (s Source) inspect(r *http.Request, look func(State)) *site.Problem {
	ctx, cancel := context.WithTimeout(r.Context(), inspectTimeout)
	defer cancel()
	if err := s.Inspect(ctx, look); err != nil {
		return site.NotReady(err)
	}
	return nil
}

func readFilter(r *http.Request) (scheduler.Filter, *site.Problem) {
	query := r.URL.Query()
	f := scheduler.Filter{
		Search: query.Get("search"), Queue: site.FullPath(query.Get("queue")), User: query.Get("user"), Source: query.Get("source"),
		State: schemas.NodeState(query.Get("state")), Limit: defaultPageSize,
	}
	states := []schemas.NodeState{schemas.NodeReady, schemas.NodeSilent, schemas.NodeDraining, schemas.NodeFaulty, schemas.NodeLost}
	if f.State != "" && !slices.Contains(states, f.State) {
		return f, site.Problemf(http.StatusBadRequest, "state must be one of %q", states)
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
			return f, site.Problemf(http.StatusBadRequest, "%s must be a whole number from %d to %d", number.name, number.least, number.most)
		}
		*number.into = value
	}
	return f, nil
}
