// Package site has what the scheduler's HTTP and the router's share: the server with its guards, the probes,
// the form of the API's answers, and the styles and parts that both pages are made of.
package site

import (
	"embed"
	"io"
	"io/fs"
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

// maxScrapes bounds the memory that scrapes of a large queue tree take at once.
const maxScrapes = 8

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
