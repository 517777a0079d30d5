package web

import (
	"context"
	"errors"
	"net/http"
	"time"

	"example.com/allot/internal/archive"
	"example.com/allot/internal/archive/store"
	"example.com/allot/internal/site"
)

const historyTimeout = 30 * time.Second

// question reads its parameters, and returns how to answer from a view of history.
type question func(*parameters) func(*store.View) (any, error)

// historyAPI has the routes below /api/v1 that history answers.
func (s Source) historyAPI() map[string]http.Handler {
	paged := func(known ...string) []string { return append(known, "sort", "order", "limit", "after") }
	return map[string]http.Handler{
		"/history":            site.Taking(s.afterCatchingUp(s.ask(historyStatus)), "catch_up"),
		"/history/apps":       site.Taking(s.ask(historyApps), paged("search", "user", "queue", "source", "state", "node", "since")...),
		"/history/app":        site.Taking(s.ask(historyApp), "name", "source", "id"),
		"/history/requests":   site.Taking(s.ask(historyRequests), paged("app_id")...),
		"/history/containers": site.Taking(s.ask(historyContainers), paged("app_id", "node", "request", "status")...),
		"/history/node":       site.Taking(s.ask(historyNode), "name"),
		"/history/usage":      site.Taking(s.ask(historyUsage), "from", "to", "by", "step", "user", "queue", "source"),
	}
}

func (s Source) ask(read question) site.Endpoint {
	return func(r *http.Request) (any, *site.Problem) {
		p := &parameters{values: r.URL.Query(), now: time.Now()}
		answer := read(p)
		switch {
		case p.failure != nil:
			return nil, p.failure
		case s.History == nil:
			return nil, site.Problemf(http.StatusServiceUnavailable, "history is switched off: this allot runs with --no-history")
		}
		ctx, cancel := context.WithTimeout(r.Context(), historyTimeout)
		defer cancel()
		var body any
		err := s.History.Read(ctx, func(v *store.View) (err error) {
			body, err = answer(v)
			return err
		})
		switch {
		case err == nil:
			return body, nil
		case errors.Is(err, store.ErrBadQuery):
			return nil, site.Problemf(http.StatusBadRequest, "%v", err)
		case errors.Is(err, store.ErrNotFound):
			return nil, site.Problemf(http.StatusNotFound, "%v", err)
		case errors.Is(err, archive.ErrUnavailable):
			return nil, site.Problemf(http.StatusServiceUnavailable, "%v", err)
		case ctx.Err() != nil:
			return nil, site.Problemf(http.StatusServiceUnavailable, "history found no answer in %v; ask for less", historyTimeout)
		}
		return nil, site.Problemf(http.StatusServiceUnavailable, "history cannot be read: %v", err)
	}
}

// afterCatchingUp lets a client that has just seen a job end wait for history to have it too.
func (s Source) afterCatchingUp(answer site.Endpoint) site.Endpoint {
	return func(r *http.Request) (any, *site.Problem) {
		switch asked := r.URL.Query().Get("catch_up"); {
		case asked != "" && asked != "true":
			return nil, site.Problemf(http.StatusBadRequest, "catch_up must be true, or left out")
		case asked != "" && s.History != nil:
			s.History.CatchUp(r.Context())
		}
		return answer(r)
	}
}

func historyStatus(*parameters) func(*store.View) (any, error) {
	return func(v *store.View) (any, error) { return v.Status(), nil }
}

func historyApps(p *parameters) func(*store.View) (any, error) {
	query := store.AppQuery{
		Search: p.text("search"), User: p.text("user"), Queue: site.FullPath(p.text("queue")), Node: p.text("node"),
		Source: p.text("source"), States: p.states(), Since: p.time("since"), Paging: p.paging(),
	}
	return func(v *store.View) (any, error) { return v.Apps(query) }
}

func historyApp(p *parameters) func(*store.View) (any, error) {
	source, name, id := p.text("source"), p.text("name"), p.id("id")
	p.require(name != "" || id != 0, "give a name or an id")
	return func(v *store.View) (any, error) {
		if id != 0 {
			return v.App(id)
		}
		return v.AppNamed(source, name)
	}
}

func historyRequests(p *parameters) func(*store.View) (any, error) {
	appID, paging := p.id("app_id"), p.paging()
	p.require(appID != 0, "app_id is required")
	return func(v *store.View) (any, error) { return v.Requests(appID, paging) }
}

func historyContainers(p *parameters) func(*store.View) (any, error) {
	query := store.ContainerQuery{AppID: p.id("app_id"), Node: p.text("node"), Request: p.text("request"), Status: p.status(), Paging: p.paging()}
	return func(v *store.View) (any, error) { return v.Containers(query) }
}

func historyNode(p *parameters) func(*store.View) (any, error) {
	name := p.text("name")
	p.require(name != "", "name is required")
	return func(v *store.View) (any, error) { return v.Node(name) }
}

func historyUsage(p *parameters) func(*store.View) (any, error) {
	query := store.UsageQuery{
		From: p.time("from"), To: p.time("to"), By: p.list("by"), Step: p.step(), User: p.text("user"), Queue: site.FullPath(p.text("queue")),
		Source: p.text("source"),
	}
	return func(v *store.View) (any, error) { return v.Usage(query) }
}
