// Package web serves allot's page and its read-only HTTP endpoints. They show only committed state, and never a payload.
package web

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"

	"example.com/allot/internal/archive"
	"example.com/allot/internal/outlook"
	"example.com/allot/internal/telemetry"
	"example.com/allot/scheduler"
	"example.com/allot/schemas"
)

const (
	// maxScrapes bounds the memory that scrapes of a large queue tree take at once.
	maxScrapes    = 8
	shutdownGrace = 2 * time.Second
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

// Handler serves every endpoint.
func Handler(source Source) http.Handler {
	mux := http.NewServeMux()
	addPage(mux)
	for pattern, handler := range source.api() {
		mux.Handle("GET /api/v1"+pattern, handler)
	}
	mux.Handle("GET /api/v1/", endpoint(func(r *http.Request) (any, *problem) {
		return nil, problemf(http.StatusNotFound, "there is no path %q; /api/v1/openapi.json lists them", r.URL.Path)
	}))
	source.addYARN(mux)
	mux.Handle("GET /metrics", promhttp.HandlerFor(source.Metrics.Gatherer(), promhttp.HandlerOpts{MaxRequestsInFlight: maxScrapes}))
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { answer(w, "not healthy", source.health()) })
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) { answer(w, "not ready", source.Ready()) })
	return withSafeHeaders(mux)
}

func (s Source) health() error {
	if s.Healthy == nil {
		return nil
	}
	return s.Healthy()
}

func answer(w http.ResponseWriter, verdict string, problem error) {
	if problem != nil {
		http.Error(w, verdict+": "+problem.Error(), http.StatusServiceUnavailable)
		return
	}
	_, _ = io.WriteString(w, "ok\n") // The client has gone: there is nobody to tell.
}

// Serve answers on the listener until ctx ends, then closes it and returns nil. hosts are the domain names that it answers to.
func Serve(ctx context.Context, listener net.Listener, handler http.Handler, hosts ...string) error {
	server := &http.Server{
		Handler:           onlyKnownNames(hosts, handler),
		ReadHeaderTimeout: 5 * time.Second,
		ReadTimeout:       10 * time.Second,
		WriteTimeout:      time.Minute,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    64 << 10,
	}
	ended := make(chan error, 1)
	go func() { ended <- server.Serve(listener) }()
	select {
	case err := <-ended:
		return errors.Join(fmt.Errorf("serving HTTP on %s: %w", listener.Addr(), err), server.Close())
	case <-ctx.Done():
	}
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownGrace)
	defer cancel()
	if server.Shutdown(grace) != nil {
		_ = server.Close() // A slow reader is cut off; that is no failure of ours.
	}
	if err := <-ended; !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}
