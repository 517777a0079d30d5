package scheduler_test

import (
	"bytes"
	"fmt"
	"slices"
	"testing"
	"time"

	"example.com/allot/scheduler"
	"example.com/allot/schemas"
)

// crowded returns a cluster of full nodes, in which some apps each have so many requests waiting. The first is "app0".
func crowded(t testing.TB, nodes, apps, requests int, queue schemas.Queue, change func(*schemas.Request)) *scheduler.Scheduler {
	config := schemas.DefaultConfig()
	config.Root = schemas.Queue{Queues: map[string]*schemas.Queue{"default": &queue}}
	config.SilentAfter, config.NodeTimeout = schemas.Never, schemas.Never
	s := scheduler.NewConfigured(1, config)
	t.Cleanup(s.Close)
	var batch scheduler.Batch
	flush := func() {
		for more := true; more; batch.Inputs = nil {
			more = s.Round(batch).More
		}
	}
	send := func(e schemas.Event) {
		batch.Inputs = append(batch.Inputs, scheduler.Input{Event: e})
		if len(batch.Inputs) == 10_000 {
			flush()
		}
	}
	for i := range nodes {
		labels := map[string]string{"model": fmt.Sprint("m", i*3/nodes), "zone": fmt.Sprint("z", i%4)}
		send(&schemas.Heartbeat{Node: fmt.Sprint("n", i), Rack: fmt.Sprint("rack", i/40), Capacity: sized(8), Labels: labels})
		send(&schemas.Request{App: fmt.Sprint("full", i/100), ID: fmt.Sprint(i), Resources: sized(8), ExpectedSeconds: int64(60 + i%600)})
	}
	flush()
	for i := range apps * requests {
		r := &schemas.Request{App: fmt.Sprint("app", i/requests), ID: fmt.Sprint(i), Resources: sized(int64(1 + i%8)), ExpectedSeconds: int64(60 + i%600)}
		change(r)
		send(r)
	}
	flush()
	return s
}

func asItIs(*schemas.Request) {}

func wantsNoSuchModel(r *schemas.Request) { r.Require = map[string][]string{"model": {"other"}} }

func TestNodesAreCountedInStepsWhileRoundsGoOn(t *testing.T) {
	s := crowded(t, 9000, 1, 2, schemas.Queue{}, wantsNoSuchModel)
	var census scheduler.Census
	e, done := s.ContinueExplaining(schemas.AppName{Name: "app0"}, &census)
	if done {
		t.Fatal("one step has counted all")
	}
	playRound(t, s, 1, `"type":"cancel","app":"app0","id":"0"`)
	for !done {
		e, done = s.ContinueExplaining(schemas.AppName{Name: "app0"}, &census)
	}
	want := []schemas.NodeCount{{Cause: "lack the label model=other", Count: 9000}}
	if w := e.Waiting[0]; w.Request != "1" || !slices.Equal(w.Nodes, want) || w.Because != "no node has the label model=other; there is only model=m0, m1 and m2" {
		t.Errorf("%+v", w)
	}
}

func TestARequestThatIsKeptBackIsFoundFarDownALargeApp(t *testing.T) {
	s := crowded(t, 0, 0, 0, schemas.Queue{}, asItIs)
	var batch scheduler.Batch
	for i := range 40 {
		batch.Inputs = append(batch.Inputs, scheduler.Input{Event: &schemas.Heartbeat{Node: fmt.Sprint("n", i), Capacity: sized(1000)}})
	}
	for i := range 33_000 {
		batch.Inputs = append(batch.Inputs, scheduler.Input{Event: &schemas.Request{App: "big", ID: fmt.Sprint(i), Resources: sized(1)}})
	}
	batch.Inputs = append(batch.Inputs, scheduler.Input{Event: &schemas.Request{App: "big", ID: "last", Resources: sized(1), NotBefore: 9000}})
	for more := true; more; batch.Inputs = nil {
		more = s.Round(batch).More
	}
	_, inOneStep := s.ContinueExplaining(schemas.AppName{Name: "big"}, new(scheduler.Census))
	if e := s.Explain("big"); inOneStep || len(e.Waiting) != 1 || e.Waiting[0].Request != "last" || e.More != 0 {
		t.Errorf("%t, %+v", inOneStep, e)
	}
}

