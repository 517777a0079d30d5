// Package site has what the scheduler's HTTP and the router's share: the server with its guards, the probes,
// the form of the API's answers, and the styles and parts that both pages are made of.
package site

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

const (
	// maxScrapes bounds the memory that scrapes of a large queue tree take at once.
	maxScrapes    = 8
	shutdownGrace = 2 * time.Second
)

//go:embed page
var shared embed.FS

// Site is what one process serves.
type Site struct {
	// Files has page/index.html, the page's own files beside it, and openapi.json.
	Files fs.FS
	// API has the routes below /api/v1, and Others those that are elsewhere.
	API, Others map[string]http.Handler
	Metrics     prometheus.Gatherer
	// Healthy and Ready return nil, or else the reason. Healthy may itself be nil.
	Healthy, Ready func() error
}

// Handler serves all of it.
func (s Site) Handler() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /{$}", s.file("page/index.html"))
	mux.HandleFunc("GET /page/{name}", func(w http.ResponseWriter, r *http.Request) { s.file("page/"+r.PathValue("name"))(w, r) })
	for pattern, handler := range s.API {
		mux.Handle("GET /api/v1"+pattern, handler)
	}
	for pattern, handler := range s.Others {
		mux.Handle("GET "+pattern, handler)
	}
	mux.Handle("GET /api/v1/openapi.json", s.file("openapi.json"))
	mux.Handle("GET /api/v1/", Endpoint(func(r *http.Request) (any, *Problem) {
		return nil, Problemf(http.StatusNotFound, "there is no path %q; /api/v1/openapi.json lists them", r.URL.Path)
	}))
	mux.Handle("GET /metrics", promhttp.HandlerFor(s.Metrics, promhttp.HandlerOpts{MaxRequestsInFlight: maxScrapes}))
	mux.Handle("GET /healthz", probe("not healthy", s.Healthy))
	mux.Handle("GET /readyz", probe("not ready", s.Ready))
	return withSafeHeaders(mux)
}

// file serves one of the site's own files, or else the shared one of that name.
func (s Site) file(name string) http.HandlerFunc {
	files := s.Files
	_, err := fs.Stat(files, name)
	if err != nil {
		files = shared
	}
	return func(w http.ResponseWriter, r *http.Request) { http.ServeFileFS(w, r, files, name) }
}

func probe(verdict string, check func() error) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		var problem error
		if check != nil {
			problem = check()
		}
		if problem != nil {
			http.Error(w, verdict+": "+problem.Error(), http.StatusServiceUnavailable)
			return
		}
		_, _ = io.WriteString(w, "ok\n") // The client has gone: there is nobody to tell.
	}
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
