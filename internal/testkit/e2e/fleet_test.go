//go:build kafka

package e2e

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"example.com/allot/internal/broker/connect"
	"example.com/allot/internal/sim/fleet"
	"example.com/allot/internal/testkit/audit"
	"example.com/allot/internal/testkit/blackbox"
	"example.com/allot/internal/testkit/brokertest"
	"example.com/allot/internal/testkit/check"
	"example.com/allot/internal/testkit/must"
	"example.com/allot/schemas"
)

//nolint:gochecknoglobals // a test's flags must exist before it starts
var outages = flag.Int("outages", 1, "how often to kill, evacuate and bring back a cell of the fleet")

// pair is a leader and a standby: those of a cell, or the routers.
type pair struct {
	name    string
	options connect.Options
	args    []string
	servers [2]*server
	// launches has the app of each container that a cell's workers are given, while somebody listens.
	launches chan string
}

// routedFleet is two routers in front of three cells, on one Kafka.
type routedFleet struct {
	t      *testing.T
	ctx    context.Context
	fail   context.CancelCauseFunc
	binary string
	front  *pair
	cells  []*pair
}

func TestFleetOnKafka(t *testing.T) {
	f := &routedFleet{t: t, binary: blackbox.BuildAllot(t)}
	f.ctx, f.fail = beginRun(t, time.Duration(2+*outages)*time.Minute)
	f.open(brokertest.RealKafka(t))
	finish := f.startLoad()

	for i := range *outages {
		victim, other := f.cells[i%3], f.cells[(i+1)%3]
		f.awaitLaunch(other, false)
		f.killLeaders(f.front, other)
		f.awaitLaunch(other, false)
		f.awaitLaunch(victim, true)
		f.evacuate(victim)
		f.awaitLaunch(victim, true)
	}

	tally, sites := finish(), map[string]connect.Options{}
	for _, p := range append(f.cells, f.front) {
		sites[p.name] = p.options
	}
	report, err := audit.Fleet(f.ctx, sites, 30*time.Second)
	must.OK(t, err)
	t.Logf("%d requests moved; the front: %v", report.Moved, report.Report)
	for _, cell := range f.cells {
		t.Logf("%s: %v", cell.name, report.Cells[cell.name])
	}
	must.OK(t, report.Err())
	jobs := tally.Succeeded
	if report.Moved == 0 || tally != (fleet.Tally{Succeeded: jobs}) || report.Succeeded != 5*jobs {
		t.Errorf("want requests to move, and every job to succeed with five containers; got %+v", tally)
	}
	for _, p := range append(f.cells, f.front) {
		p.kill()
	}
}

func (f *routedFleet) open(kafka string) {
	newPair := func(name string, command ...string) *pair {
		p := &pair{name: name, launches: make(chan string)}
		p.options = connect.Options{Kafka: strings.Split(kafka, ","), TopicPrefix: brokertest.KafkaPrefix(f.t, kafka)}
		p.args = append(command, "--kafka", kafka, "--topic-prefix", p.options.TopicPrefix, "--partitions", "2", "--http", "127.0.0.1:0", "--election-timeout", "6s")
		return p
	}
	file, text := filepath.Join(f.t.TempDir(), "cells.yaml"), "lease: 5s\ncells:\n"
	for _, name := range []string{"eu", "us", "asia"} {
		cell := newPair(name, "serve", "--config", configFile(f.t))
		f.cells = append(f.cells, cell)
		text += fmt.Sprintf("  %s: {topic_prefix: %s}\n", name, cell.options.TopicPrefix)
	}
	must.OK(f.t, os.WriteFile(file, []byte(text), 0o600))
	f.front = newPair(check.Front, "route", "--cells", file)
	f.start(append(f.cells, f.front)...)
}

// start returns once each pair has a leader and a standby.
func (f *routedFleet) start(pairs ...*pair) {
	for _, p := range pairs {
		p.servers[0] = launch(f.t, f.fail, f.binary, p.args...)
	}
	for _, p := range pairs {
		p.servers[0].awaitLead(f.ctx, f.t)
	}
	f.addStandbys(pairs)
}

