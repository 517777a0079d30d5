//go:build deploy

package tests

import (
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"

	"example.com/allot/internal/telemetry"
	"example.com/allot/internal/testkit/blackbox"
	"example.com/allot/internal/testkit/must"
)

type rule struct{ Alert, Expr string }

func rules(t *testing.T) []rule {
	t.Helper()
	var file struct{ Groups []struct{ Rules []rule } }
	must.OK(t, yaml.Unmarshal([]byte(read(t, "deploy/prometheus/alerts.yaml")), &file))
	return file.Groups[0].Rules
}

func TestAlertRules(t *testing.T) {
	run(t, repository, "promtool", "check", "config", "deploy/prometheus/prometheus.yml")
	run(t, repository, "promtool", "test", "rules", "deploy/tests/alerts_test.yaml")
	for _, rule := range rules(t) {
		if !strings.Contains(read(t, "deploy/tests/alerts_test.yaml"), "alertname: "+rule.Alert+"\n") {
			t.Errorf("%s has no test", rule.Alert)
		}
		if !strings.Contains(read(t, "docs/monitoring.md"), "`"+rule.Alert+"`") {
			t.Errorf("%s is not in the manual", rule.Alert)
		}
	}
}

func TestPrometheusOnTheDemo(t *testing.T) {
	binary := blackbox.BuildAllot(t)
	demo, router := startDemo(t, binary), startDemo(t, binary, "--cells", "1")
	prometheus := startPrometheus(t, strings.TrimPrefix(demo, "http://"), strings.TrimPrefix(router, "http://"))

	t.Run("every dashboard query has data", func(t *testing.T) {
		for _, query := range dashboardQueries(t) {
			eventually(t, func() error { return hasData(t.Context(), prometheus, query) })
		}
	})
	// The rules' own tests make their series up, so they would miss one that allot renamed.
	t.Run("every series of an alert exists", func(t *testing.T) {
		selector := regexp.MustCompile(`\b(allot_\w+|up)\b(\{.*?\})?`)
		for _, rule := range rules(t) {
			selectors := selector.FindAllString(rule.Expr, -1)
			if len(selectors) == 0 {
				t.Errorf("%s reads no series of allot", rule.Alert)
			}
			for _, query := range selectors {
				if !slices.Contains(sourceSeries(t), query) {
					eventually(t, func() error { return hasData(t.Context(), prometheus, query) })
				}
			}
		}
	})
	t.Run("promtool accepts the metrics", func(t *testing.T) {
		for _, page := range []string{demo, router} {
			metrics, err := blackbox.Get(t.Context(), page+"/metrics")
			must.OK(t, err)
			check := exec.CommandContext(t.Context(), "promtool", "check", "metrics")
			check.Stdin = strings.NewReader(metrics)
			if out, err := check.CombinedOutput(); err != nil {
				t.Errorf("%v\n%s", err, out)
			}
		}
	})
}

// sourceSeries names the series that exist for each source, of which the demo has none.
func sourceSeries(t *testing.T) (names []string) {
	t.Helper()
	metrics := telemetry.NewMetrics()
	metrics.SourcePaused.WithLabelValues("team")
	metrics.Copies.Failing.WithLabelValues("team", "allot.results.team")
	families, err := metrics.Gatherer().Gather()
	must.OK(t, err)
	for _, family := range families {
		labels := family.GetMetric()[0].GetLabel()
		if len(labels) > 0 && labels[0].GetName() == "source" {
			names = append(names, family.GetName())
		}
	}
	return names
}

// startPrometheus runs the shipped configuration, with other targets, a job for a router, and a quicker pace.
func startPrometheus(t *testing.T, target, router string) string {
	t.Helper()
	config := filepath.Join(t.TempDir(), "prometheus.yml")
	text := strings.NewReplacer(
		`"allot-1:8088", "allot-2:8088"`, fmt.Sprintf("%q", target),
		"15s", "1s",
		"alerts.yaml", fmt.Sprintf("%q", path(t, "deploy/prometheus/alerts.yaml")),
	).Replace(read(t, "deploy/prometheus/prometheus.yml"))
	if !strings.Contains(text, target) {
		t.Fatal("prometheus.yml has other targets than this test replaces")
	}
	text += fmt.Sprintf("  - {job_name: allot-router, static_configs: [{targets: [%q]}]}\n", router)
	must.OK(t, os.WriteFile(config, []byte(text), 0o600))
	return "http://" + start(t, `Listening on.* address=(\S+)`,
		"prometheus", "--config.file="+config, "--storage.tsdb.path=data", "--web.listen-address="+anyPort)
}

// dashboardQueries fills in the variables as Grafana would when the dashboard opens.
func dashboardQueries(t *testing.T) (queries []string) {
	t.Helper()
	var dashboard struct {
		Templating struct {
			List []struct{ Type, Query string }
		}
		Panels []struct {
			Title   string
			Targets []struct{ Expr string }
		}
	}
	text := strings.NewReplacer("$job", "allot", "$queue", "root.+", "$resource", "memory_mb", "$__rate_interval", "1m").
		Replace(read(t, "deploy/grafana/dashboard.json"))
	must.OK(t, json.Unmarshal([]byte(text), &dashboard))
	labelValues := regexp.MustCompile(`^label_values\((.+), (\w+)\)$`)
	for _, variable := range dashboard.Templating.List {
		if variable.Type == "query" {
			// Only series that have the label are left.
			queries = append(queries, labelValues.ReplaceAllString(variable.Query, `$1 unless on ($2) vector(0)`))
		}
	}
	if len(dashboard.Panels) == 0 {
		t.Fatal("the dashboard has no panel")
	}
	for _, panel := range dashboard.Panels {
		if len(panel.Targets) == 0 {
			t.Errorf("the panel %q has no query", panel.Title)
		}
		for _, target := range panel.Targets {
			// A fallback would pass for data.
			queries = append(queries, strings.TrimSuffix(target.Expr, " or vector(0)"))
		}
	}
	return queries
}

func hasData(ctx context.Context, prometheus, query string) error {
	body, err := blackbox.Get(ctx, prometheus+"/api/v1/query?query="+url.QueryEscape(query))
	if err != nil {
		return err
	}
	type sample struct{ Value [2]any }
	var answer struct{ Data struct{ Result []sample } }
	if err := json.Unmarshal([]byte(body), &answer); err != nil {
		return err
	}
	if !slices.ContainsFunc(answer.Data.Result, func(s sample) bool { return s.Value[1] != "NaN" }) {
		return fmt.Errorf("no data for %s: %s", query, body)
	}
	return nil
}
