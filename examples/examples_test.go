//go:build examples

// Package examples runs the programs in this folder against Apache Kafka, with only the rights that the manual lists.
package examples

import (
	"context"
	"fmt"
	"math"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/broker/connect"
	"example.com/allot/internal/client/consumers"
	"example.com/allot/internal/client/producers"
	"example.com/allot/internal/service"
	"example.com/allot/internal/testkit/brokertest"
	"example.com/allot/internal/testkit/must"
	"example.com/allot/schemas"
)

const containers = 3

type cell struct {
	*testing.T
	ctx   context.Context
	kafka securedKafka
	link  connect.Link
}

func TestExamples(t *testing.T) {
	c, stop := start(t)
	pythonLogin, javaLogin := c.logins()
	var beside sync.WaitGroup
	defer beside.Wait()
	beside.Go(func() {
		t.Run("worker.py", func(t *testing.T) { cell{T: t, ctx: c.ctx, kafka: c.kafka}.checkWorker(pythonLogin) })
	})
	flags := []string{"--kafka", c.kafka.sasl, "--settings", pythonLogin}
	worker, err := consumers.New(c.ctx, c.link, consumers.ForNode("n1"))
	must.OK(c, err)
	worked := make(chan error, 1)
	go func() { worked <- c.work(worker) }()
	submitted := c.run("python3", slices.Concat([]string{"submit.py", "--user=ana", "--queue=etl", fmt.Sprint("--count=", containers)}, flags, []string{"--", "echo", "a b"})...)
	must.OK(c, <-worked)
	var app string
	var types []string
	var runMS, heldMS int64
	for line := range strings.Lines(submitted) {
		result, err := schemas.DecodeDecision([]byte(line))
		must.OK(c, err)
		types = append(types, result.Type())
		if end, ok := result.(*schemas.End); ok {
			app, runMS, heldMS = end.App, runMS+end.RunMS, heldMS+end.HeldMS
		}
	}
	if !slices.Equal(types, []string{"accept", "end", "end", "end", "done"}) {
		t.Fatalf("submit.py printed:\n%s", submitted)
	}
	tooLarge := &schemas.Request{App: "late", ID: "r", User: "bo", Queue: "etl", Resources: schemas.Resources{schemas.VCores: 2}, MaxWaitSeconds: 1}
	must.OK(c, producers.New(c.link).Send(c.ctx, tooLarge))
	waits := c.awaitFinish()
	c.checkStatusWithOnlyMetrics()
	stop()
	for _, record := range c.held(schemas.TopicRequests) {
		if want := broker.NewPartitioner(service.DefaultPartitions).Index([]byte("etl")); record.Partition != want {
			t.Errorf("submit.py wrote to partition %d, and murmur2 gives %d", record.Partition, want)
		}
	}
	c.deliverAgain(schemas.TopicDecisions, schemas.TopicResults, schemas.TopicMetrics)

	// scripts/kafka.sh keeps the jars beside its brokers' folders.
	cached, _ := filepath.Glob(filepath.Join(c.kafka.folder, "..", "jars-*"))
	if len(cached) == 0 {
		t.Fatal("Kafka's jars are missing; scripts/kafka.sh start fetches them")
	}
	jars := filepath.Join(cached[0], "*")
	got, want := c.run("java", "-XX:TieredStopAtLevel=1", "-Dsettings="+javaLogin, "-cp", jars, "Decisions.java", c.kafka.sasl, c.link.Name(schemas.TopicDecisions), "n1", "--no-follow"), ""
	for index := range containers {
		want += fmt.Sprintf(`start "%s/main/%d.0" {"command":["echo","a b"]}`+"\n", app, index)
	}
	if got != want {
		t.Errorf("Decisions.java printed:\n%swant:\n%s", got, want)
	}

	c.checkReport(c.run("python3", append([]string{"report.py", "--json"}, flags...)...), runMS, heldMS, waits)
}

func (c cell) checkReport(printed string, runMS, heldMS int64, waits schemas.WaitHistogram) {
	var report map[string][]map[string]any
	for line := range strings.Lines(printed) {
		must.OK(c, json.Unmarshal([]byte(line), &report))
	}
	seconds := float64(runMS) / 1000
	median := waits.Buckets[slices.IndexFunc(waits.Buckets, func(b schemas.WaitBucket) bool { return 2*b.Count >= containers+1 })]
	for view, want := range map[string]map[string]float64{
		"chargeback": {"containers": containers, "succeeded": containers, "vcore_seconds": seconds, "gib_seconds": seconds / 4, "held_vcore_seconds": float64(heldMS) / 1000},
		"waits":      {"containers": containers, "expired": 1, "mean_ms": math.Round(10*float64(waits.SumMS)/containers) / 10, "p50_within_ms": float64(median.AtMostMS)},
	} {
		if len(report[view]) != 1 || report[view][0]["queue"] != "root.etl" {
			c.Fatalf("report.py printed:\n%s", printed)
		}
		for column, value := range want {
			if got, ok := report[view][0][column].(float64); !ok || math.Abs(got-value) > 0.0006 {
				c.Errorf("%s.%s is %v, want %v", view, column, report[view][0][column], value)
			}
		}
	}
	if p99 := report["waits"][0]["p99_within_ms"]; p99 != nil {
		c.Errorf("a quarter of the containers expired, and yet 99%% started within %v ms", p99)
	}
}