func (f *routedFleet) addStandbys(pairs []*pair) {
	for _, p := range pairs {
		p.servers[1] = launch(f.t, f.fail, f.binary, p.args...)
	}
	for _, p := range pairs {
		_, ok := p.servers[1].wait(f.ctx, standingBy)
		if !ok {
			f.t.Fatalf("no standby (%v): %s", context.Cause(f.ctx), p.servers[1].lastLine())
		}
	}
}

// killLeaders returns once the standbys have taken over, and have new standbys.
func (f *routedFleet) killLeaders(pairs ...*pair) {
	for _, p := range pairs {
		p.servers[0].end(syscall.SIGKILL)
		p.servers[0] = p.servers[1]
	}
	for _, p := range pairs {
		p.servers[0].awaitLead(f.ctx, f.t)
	}
	f.addStandbys(pairs)
}

func (p *pair) kill() {
	p.servers[1].end(syscall.SIGKILL)
	p.servers[0].end(syscall.SIGKILL)
}

// evacuate kills a whole cell, kills the leading router beside the order, and brings the cell back once its apps have moved.
func (f *routedFleet) evacuate(cell *pair) {
	cell.kill()
	front := f.front.options
	order := exec.CommandContext(f.ctx, f.binary, "route", "evacuate", cell.name, "--kafka", strings.Join(front.Kafka, ","), "--topic-prefix", front.TopicPrefix)
	var said strings.Builder
	order.Stdout, order.Stderr = &said, &said
	must.OK(f.t, order.Start())
	// The router has most likely read the order by the time that the other cells have been given this much.
	for range 10 {
		f.awaitLaunch(f.cells[(slices.Index(f.cells, cell)+1)%3], false)
	}
	f.killLeaders(f.front)
	err := order.Wait()
	if err != nil {
		f.t.Fatalf("evacuate: %v (%v): %s", err, context.Cause(f.ctx), &said)
	}
	f.t.Log(strings.TrimSpace(said.String()))
	f.start(cell)
}

// pinned says whether a job cannot be moved. Of every ten, one names a single cell, and one has max_losses 0.
func pinned(app string) (number int, named, once bool) {
	number, _ = strconv.Atoi(strings.TrimPrefix(app, "job"))
	return number, number%10 == 0, number%10 == 5
}

// awaitLaunch returns once a cell's workers are given another container, which may have to be of a job that can move.
func (f *routedFleet) awaitLaunch(cell *pair, movable bool) {
	for {
		select {
		case app := <-cell.launches:
			_, named, once := pinned(app)
			if !movable || !named && !once {
				return
			}
		case <-f.ctx.Done():
			f.t.Fatalf("waiting for work in %s: %v", cell.name, context.Cause(f.ctx))
		}
	}
}

// startLoad submits more than one cell can run. The function that it returns lets the open jobs finish.
func (f *routedFleet) startLoad() (finish func() fleet.Tally) {
	var running sync.WaitGroup
	f.t.Cleanup(running.Wait)
	for _, cell := range f.cells {
		workers := newWorkers(f.t, "2:vcores=12", cell.launches)
		running.Go(func() { f.fail(fmt.Errorf("the workers of %s: %w", cell.name, workers.Run(f.ctx, cell.options))) })
	}
	var enough atomic.Bool
	submitters := newSubmitters(500*time.Millisecond, &enough)
	submitters.Amend = func(r *schemas.Request) {
		r.Retries = 1
		number, named, once := pinned(r.App)
		if named {
			r.Cells = []string{f.cells[number%3].name}
		}
		if once {
			r.MaxLosses = new(0)
		}
	}
	tallies := make(chan fleet.Tally, 1)
	running.Go(func() {
		tally, err := submitters.Run(f.ctx, f.front.options)
		if err != nil {
			f.fail(fmt.Errorf("the submitters, after %+v: %w", tally, err))
		}
		tallies <- tally
	})
	return func() fleet.Tally {
		enough.Store(true)
		tally := <-tallies
		must.OK(f.t, context.Cause(f.ctx))
		return tally
	}
}
