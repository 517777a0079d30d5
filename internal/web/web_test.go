package web_test

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"example.com/allot/internal/site"
	"example.com/allot/internal/telemetry"
	"example.com/allot/internal/web"
)

func TestEndpoints(t *testing.T) {
	behind := errors.New("<b>reading the journal")
	for _, c := range []struct {
		method, path string
		problem      error
		status       int
		body         string
	}{
		{"GET", "/metrics", behind, 200, "\nallot_events_total 0\n"},
		{"GET", "/healthz", behind, 200, "ok"},
		{"GET", "/readyz", nil, 200, "ok"},
		{"GET", "/readyz", behind, 503, "not ready: <b>reading the journal"},
		{"POST", "/readyz", nil, 405, "Not Allowed"},
		{"GET", "/other", nil, 404, "not found"},
	} {
		got := httptest.NewRecorder()
		web.Handler(web.Source{Metrics: telemetry.NewMetrics(), Ready: func() error { return c.problem }}).ServeHTTP(got, httptest.NewRequest(c.method, c.path, nil))
		kind := got.Header().Get("Content-Type")
		if got.Code != c.status || !strings.Contains(got.Body.String(), c.body) || !strings.HasPrefix(kind, "text/plain") {
			t.Errorf("%s %s: got %d %s %q, want %d and plain text with %q", c.method, c.path, got.Code, kind, got.Body, c.status, c.body)
		}
	}
}

func TestServeAnswersToLocalNamesUntilItsContextEnds(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	ended := make(chan error, 1)
	go func() {
		ended <- site.Serve(ctx, listener, web.Handler(web.Source{Metrics: telemetry.NewMetrics(), Ready: func() error { return nil }}), "Allot.Example")
	}()

	for host, want := range map[string]int{
		listener.Addr().String(): 200, "LocalHost:9000": 200, "[::1]": 200, "allot-1:8088": 200, "allot.example.:80": 200,
		"rebound.example:8088": 403, "localhost.rebound.example": 403, "127.0.0.1.rebound.example": 403,
	} {
		request := httptest.NewRequest(http.MethodGet, "http://"+listener.Addr().String()+"/readyz", nil)
		request.Host, request.RequestURI = host, ""
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		if response.Body.Close(); response.StatusCode != want {
			t.Errorf("as %s: got %s, want %d", host, response.Status, want)
		}
	}
	cancel()
	if err := <-ended; err != nil {
		t.Error(err)
	}
	if err := site.Serve(t.Context(), listener, nil); !errors.Is(err, net.ErrClosed) {
		t.Errorf("on the closed listener: got %v", err)
	}
}

func TestThePageIsServedUnderItsPolicy(t *testing.T) {
	h := cluster(t)
	for path, want := range map[string]string{
		"/": "text/html", "/page/main.js": "text/javascript", "/page/style.css": "text/css", "/api/v1/openapi.json": "application/json",
	} {
		got := httptest.NewRecorder()
		h.ServeHTTP(got, httptest.NewRequest(http.MethodGet, path, nil))
		if header := got.Header(); got.Code != 200 || !strings.HasPrefix(header.Get("Content-Type"), want) ||
			!strings.HasPrefix(header.Get("Content-Security-Policy"), "default-src 'none';") {
			t.Errorf("%s: %d %v", path, got.Code, header)
		}
	}
}
