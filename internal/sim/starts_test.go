//go:build shared

package sim_test

import (
	"bytes"
	"flag"
	"fmt"
	"slices"
	"testing"

	"example.com/allot/internal/config"
	"example.com/allot/internal/sim"
	"example.com/allot/internal/sim/replay"
	"example.com/allot/internal/sim/workload"
	"example.com/allot/internal/testkit/must"
	"example.com/allot/scheduler"
	"example.com/allot/schemas"
)

//nolint:gochecknoglobals // A test flag.
var startJobs = flag.Int("start-jobs", 800, "how many of KTH's jobs are asked when they will start, or 0 for all")

// asker asks for each job's start time at the moment that it has to wait, and compares that with its start.
type asker struct {
	s *scheduler.Scheduler
	// unasked has the jobs that have come since the last question, and have not started.
	unasked  map[string]bool
	promised map[string]schemas.Time
	// late has, for each job that was given a time, by how much its start was later.
	late          []schemas.Duration
	jobs, untimed int
}

func (a *asker) follow(result scheduler.Result) error {
	for _, decision := range result.Decisions {
		switch d := decision.(type) {
		case *schemas.Accept:
			a.unasked[d.App] = true
			a.jobs++
		case *schemas.Allocate:
			if at, asked := a.promised[d.App]; asked {
				a.late = append(a.late, schemas.Duration(d.Time-at))
			}
			delete(a.unasked, d.App)
			delete(a.promised, d.App)
		}
	}
	if len(a.unasked) == 0 {
		return nil
	}
	var copied scheduler.Copy
	for done := false; !done; {
		done = must.Value(a.s.ContinueCopy(&copied))
	}
	outlook := must.Value(copied.LookAhead(func() bool { return true }))
	for app := range a.unasked {
		name := schemas.AppName{Name: app}
		var census scheduler.Census
		var explained *schemas.Explanation
		for done := false; !done; {
			explained, done = a.s.ContinueExplaining(name, &census)
		}
		if start := outlook.Start(name, &explained.Waiting[0], a.s.Now()); start.At != nil {
			a.promised[app] = *start.At
		} else {
			a.untimed++
		}
	}
	clear(a.unasked)
	return nil
}

// askThroughout simulates a trace, and then plays the same events again with questions between the rounds.
func askThroughout(t *testing.T, trace workload.Trace, yaml string) *asker {
	var lines bytes.Buffer
	parsed := must.Value(config.Parse("test", []byte(yaml)))
	trace.Fit(parsed)
	must.Value(sim.Run(t.Context(), sim.Options{Trace: &trace, Nodes: must.Value(workload.Nodes("100:vcores=1")), Config: parsed, Events: &lines}))

	a := &asker{s: scheduler.New(1), unasked: map[string]bool{}, promised: map[string]schemas.Time{}}
	defer a.s.Close()
	driver := replay.NewDriver(a.s, replay.Sink{Round: a.follow})
	var round []schemas.Event
	var roundAt schemas.Time
	feed(&lines, schemas.DecodeEvent, func(event schemas.Event) {
		if at, _ := event.At(); at != roundAt {
			must.Value(driver.Round(t.Context(), roundAt, round))
			round, roundAt = nil, at
		}
		round = append(round, event)
	})
	return a
}

func TestSharedStartTimesOnKTH(t *testing.T) {
	t.Parallel()
	trace := must.Value(workload.Load(traces + "swf/KTH-SP2.swf.gz"))
	if *startJobs > 0 {
		trace.Jobs = trace.Jobs[:*startJobs]
	}
	for name, yaml := range map[string]string{"fifo": "root: {queues: {default: {policy: fifo}}}", "defaults": anyQueue} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a := askThroughout(t, *trace, yaml)
			t.Logf("%d jobs, %d that waited were given a time, %d were not", a.jobs, len(a.late), a.untimed)
			t.Log("those with a time:", describeErrors(a.late))
			if a.jobs != len(trace.Jobs) || len(a.late) < 9*a.untimed || len(a.late) == 0 {
				t.Error("too few jobs were given a time")
			}
		})
	}
}

func describeErrors(late []schemas.Duration) string {
	var sizes []float64
	var sum, later float64
	for _, by := range late {
		minutes := float64(max(by, -by)) / float64(schemas.Minute)
		sizes, sum = append(sizes, minutes), sum+minutes
		if by > 0 {
			later++
		}
	}
	slices.Sort(sizes)
	count := float64(len(sizes))
	return fmt.Sprintf("off by a mean of %.0f and a median of %.0f minutes, %.1f%% later than said", sum/count, sizes[len(sizes)/2], 100*later/count)
}
