package scheduler_test

import (
	"math"
	"slices"
	"testing"

	"example.com/allot/scheduler"
	"example.com/allot/schemas"
)

// stepper runs rounds by hand, for what a scenario cannot say: outages, topic partitions and budgets of a round.
type stepper struct {
	t       *testing.T
	s       *scheduler.Scheduler
	journal []scheduler.Result
}

func newStepper(t *testing.T) *stepper {
	x := &stepper{t: t, s: scheduler.New(1)}
	t.Cleanup(func() { x.s.Close() })
	return x
}

func atSecond(second int) schemas.Time { return schemas.Time(second) * schemas.Time(schemas.Second) }

func inputsOf(events ...schemas.Event) (inputs []scheduler.Input) {
	for _, e := range events {
		inputs = append(inputs, scheduler.Input{Event: e})
	}
	return inputs
}

func (x *stepper) run(b scheduler.Batch) scheduler.Result {
	b.HeardUntil = b.Now
	x.journal = append(x.journal, x.s.Round(b))
	return x.journal[len(x.journal)-1]
}

func (x *stepper) send(second int, events ...schemas.Event) scheduler.Result {
	return x.run(scheduler.Batch{Now: atSecond(second), Inputs: inputsOf(events...)})
}

// restart recovers from the journal, and then from a snapshot of that.
func (x *stepper) restart() {
	x.t.Helper()
	follower := scheduler.New(1)
	defer follower.Close()
	for _, round := range x.journal {
		if _, err := follower.Apply(round.Time, round.Effects); err != nil {
			x.t.Fatal(err)
		}
	}
	x.s.Close()
	x.s = scheduler.New(1)
	whole, _ := follower.BeginSnapshot().Next(math.MaxInt)
	if _, err := x.s.Restore(whole); err != nil {
		x.t.Fatal(err)
	}
}

func (x *stepper) want(result scheduler.Result, want ...string) {
	x.t.Helper()
	var got []string
	for _, d := range result.Decisions {
		got = append(got, describe(d))
	}
	if !slices.Equal(got, want) {
		x.t.Fatalf("at %d ms: got %q, want %q", result.Time, got, want)
	}
}

func decisionsOf[D schemas.Decision](result scheduler.Result) (found []D) {
	for _, decision := range result.Decisions {
		if d, ok := decision.(D); ok {
			found = append(found, d)
		}
	}
	return found
}

func nodeOf(name string, vcores int64) *schemas.Heartbeat {
	return &schemas.Heartbeat{Node: name, Capacity: schemas.Resources{schemas.VCores: vcores}}
}

func requestOf(app, user string, count int) *schemas.Request {
	return &schemas.Request{App: app, ID: "r", User: user, Count: count, Resources: schemas.Resources{schemas.VCores: 1}}
}

func TestOutagesCountTowardsNoMaxWait(t *testing.T) {
	x := newStepper(t)
	r := requestOf("a", "ana", 1)
	r.MaxWaitSeconds = 10
	x.send(100, r)
	x.want(x.send(102))
	x.want(x.run(scheduler.Batch{Now: atSecond(130), Deaf: 25 * schemas.Second}))
	x.restart()
	x.want(x.run(scheduler.Batch{Now: atSecond(200), Relisten: true}))
	// It has waited for 5 seconds outside the two outages.
	x.want(x.send(204))
	x.want(x.send(205), "done a/r: 0 succeeded, 1 failed, 0 cancelled (1 expired)")
}

func TestOutagesPauseSilenceAndDoNotRestartIt(t *testing.T) {
	x := newStepper(t)
	x.send(1, nodeOf("dead", 1))
	// Every other second is an outage, for long enough that the oldest ones are joined.
	config := schemas.DefaultConfig()
	config.SilentAfter, config.NodeTimeout = 2000*schemas.Second, 3000*schemas.Second
	x.send(1, &schemas.Configure{Config: config})
	changes := map[schemas.NodeState]int{}
	for second := 3; second < 7000; second += 2 {
		for _, change := range decisionsOf[*schemas.NodeChange](x.run(scheduler.Batch{Now: atSecond(second), Deaf: schemas.Second})) {
			changes[change.State] = second
		}
	}
	if changes[schemas.NodeSilent] != 4001 || changes[schemas.NodeLost] != 6001 {
		t.Errorf("the node changed at these seconds: %v", changes)
	}
}

