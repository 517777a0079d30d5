package main

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"example.com/allot/internal/broker/connect"
	"example.com/allot/internal/sim"
	"example.com/allot/internal/sim/fleet"
	"example.com/allot/internal/sim/workload"
	"example.com/allot/internal/testkit/brokertest"
	"example.com/allot/schemas"
)

//nolint:gochecknoglobals // a test's flags must exist before it starts
var exportSpeedup = flag.Float64("export-speedup", 100, "how much faster than its 40 s to play the workload that is exported")

// contendedJobs ask for more than 16 vcores can give, for 30 s. Every fourth is a gang.
func contendedJobs() (jobs []workload.Job, containers int) {
	random := rand.New(rand.NewPCG(1, 2))
	for i := range 90 {
		stage := workload.Stage{
			ID: "work", Count: 1 + random.IntN(6), Resources: schemas.Resources{schemas.VCores: 1},
			Work:  workload.Work{RunMS: 500 + random.Int64N(2500), SpreadPercent: 30},
			Terms: schemas.Request{Gang: i%4 == 0, ExpectedSeconds: 4},
		}
		containers += stage.Count
		jobs = append(jobs, workload.Job{
			Name: fmt.Sprint("job", i), User: "ana", Queue: fmt.Sprint("q", i%3), Submit: schemas.Duration(i) * schemas.Second / 3, Stages: []workload.Stage{stage},
		})
	}
	return jobs, containers
}

func TestSimulateReadsAnExportOfALiveRun(t *testing.T) {
	t.Parallel()
	t.Run("embedded", func(t *testing.T) {
		t.Parallel()
		server := inBackground(t, nil, "serve", "--http=", "--listen=127.0.0.1:0", "--data", t.TempDir())
		url := server.await(`url=(nats\S+)`)
		exportAndSimulate(t, server, connect.Options{NATS: url}, "--nats="+url)
	})
	t.Run("kafka", func(t *testing.T) {
		t.Parallel()
		address := brokertest.FakeKafka(t)
		exportAndSimulate(t, inBackground(t, nil, "serve", "--http=", "--kafka="+address), connect.Options{Kafka: []string{address}}, "--kafka="+address)
	})
}

func exportAndSimulate(t *testing.T, server *background, options connect.Options, brokerFlag string) {
	server.await("recovered")
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	nodes, err := workload.Nodes("4:vcores=4")
	if err != nil {
		t.Fatal(err)
	}
	jobs, containers := contendedJobs()
	speedup := fleet.Speedup(*exportSpeedup)
	if _, err := fleet.Run(ctx, options, fleet.Workers{Nodes: nodes, HeartbeatEvery: time.Second, Speedup: speedup},
		fleet.Submitters{Jobs: slices.Values(jobs), Speedup: speedup}); err != nil {
		t.Fatal(err)
	}
	trace := toEnd(t, "", 0, fmt.Sprintf("^Exported nodes: 4, requests: 90, containers: %d\n$", containers), "export", brokerFlag, "--from=1h")
	if strings.Contains(trace, "payload") {
		t.Error("the trace has a payload")
	}
	toEnd(t, "", exitFailure, "no work of this period", "export", brokerFlag, "--to=1h")

	if got := simulateExport(t, "the whole run", trace); got.Nodes != 4 || got.Total.Succeeded != 90 || got.Total.Containers < containers || len(got.Queues) != 3 {
		t.Errorf("got %+v", got)
	}

	from := regexp.MustCompile(`"time":"([^"]+)"`).FindAllStringSubmatch(trace, -1)[30][1]
	later := simulateExport(t, "without the first third", toEnd(t, "", 0, "^Exported", "export", brokerFlag, "--from", from))
	if want := strings.Count(trace[strings.Index(trace, from):], "\n"); later.Total.Succeeded < want {
		t.Errorf("from %s on, %d jobs succeeded; want at least %d", from, later.Total.Succeeded, want)
	}
}

func simulateExport(t *testing.T, name, trace string) (got sim.Summary) {
	path := filepath.Join(t.TempDir(), "trace")
	writeFile(t, path, trace)
	err := json.Unmarshal([]byte(toEnd(t, "", 0, "^$", "simulate", "--trace", path, "--json")), &got)
	if err != nil || len(got.Skipped) > 0 || got.RecordedWaitMS == nil {
		t.Fatalf("%s: %v: got %+v", name, err, got)
	}
	t.Logf("%s: waits in ms were really %+v, and simulated %+v", name, *got.RecordedWaitMS, got.Total.WaitMS)
	return got
}

func TestExportRefusesABadPeriod(t *testing.T) {
	toEnd(t, "", exitUsage, `--from is "yesterday"; want a time`, "export", "--from=yesterday")
	toEnd(t, "", exitUsage, "--from must be before --to", "export", "--from=1h", "--to=2d")
	toEnd(t, "", exitUsage, "--from is in the future", "export", "--from=2999-01-31")
}
