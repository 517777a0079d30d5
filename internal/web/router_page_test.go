//go:build browser

package web_test

import (
	"net/http"
	"net/http/httptest"

	"github.com/prometheus/client_golang/prometheus"

	"example.com/allot/internal/router/api"
	"example.com/allot/internal/router/view"
	"example.com/allot/internal/site"
	"example.com/allot/schemas"
)

// theRoutersPageKeepsTextAndLinksSafe makes up the API's answers, since a router would never give some of them. It is here to share the browser.
func theRoutersPageKeepsTextAndLinksSafe(b *browser) {
	const markup = `<img src=x onerror=alert(1)>`
	vcores := func(n int64) schemas.Resources { return schemas.Resources{schemas.VCores: n} }
	eu := api.Cell{Name: "eu", URL: "https://eu.example/", State: "ready", LeaseMS: 42_000, Apps: 17, Partitions: []api.Partition{
		{ReadyNodes: 2, Capacity: vcores(16), Used: vcores(12), Containers: schemas.ContainerCounts{Pending: 345}},
	}}
	us := api.Cell{Name: "us", URL: "javascript:alert(1)", State: "evacuated", Silent: true, Problem: markup}
	mux := http.NewServeMux()
	mux.Handle("/", view.View{Router: struct{ view.Router }{}}.Handler(prometheus.NewRegistry()))
	for path, answer := range map[string]any{
		"status":   api.Status{Leading: true, Ready: true},
		"cells":    api.Fleet{Leading: true, Cells: []api.Cell{eu, us}, WaitingApps: 1, Waiting: []api.Home{{App: markup, Verdicts: []string{"eu is draining"}}}},
		"explain/": api.Home{App: markup, Cell: &eu, Why: "only eu could run it"},
	} {
		mux.Handle("/api/v1/"+path, site.Endpoint(func(*http.Request) (any, *site.Problem) { return answer, nil }))
	}
	server := httptest.NewServer(mux)
	defer server.Close()

	b.open(server.URL)
	b.awaitText(`tr[data-key="eu"]`, "ready", "42 s left", "17")
	b.awaitText(`tr[data-key="us"]`, "evacuated", "silent", markup)
	b.awaitText(`tr[data-key="eu/"]`, "12 of 16 vcores", "345")
	b.awaitText("main", "Shares and limits hold within each cell", "eu is draining")
	b.await(`document.querySelector('tr[data-key="eu"] a').href === "https://eu.example/"`)
	b.await(`!document.querySelector('tr[data-key="us"] a, main img')`)

	b.eval(`document.querySelector('a[href^="#cells?app"]').click()`)
	b.awaitText(".wait", "only eu could run it")
	b.await(`document.querySelector(".wait a").href.startsWith("https://eu.example/#app?name=%3Cimg")`)

	server.Close()
	b.awaitText("#alert", "This may be out of date")
}