func TestOutagesPauseTheTimeoutOfAMissingContainer(t *testing.T) {
	x := newStepper(t)
	listsNothing := nodeOf("n", 1)
	listsNothing.Running = []string{}
	x.send(1, listsNothing, requestOf("a", "ana", 1))
	x.send(21, listsNothing)
	x.want(x.run(scheduler.Batch{Now: atSecond(541), Deaf: 500 * schemas.Second, Inputs: inputsOf(listsNothing)}))
	x.want(x.send(560))
	x.want(x.send(561), "lost a/r/0.0 missing", "end a/r/0.0 lost (will retry)", "allocate a/r/0.1 on n")
}

func TestRunTimeLeavesOutAnOutage(t *testing.T) {
	for name, c := range map[string]struct{ stamp, wantMS int }{
		"right clock": {103, 3000}, "clock behind": {5, 1000}, "clock ahead": {9999, 18_000},
	} {
		x := newStepper(t)
		x.send(100, nodeOf("n", 1), requestOf("a", "ana", 1))
		x.send(101)
		x.restart()
		outcome := scheduler.Input{Event: &schemas.Outcome{Container: "a/r/0.0", Status: schemas.StatusSucceeded}, Stamp: atSecond(c.stamp)}
		end := decisionsOf[*schemas.End](x.run(scheduler.Batch{Now: atSecond(118), Relisten: true, Inputs: []scheduler.Input{outcome}}))[0]
		if end.RunMS != int64(c.wantMS) || end.HeldMS != 18_000 {
			t.Errorf("%s: ran for %d ms and held for %d", name, end.RunMS, end.HeldMS)
		}
	}
}

func TestWhenASilentNodeWasLastHeardOutlivesARestart(t *testing.T) {
	x := newStepper(t)
	x.send(100, nodeOf("n", 1), requestOf("a", "ana", 1))
	x.send(110, nodeOf("n", 1))
	x.want(x.send(300), "node n silent (no_heartbeat)")
	x.restart()
	x.run(scheduler.Batch{Now: atSecond(400), Relisten: true})
	if end := decisionsOf[*schemas.End](x.send(1000))[0]; end.RunMS != 10_000 {
		t.Errorf("ran for %d ms", end.RunMS)
	}
}

func TestOnlyAHeartbeatFromAnotherPartitionIsOvertaken(t *testing.T) {
	x := newStepper(t)
	beat := func(state schemas.NodeState, stamp, partition int) scheduler.Input {
		h := nodeOf("n", 1)
		h.State = state
		return scheduler.Input{Event: h, Stamp: atSecond(stamp), TopicPartition: partition}
	}
	x.want(x.run(scheduler.Batch{Now: atSecond(1000), Inputs: []scheduler.Input{beat("", 999, 0), beat(schemas.NodeDown, 998, 1)}}), "node n ready (registered)")
	// Once allot has heard past the last one, whatever comes was sent after it.
	x.send(1001)
	x.want(x.run(scheduler.Batch{Now: atSecond(1002), Inputs: []scheduler.Input{beat(schemas.NodeDraining, 402, 1)}}), "node n draining (heartbeat)")
}

func TestWorkThatIsSetAsideIsKept(t *testing.T) {
	x := newStepper(t)
	patient := requestOf("aside", "ana", 1)
	patient.MaxWaitSeconds = 5
	x.send(1, requestOf("kept", "ana", 1), patient, requestOf("other", "bo", 1))
	x.s.SetAsideApps(schemas.AppName{Name: "kept"}, schemas.AppName{Name: "aside"}, schemas.AppName{Name: "unknown"})
	x.want(x.send(10, nodeOf("n", 8)), "node n ready (registered)", "allocate other/r/0.0 on n")
	if reason := x.s.Explain("kept").Waiting[0].Reason; reason != schemas.WaitSetAside {
		t.Errorf("it waits as %s", reason)
	}
	x.s.SetAsideApps()
	x.want(x.send(11), "done aside/r: 0 succeeded, 1 failed, 0 cancelled (1 expired)", "allocate kept/r/0.0 on n")
}
