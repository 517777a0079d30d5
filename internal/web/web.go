// Package web serves allot's page and its read-only HTTP endpoints. They show only committed state, and never a payload.
package web

import (
	"context"
	"embed"
	"net/http"

	"example.com/allot/internal/archive"
	"example.com/allot/internal/outlook"
	"example.com/allot/internal/site"
	"example.com/allot/internal/telemetry"
	"example.com/allot/scheduler"
	"example.com/allot/schemas"
)

// State is all that HTTP may ask of a scheduler. None of it changes anything.
type State interface {
	Now() schemas.Time
	Config() *schemas.Config
	Queue(path string) []schemas.QueueDetail
	QueueMarks() []schemas.QueueMarks
	OpenApp(name schemas.AppName) *schemas.OpenApp
	ContinueExplaining(name schemas.AppName, census *scheduler.Census) (_ *schemas.Explanation, done bool)
	Node(name string) *schemas.NodeDetail
	ListUsers(scheduler.Filter, scheduler.Sort) (schemas.Page[*schemas.UserRollup], error)
	ListApps(scheduler.Filter, scheduler.Sort) (schemas.Page[*schemas.ListedApp], error)
	ListNodes(scheduler.Filter, scheduler.Sort) (schemas.Page[*schemas.ListedNode], error)
}

// ReadOnly turns a way to reach the scheduler between rounds into a Source's Inspect.
func ReadOnly(inspect func(context.Context, func(*scheduler.Scheduler)) error) func(context.Context, func(State)) error {
	return func(ctx context.Context, look func(State)) error {
		return inspect(ctx, func(s *scheduler.Scheduler) { look(s) })
	}
}

// Source is what the endpoints read. All of it must be safe for concurrent use.
type Source struct {
	Metrics *telemetry.Metrics
	Outlook *outlook.Outlook
	// History is nil if it is switched off.
	History *archive.Archive
	// Healthy returns why the process's own disk cannot be written, or nil. It may itself be nil.
	Healthy func() error
	// Ready returns nil while the process can do its work, or else the reason.
	Ready func() error
	// Leading reports whether the process runs rounds.
	Leading func() bool
	// Inspect runs look between two rounds.
	Inspect func(ctx context.Context, look func(State)) error
}

//go:embed page openapi.json
var files embed.FS

// Handler serves every endpoint.
func Handler(source Source) http.Handler {
	return site.Site{
		Files: files, API: source.api(), Others: source.yarn(), Metrics: source.Metrics.Gatherer(), Healthy: source.Healthy, Ready: source.Ready,
	}.Handler()
}
