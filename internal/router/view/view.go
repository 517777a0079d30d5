// Package view serves the router's page, its read-only API and the cells' Prometheus series. They show only committed state.
package view

import (
	"context"
	"embed"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"example.com/allot/internal/router/api"
	"example.com/allot/internal/router/cells"
	"example.com/allot/internal/router/routing"
	"example.com/allot/internal/site"
	"example.com/allot/internal/version"
	"example.com/allot/schemas"
)

const (
	inspectTimeout = 5 * time.Second
	mostWaiting    = 100
)

//go:embed page openapi.json
var files embed.FS

// Router is what the endpoints ask of a router's process. All of it must be safe for concurrent use.
type Router interface {
	Ready() error
	Leading() bool
	File() cells.File
	Trouble(cell string) error
	Inspect(context.Context, func(*routing.Router)) error
}

// View reads a router.
type View struct{ Router Router }

// Handler serves every endpoint. It adds the cells' series to the registry.
func (v View) Handler(registry *prometheus.Registry) http.Handler {
	registry.MustRegister(collector{v})
	routes := map[string]http.Handler{
		"/status":            site.Taking(v.status),
		"/cells":             site.Taking(v.cells),
		"/explain/{name...}": site.Taking(v.explain, "source"),
		"/explain/{$}":       site.Taking(v.explain, "name", "source"),
	}
	for _, path := range []string{"/history", "/apps", "/nodes", "/users", "/queues", "/partitions", "/config", "/demand"} {
		routes[path], routes[path+"/"] = site.Endpoint(v.askACell), site.Endpoint(v.askACell)
	}
	return site.Site{Files: files, API: routes, Metrics: registry, Ready: v.Router.Ready}.Handler()
}

func (v View) status(*http.Request) (any, *site.Problem) {
	status := api.Status{Leading: v.Router.Leading(), Ready: true, Version: version.String()}
	err := v.Router.Ready()
	if err != nil {
		status.Ready, status.Problem = false, err.Error()
	}
	return status, nil
}

func (v View) cells(r *http.Request) (any, *site.Problem) {
	fleet, err := v.Fleet(r.Context())
	if err != nil {
		return nil, site.NotReady(err)
	}
	return fleet, nil
}

// Fleet describes the cells.
func (v View) Fleet(ctx context.Context) (*api.Fleet, error) {
	fleet := &api.Fleet{Leading: v.Router.Leading()}
	err := v.inspect(ctx, func(core *routing.Router) {
		for _, cell := range core.Cells() {
			fleet.Cells = append(fleet.Cells, v.cell(core, cell))
		}
		fleet.WaitingApps = core.Waiting()
		for _, name := range core.LongestWaiting(mostWaiting) {
			fleet.Waiting = append(fleet.Waiting, *v.home(core, name))
		}
	})
	if err != nil {
		return nil, err
	}
	return fleet, nil
}

func (v View) inspect(ctx context.Context, look func(*routing.Router)) error {
	ctx, cancel := context.WithTimeout(ctx, inspectTimeout)
	defer cancel()
	return v.Router.Inspect(ctx, look)
}

func (v View) cell(core *routing.Router, status routing.CellStatus) api.Cell {
	cell := api.Cell{
		Name: status.Name, URL: v.pageOf(status.Name), State: string(status.State), Silent: status.Silent, LastHeard: status.LastHeard,
		LeaseMS: int64(max(status.LeaseUntil-core.Now(), 0)),
		Apps:    status.Apps, OpenRequests: status.OpenRequests, Unanswered: status.Unanswered, Routed: status.Routed, Moved: status.Moved,
	}
	trouble := v.Router.Trouble(status.Name)
	if trouble != nil {
		cell.Problem = trouble.Error()
	}
	if status.Silent {
		return cell
	}
	for _, p := range core.Partitions(status.Name) {
		cell.Partitions = append(cell.Partitions, api.Partition{
			Name: p.Partition, ReadyNodes: p.Nodes[schemas.NodeReady], Capacity: p.Capacity, Used: p.Used, Reserved: p.Reserved, Pending: p.Pending,
			Containers: p.Root.Containers, OldestWaitMS: p.Root.OldestWaitMS,
		})
	}
	return cell
}

// pageOf gives only an address that is safe to follow, and to show to anybody.
func (v View) pageOf(name string) string {
	cell, _ := v.Router.File().Find(name)
	page, err := url.Parse(cell.URL)
	if err != nil || page.Scheme != "http" && page.Scheme != "https" {
		return ""
	}
	page.User = nil
	return page.String()
}

func (v View) explain(r *http.Request) (any, *site.Problem) {
	name := site.AppNamed(r)
	var home *api.Home
	err := v.inspect(r.Context(), func(core *routing.Router) { home = v.home(core, name) })
	switch {
	case err != nil:
		return nil, site.NotReady(err)
	case home == nil:
		return nil, site.Problemf(http.StatusNotFound, "the router knows no app named %q", name.Name)
	}
	return home, nil
}

// home is nil for an app that the router does not know.
func (v View) home(core *routing.Router, name schemas.AppName) *api.Home {
	app, known := core.App(name)
	if !known || app.Cell == "" && app.OpenRequests == 0 {
		return nil
	}
	home := &api.Home{App: name.Name, Source: name.Source, Since: app.Since, Moves: app.Moves, OpenRequests: app.OpenRequests}
	home.Why, home.Verdicts = app.Reason.Summary(), app.Reason.Clauses()
	if app.Cell == "" {
		return home
	}
	home.Cell = &api.Cell{Name: app.Cell, State: "removed"}
	for _, cell := range core.Cells() {
		if cell.Name == app.Cell {
			*home.Cell = v.cell(core, cell)
		}
	}
	return home
}

// askACell answers the paths of a scheduler's API, such as those of allot jobs.
func (v View) askACell(*http.Request) (any, *site.Problem) {
	var pages []string
	for _, cell := range v.Router.File().Cells {
		named := cell.Name
		if page := v.pageOf(cell.Name); page != "" {
			named += " at " + page
		}
		pages = append(pages, named)
	}
	return nil, site.Problemf(http.StatusNotImplemented,
		"this is a router, and each cell has its own jobs, usage, nodes and configuration. Give --http the address of a cell: %s. `allot explain APP` names an app's cell",
		strings.Join(pages, ", "))
}