func start(t *testing.T) (c cell, stop func()) {
	ctx, cancel := context.WithTimeout(t.Context(), 4*time.Minute)
	t.Cleanup(cancel)
	c = cell{T: t, ctx: ctx}
	c.kafka = c.startKafka()
	c.grantDocumentedRights()
	return c.serve(connect.DefaultPrefix)
}

// serve runs allot on the topics with a prefix.
func (c cell) serve(prefix string) (_ cell, stop func()) {
	t, ctx := c.T, c.ctx
	options := connect.Options{Kafka: []string{c.kafka.open}, TopicPrefix: prefix}
	allot, err := service.Open(ctx, service.Options{Broker: options})
	must.OK(c, err)
	serving, stopServing := context.WithCancel(ctx)
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		if err := allot.Run(serving); err != nil {
			t.Error(err)
		}
		_ = allot.Close()
	}()
	stop = func() { stopServing(); <-stopped }
	t.Cleanup(stop)
	c.link = brokertest.Dial(t, options)
	return c, stop
}

func (c cell) run(program string, args ...string) string {
	c.Helper()
	var stderr strings.Builder
	command := exec.CommandContext(c.ctx, program, args...)
	command.Stderr = &stderr
	out, err := command.Output()
	if err != nil {
		c.Fatalf("%s: %v\n%s%s", command, err, out, &stderr)
	}
	return string(out)
}

// work has room for one container, so that the others wait.
func (c cell) work(decisions *consumers.Consumer) error {
	producer, left := producers.New(c.link), containers
	if err := producer.Send(c.ctx, &schemas.Heartbeat{Node: "n1", Capacity: schemas.Resources{schemas.VCores: 1, schemas.MemoryMB: 256}}); err != nil {
		return err
	}
	for record, err := range decisions.Records(c.ctx) {
		if allocate, ok := record.Decision.(*schemas.Allocate); ok {
			err, left = producer.Report(c.ctx, "n1", &schemas.Outcome{Container: allocate.Container, Status: schemas.StatusSucceeded, RunMS: new(int64(2))}), left-1
		}
		if err != nil || left == 0 {
			return err
		}
	}
	return nil
}

// awaitFinish hurries the rollups, and waits for those that show the app's end and the expiry.
func (c cell) awaitFinish() schemas.WaitHistogram {
	rollups, err := consumers.New(c.ctx, c.link, consumers.Subscription{Topics: []schemas.Topic{schemas.TopicMetrics}})
	must.OK(c, err)
	often, finished := schemas.DefaultConfig(), false
	often.RollupInterval = schemas.Second / 10
	must.OK(c, producers.New(c.link).Send(c.ctx, &schemas.Configure{Config: often}))
	var waits schemas.WaitHistogram
	for record, err := range rollups.Records(c.ctx) {
		must.OK(c, err)
		switch r := record.Rollup.(type) {
		case *schemas.AppRollup:
			finished = finished || r.Final && r.State == string(schemas.StatusSucceeded)
		case *schemas.QueueRollup:
			if r.Name == "root.etl" && r.WaitBuckets.Count == containers && r.Totals.Expired == 1 {
				waits = r.WaitBuckets
			}
		}
		if finished && waits.Count > 0 {
			break
		}
	}
	return waits
}

func (c cell) held(topics ...schemas.Topic) (records []consumers.Record) {
	consumer, err := consumers.New(c.ctx, c.link, consumers.Subscription{Topics: topics})
	must.OK(c, err)
	for record, err := range consumer.Backlog(c.ctx) {
		must.OK(c, err)
		records = append(records, record)
	}
	return records
}

// deliverAgain repeats every record, as a failover may.
func (c cell) deliverAgain(topics ...schemas.Topic) {
	for _, record := range c.held(topics...) {
		to := broker.Partition{Topic: c.link.Name(record.Topic), Index: record.Partition}
		_, err := c.link.Log.Append(c.ctx, to, []broker.Record{{Key: record.Key, Value: record.Value}})
		must.OK(c, err)
	}
}
