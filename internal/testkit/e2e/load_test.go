package e2e

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"example.com/allot/internal/broker/connect"
	"example.com/allot/internal/sim/fleet"
	"example.com/allot/internal/sim/workload"
	"example.com/allot/internal/testkit/audit"
	"example.com/allot/internal/testkit/must"
	"example.com/allot/schemas"
)

// configFile has timeouts that a run with faults outlasts many times over.
func configFile(t *testing.T, more ...string) string {
	path := filepath.Join(t.TempDir(), "allot.yaml")
	must.OK(t, os.WriteFile(path, []byte(`
root: {create_queues: true}
silent_after: 10s
node_timeout: 25s
missing_timeout: 25s
rollup_interval: 500ms
`+strings.Join(more, "\n")), 0o600))
	return path
}

// load is a steady stream of jobs, and the workers that run them.
type load struct {
	options  connect.Options
	enough   atomic.Bool
	ended    chan struct{}
	tally    fleet.Tally
	launches chan string
}

// newSubmitters submits ten jobs a second, of five containers each, until there are enough.
func newSubmitters(runTime time.Duration, enough *atomic.Bool) fleet.Submitters {
	stage := func(kind string, count int) workload.Stage {
		return workload.Stage{
			ID: kind, Kind: kind, Count: count, Resources: schemas.Resources{schemas.VCores: 1},
			Work: workload.Work{RunMS: runTime.Milliseconds(), SpreadPercent: 90},
		}
	}
	submitters := fleet.Submitters{Speedup: 1, Amend: func(r *schemas.Request) { r.Retries = 1 }}
	submitters.Jobs = func(yield func(workload.Job) bool) {
		for i := 0; !enough.Load(); i++ {
			if !yield(workload.Job{
				Name: fmt.Sprint("job", i), User: fmt.Sprint("user", i%5), Queue: fmt.Sprint("q", i%3),
				Submit: schemas.Duration(i) * schemas.Second / 10, Stages: []workload.Stage{stage("map", 4), stage("reduce", 1)},
			}) {
				return
			}
		}
	}
	return submitters
}

// newWorkers fail one container of each job once, and tell whoever listens the app of each that they launch.
func newWorkers(t *testing.T, spec string, launches chan<- string) fleet.Workers {
	nodes, err := workload.Nodes(spec)
	must.OK(t, err)
	return fleet.Workers{Nodes: nodes, HeartbeatEvery: 500 * time.Millisecond, Speedup: 1, Fails: func(a *schemas.Allocate) bool {
		select {
		case launches <- a.App:
		default:
		}
		return a.Index == 3 && a.Attempt == 0
	}}
}

// startLoad uses two large nodes, since with three the rule that spares a silent majority would hide a false loss.
func startLoad(ctx context.Context, t *testing.T, failed func(error), options connect.Options, runTime time.Duration) *load {
	l := &load{options: options, ended: make(chan struct{}), launches: make(chan string)}
	workers, submitters := newWorkers(t, "2:vcores=64", l.launches), newSubmitters(runTime, &l.enough)
	// A storm lets less work through than comes, so without a bound a long run's backlog would keep growing.
	submitters.MaxOpenPerQueue = 100
	var running sync.WaitGroup
	t.Cleanup(running.Wait)
	// The workers go on until ctx ends. The audit of a long run outlasts node_timeout, and would find their nodes lost.
	running.Go(func() { failed(fmt.Errorf("the workers: %w", workers.Run(ctx, options))) })
	running.Go(func() {
		defer close(l.ended)
		var err error
		l.tally, err = submitters.Run(ctx, options)
		if err != nil {
			failed(fmt.Errorf("the submitters, after %+v: %w", l.tally, err))
		}
	})
	return l
}

// awaitWork returns once the workers are given another container.
func (l *load) awaitWork(ctx context.Context, t *testing.T) {
	t.Helper()
	select {
	case <-l.launches:
	case <-ctx.Done():
		t.Fatalf("waiting for work: %v", context.Cause(ctx))
	}
}

// audit lets the open jobs finish, and judges the run by its topics.
func (l *load) audit(ctx context.Context, t *testing.T) {
	t.Helper()
	began := time.Now()
	l.enough.Store(true)
	<-l.ended
	t.Logf("the open jobs took %.0f s more", time.Since(began).Seconds())
	must.OK(t, context.Cause(ctx))
	found, err := audit.Topics(ctx, l.options, audit.Sources{})
	if err != nil {
		t.Fatalf("%v (%v)", err, context.Cause(ctx))
	}
	t.Log(found.Report)
	must.OK(t, found.Report.Err())
	jobs := l.tally.Succeeded
	if jobs == 0 || l.tally != (fleet.Tally{Succeeded: jobs, Skipped: l.tally.Skipped}) || found.Report.Succeeded != 5*jobs || found.Report.Allocated != 6*jobs {
		t.Errorf("want every job to succeed, with five containers and one retry; got %+v", l.tally)
	}
}
