package telemetry_test

import (
	"fmt"
	"strings"
	"testing"

	"example.com/allot/aggregator"
	"example.com/allot/internal/telemetry"
	"example.com/allot/scheduler"
	"example.com/allot/schemas"
)

// watched is a scheduler whose every round Prometheus can see.
type watched struct {
	*testing.T
	scheduler *scheduler.Scheduler
	metrics   *telemetry.Metrics
	now       schemas.Time
}

func watch(t *testing.T, config string) *watched {
	w := &watched{t, scheduler.New(1), telemetry.NewMetrics(), 1_000_000}
	w.after(0, `{"type":"config","config":`+config+`}`)
	return w
}

// after runs a round of events, some time after the one before.
func (w *watched) after(wait schemas.Duration, events ...string) {
	w.now = w.now.Add(wait)
	batch := scheduler.Batch{Now: w.now}
	for _, text := range events {
		event, err := schemas.DecodeEvent([]byte(text))
		if err != nil {
			w.Fatal(err)
		}
		batch.Inputs = append(batch.Inputs, scheduler.Input{Event: event})
	}
	for more := true; more; batch.Inputs = nil {
		result := w.scheduler.Round(batch)
		w.metrics.NoteFinals(result.Finals)
		more = result.More
	}
	w.metrics.Show(aggregator.Capture(w.scheduler))
}

func (w *watched) want(series ...string) (page string) {
	w.Helper()
	page = scrape(w.T, w.metrics)
	for _, want := range series {
		if !strings.Contains(page, "\nallot_"+want+"\n") {
			w.Errorf("no allot_%s", want)
		}
	}
	return page
}

func request(app, more string) string {
	return fmt.Sprintf(`{"type":"request","app":%q,"id":"r","user":%q,"resources":{"vcores":1},%s}`, app, app, more)
}

func finish(app string) string {
	return fmt.Sprintf(`{"type":"finish","app":%q,"status":"killed"}`, app)
}

const (
	createQueues = `{"root":{"create_queues":true}}`
	oneNode      = `{"type":"heartbeat","node":"n1","capacity":{"vcores":1}}`
)

func (w *watched) runShortJob(app string) {
	w.after(1, oneNode, request(app, `"queue":"brief"`))
	w.after(100, `{"type":"outcome","container":"`+app+`/r/0.0","status":"succeeded"}`)
	w.after(1, finish(app))
}

func TestAQueueThatEndsInALeadersFirstRoundKeepsItsPartition(t *testing.T) {
	w := watch(t, createQueues)
	w.runShortJob("first")
	w.metrics = telemetry.NewMetrics()
	w.after(schemas.Minute)
	w.want(`queue_succeeded_containers_total{partition="",queue="root.brief"} 1`)
}

func TestACreatedQueuesCountersOutliveIt(t *testing.T) {
	const succeeded = `queue_succeeded_containers_total{partition="",queue="root.brief"} `
	w := watch(t, createQueues)
	w.runShortJob("first")
	w.after(schemas.Minute)
	page := w.want(succeeded+"1", `queue_wait_seconds_count{partition="",queue="root.brief"} 1`)
	if strings.Contains(page, `allot_queue_weight{partition="",queue="root.brief"}`) {
		t.Error("a queue that is gone has gauges")
	}
	// Had the counter begun again, it would say 1 as before, and the second job would not show.
	w.runShortJob("second")
	w.want(succeeded + "2")
	w.after(schemas.Minute)
	w.after(4 * schemas.Minute)
	w.want(succeeded + "2")
	w.after(2 * schemas.Minute)
	if strings.Contains(w.want(), "root.brief") {
		t.Error("the series never end")
	}
}

func TestAContainerThatExpiredMissesEveryObjectiveOnWaits(t *testing.T) {
	w := watch(t, createQueues)
	w.after(1, oneNode, request("runs", `"queue":"q"`), request("starves", `"queue":"q","max_wait_seconds":1`))
	w.after(2 * schemas.Second)
	w.want(`queue_expired_containers_total{partition="",queue="root.q"} 1`, `queue_wait_seconds_count{partition="",queue="root.q"} 2`,
		`queue_wait_seconds_bucket{partition="",queue="root.q",le="60"} 1`)
}

func TestPartitionsThatOnlyRequestsNameAddFewSeries(t *testing.T) {
	w := watch(t, `{"root":{"create_queues":true},"partitions":{"spare":{}}}`)
	events := []string{request("scaler", `"partition":"spare"`)}
	const named = schemas.MaxPartitions - 2
	for i := range named {
		events = append(events, request(fmt.Sprint("a", i), fmt.Sprintf(`"partition":"p%03d"`, i)))
	}
	w.after(1, events...)
	const submitted = `queue_submitted_apps_total{partition="(others)",queue="root"} `
	page := w.want(`cluster_pending{partition="spare",resource="vcores"} 1`, `cluster_pending{partition="p019",resource="vcores"} 1`,
		`cluster_pending{partition="(others)",resource="vcores"} 978`, `queue_pending_containers{partition="(others)",queue="root"} 978`, submitted+"978")
	t.Logf("/metrics has %d bytes", len(page))
	if len(page) > 300<<10 {
		t.Errorf("/metrics has %d bytes", len(page))
	}
	// A counter that fell would read as a restart, and all of its value as new.
	w.after(1, finish("a500"), `{"type":"heartbeat","node":"n1","partition":"p600","capacity":{"vcores":1}}`)
	w.want(submitted+"978", `queue_pending_containers{partition="(others)",queue="root"} 976`, `cluster_used{partition="p600",resource="vcores"} 1`)
}

func TestRequestsThatAreForgottenEarlyAreCounted(t *testing.T) {
	w := watch(t, `{"root":{"create_queues":true},"budgets":{"ended_requests":2}}`)
	for _, app := range []string{"a", "b", "c"} {
		w.want("forgotten_requests_total 0")
		w.after(1, request(app, `"queue":"q"`))
		w.after(1, `{"type":"cancel","app":"`+app+`","id":"r"}`)
	}
	w.want("forgotten_requests_total 1")
}
