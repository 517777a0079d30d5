package telemetry_test

import (
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/prometheus/client_golang/prometheus/testutil"

	"example.com/allot/aggregator"
	"example.com/allot/internal/telemetry"
	"example.com/allot/scheduler"
	"example.com/allot/schemas"
)

func viewOf(queues ...string) *aggregator.View {
	cores := func(n int64) schemas.Resources { return schemas.Resources{"vcores": n} }
	view := &aggregator.View{
		Clusters: []*schemas.ClusterRollup{{
			Capacity: schemas.Resources{"vcores": 64, "gpu": 4}, Used: cores(5),
			Nodes: map[schemas.NodeState]int{schemas.NodeReady: 8},
		}},
		Stats: scheduler.Stats{StrayOutcomes: 3, MassSilence: true, Unseen: 2},
	}
	for _, name := range queues {
		view.Queues = append(view.Queues, &schemas.QueueRollup{
			RollupHeader: schemas.RollupHeader{Name: name}, Weight: schemas.One * 3 / 2,
			FairShare: cores(1), SteadyFairShare: cores(2), MinShare: cores(3), MaxShare: cores(4),
			Used: cores(5), Reserved: cores(6), Pending: cores(7), RecentShare: 0.25,
			Containers:      schemas.ContainerCounts{Running: 8, Pending: 9, Reserved: 10},
			Totals:          schemas.QueueTotals{Allocated: 11, Succeeded: 12, Failed: 13, Killed: 14, Preempted: 15, Lost: 16},
			ResourceSeconds: schemas.ResourceSeconds{"vcores": 17.5},
			OldestWaitMS:    2500,
			WaitBuckets:     schemas.WaitHistogram{Count: 11, SumMS: 4200, Buckets: []schemas.WaitBucket{{AtMostMS: 100, Count: 7}}},
		})
	}
	return view
}

func scrape(t *testing.T, metrics *telemetry.Metrics) string {
	t.Helper()
	response := httptest.NewRecorder()
	promhttp.HandlerFor(metrics.Gatherer(), promhttp.HandlerOpts{}).ServeHTTP(response, httptest.NewRequest("GET", "/", nil))
	if response.Code != 200 {
		t.Fatalf("status %d: %s", response.Code, response.Body)
	}
	return response.Body.String()
}

func TestSeriesFollowTheView(t *testing.T) {
	metrics := telemetry.NewMetrics()
	if page := scrape(t, metrics); strings.Contains(page, "allot_queue") {
		t.Errorf("queues before any view:\n%s", page)
	}
	metrics.Show(viewOf("root.a", "root.\"b\"\n"))
	metrics.Lag.WithLabelValues("allot.requests").Set(42)
	page := scrape(t, metrics)
	const queue, cores = `{partition="",queue="root.a"} `, `{partition="",queue="root.a",resource="vcores"} `
	for _, want := range []string{
		"queue_fair_share" + cores + "1", "queue_steady_fair_share" + cores + "2", "queue_min_share" + cores + "3",
		"queue_max_share" + cores + "4", "queue_used" + cores + "5", "queue_reserved" + cores + "6", "queue_pending" + cores + "7",
		"queue_running_containers" + queue + "8", "queue_pending_containers" + queue + "9", "queue_reserved_containers" + queue + "10",
		"queue_allocated_containers_total" + queue + "11", "queue_succeeded_containers_total" + queue + "12",
		"queue_failed_containers_total" + queue + "13", "queue_killed_containers_total" + queue + "14",
		"queue_preempted_containers_total" + queue + "15", "queue_lost_containers_total" + queue + "16",
		"queue_resource_seconds_total" + cores + "17.5", "queue_weight" + queue + "1.5", "queue_oldest_wait_seconds" + queue + "2.5",
		"queue_wait_seconds_sum" + queue + "4.2", "queue_recent_share" + queue + "0.25",
		`queue_wait_seconds_bucket{partition="",queue="root.a",le="0.1"} 7`,
		`queue_wait_seconds_bucket{partition="",queue="root.a",le="+Inf"} 11`,
		`queue_used{partition="",queue="root.a",resource="gpu"} 0`,
		`queue_weight{partition="",queue="root.\"b\"\n"} 1.5`,
		`cluster_capacity{partition="",resource="vcores"} 64`,
		`cluster_nodes{partition="",state="ready"} 8`, `cluster_nodes{partition="",state="lost"} 0`,
		`input_lag_records{topic="allot.requests"} 42`, "stray_outcomes_total 3", "mass_silence 1", "unseen_containers 2",
	} {
		if !strings.Contains(page, "\nallot_"+want+"\n") {
			t.Errorf("no allot_%s", want)
		}
	}

	metrics.Show(viewOf("root.c"))
	if page := scrape(t, metrics); strings.Contains(page, "root.a") || !strings.Contains(page, "root.c") {
		t.Errorf("root.c should have replaced root.a:\n%s", page)
	}
}

func TestNamesFollowPrometheusConventions(t *testing.T) {
	metrics := telemetry.NewMetrics()
	metrics.Show(viewOf("root"))
	metrics.Lag.WithLabelValues("allot.requests").Set(0)
	if problems, err := testutil.GatherAndLint(metrics.Gatherer()); err != nil || len(problems) > 0 {
		t.Errorf("%v %v", problems, err)
	}
}