// One step of each question comes between two rounds, so every copy is taken while its state changes.
func TestAskingChangesNoDecision(t *testing.T) {
	forEachRun(t, true, func(_ int, batches run) error {
		asked, left := scheduler.New(1), scheduler.New(1)
		defer asked.Close()
		defer left.Close()
		copied := new(scheduler.Copy)
		for i, b := range batches {
			if !bytes.Equal(asked.Round(b).Effects, left.Round(b).Effects) {
				return fmt.Errorf("round %d differs", i)
			}
			demandOf(asked)
			done, err := asked.ContinueCopy(copied)
			if done {
				rounds := 0
				_, err = copied.LookAhead(func() bool { rounds++; return rounds <= 10 })
				copied = new(scheduler.Copy)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// BenchmarkAsking reports for how long each kind of question holds up the rounds: its longest step, as a median of the runs.
func BenchmarkAsking(b *testing.B) {
	capped := schemas.Queue{Max: &schemas.Share{ByResource: map[string]schemas.Amount{"vcores": {Value: 10_000_000}}}}
	explain := func(s *scheduler.Scheduler) func() bool {
		var census scheduler.Census
		return func() bool { _, done := s.ContinueExplaining(schemas.AppName{Name: "app0"}, &census); return done }
	}
	demand := func(s *scheduler.Scheduler) func() bool {
		var count scheduler.DemandCount
		return func() bool { return s.ContinueDemand(&count) }
	}
	copying := func(s *scheduler.Scheduler) func() bool {
		var copied scheduler.Copy
		return func() bool {
			done, err := s.ContinueCopy(&copied)
			if err != nil {
				b.Fatal(err)
			}
			return done
		}
	}
	for _, c := range []struct {
		name                  string
		nodes, apps, requests int
		queue                 schemas.Queue
		change                func(*schemas.Request)
		begin                 func(*scheduler.Scheduler) (step func() (done bool))
	}{
		{"explain/busy", 100_000, 1000, 20, schemas.Queue{}, asItIs, explain},
		{"explain/no_node_fits", 100_000, 1000, 20, schemas.Queue{}, wantsNoSuchModel, explain},
		{"explain/gangs", 100_000, 50, 20, schemas.Queue{}, func(r *schemas.Request) { r.Gang, r.Count = true, 10_000 }, explain},
		{"explain/gangs_within", 100_000, 1, 20, schemas.Queue{}, func(r *schemas.Request) { r.Gang, r.Count, r.Within = true, 1000, "rack" }, explain},
		{"demand/unlimited", 100_000, 1000, 1000, schemas.Queue{}, asItIs, demand},
		{"demand/under_a_max", 100_000, 1000, 1000, capped, asItIs, demand},
		{"copy/most_nodes", 9999, 1000, 200, schemas.Queue{}, asItIs, copying},
		{"copy/largest_apps", 100, 12, 20_000, schemas.Queue{}, asItIs, copying},
	} {
		b.Run(c.name, func(b *testing.B) {
			s := crowded(b, c.nodes, c.apps, c.requests, c.queue, c.change)
			var longest []time.Duration
			for b.Loop() {
				longest = append(longest, longestStep(c.begin(s)))
			}
			slices.Sort(longest)
			b.ReportMetric(longest[len(longest)/2].Seconds()*1000, "ms/longest-step")
		})
	}
}

func longestStep(step func() (done bool)) (longest time.Duration) {
	for done := false; !done; {
		began := time.Now()
		done = step()
		longest = max(longest, time.Since(began))
	}
	return longest
}

// BenchmarkLookingAhead is the work away from the rounds, until all of 10,000 requests have started on 1,000 nodes.
func BenchmarkLookingAhead(b *testing.B) {
	s := crowded(b, 1000, 500, 20, schemas.Queue{}, asItIs)
	for b.Loop() {
		lookAhead(b, s, 1<<30)
	}
}
