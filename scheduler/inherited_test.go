package scheduler_test

import (
	"slices"
	"testing"

	"example.com/allot/scheduler"
	"example.com/allot/schemas"
)

// upgraded returns a scheduler that has recovered some events as a version stored them in which apps had no sources.
// Source a may use the queue a, and source b the queues that it is given.
func upgraded(t *testing.T, queuesOfB []string, events ...schemas.Event) *stepper {
	x, config := newStepper(t), schemas.DefaultConfig()
	config.Root.Queues = map[string]*schemas.Queue{"a": {}, "b": {}}
	config.Sources = map[string]schemas.Source{
		"a": {Queues: []string{"a"}, Users: []string{"ana"}}, "b": {Queues: queuesOfB, Users: []string{schemas.Everyone}},
	}
	// The first round has only the effect that such a version lacks.
	x.send(1, &schemas.Tick{})
	x.journal = nil
	x.send(1, &schemas.Configure{Config: config}, nodeOf("n1", 100))
	for _, e := range events {
		x.send(1, e)
	}
	x.restart()
	return x
}

func inQueue(queue, app, id string, after ...schemas.Parent) *schemas.Request {
	r := requestOf(app, "ana", 1)
	r.Queue, r.ID, r.After = queue, id, after
	return r
}

func succeeds(container string) *schemas.Outcome {
	return &schemas.Outcome{Container: container, Status: schemas.StatusSucceeded}
}

// wantMarked also says whose each decision is, and then restarts.
func (x *stepper) wantMarked(b scheduler.Batch, want ...string) {
	x.t.Helper()
	var got []string
	for _, d := range x.run(b).Decisions {
		got = append(got, markSource(d)+describe(d))
	}
	if !slices.Equal(got, want) {
		x.t.Fatalf("got %q, want %q", got, want)
	}
	led := x.s.Audit()
	x.restart()
	if restored := x.s.Audit(); led != nil || restored != nil {
		x.t.Fatal(led, restored)
	}
}

func TestAnInheritedAppGoesToTheOnlySourceThatMayTouchIt(t *testing.T) {
	x := upgraded(t, []string{"b"}, inQueue("a", "etl", "r"), inQueue("a", "etl", "open"))
	x.wantMarked(from("", 2, succeeds("etl/r/0.0")),
		"[a, inherited] end etl/r/0.0 succeeded", "[a, inherited] done etl/r: 1 succeeded, 0 failed, 0 cancelled")
	x.wantMarked(from("a", 2, inQueue("a", "etl", "r"), inQueue("a", "etl", "open"), inQueue("a", "etl", "new")),
		"[a, inherited] accept etl/r in root.a (duplicate)", "[a, inherited] accept etl/open in root.a (duplicate)",
		"[a, inherited] accept etl/new in root.a", "[a, inherited] allocate etl/new/0.0 on n1")
	x.wantMarked(from("b", 2, inQueue("b", "etl", "r")), "[b] accept etl/r in root.b", "[b] allocate etl/r/0.0@b on n1")
	for source, queue := range map[string]string{"": "root.a", "a": "root.a", "b": "root.b"} {
		if app := x.s.OpenApp(schemas.AppName{Source: source, Name: "etl"}); app.Queue != queue {
			t.Errorf("source %q finds the app in %s", source, app.Queue)
		}
	}
	if listed := x.s.Apps(scheduler.Filter{Source: "a", Limit: 9}).Items; len(listed) != 1 || !listed[0].Inherited {
		t.Errorf("source a has %+v", listed)
	}
}

func TestAnInheritedRequestGoesToTheFirstOfSeveralSourcesThatNamesIt(t *testing.T) {
	x := upgraded(t, []string{"root"}, inQueue("a", "etl", "r"), inQueue("a", "etl", "unknown"))
	x.wantMarked(from("", 2, succeeds("etl/unknown/0.0")), "end etl/unknown/0.0 succeeded", "done etl/unknown: 1 succeeded, 0 failed, 0 cancelled")
	x.wantMarked(from("b", 2, inQueue("a", "etl", "new")), "[b, inherited] accept etl/new in root.a", "[b, inherited] allocate etl/new/0.0 on n1")
	x.wantMarked(from("a", 2, inQueue("a", "etl", "r")), "[a, inherited] accept etl/r in root.a (duplicate)")
	x.wantMarked(from("b", 2, &schemas.Cancel{App: "etl", ID: "r"}),
		"[a, inherited] stop etl/r/0.0 cancelled", "[b, inherited] cancel etl/r applied: what waits is dropped, and what runs is told to stop")
}

func TestInheritedMemoriesMatchTheSourcesThatMayTouchThem(t *testing.T) {
	x := upgraded(t, []string{"b"}, inQueue("a", "idle", "r"), succeeds("idle/r/0.0"),
		inQueue("a", "closed", "r"), succeeds("closed/r/0.0"), &schemas.Finish{App: "closed"})
	x.run(scheduler.Batch{Now: atSecond(2).Add(x.s.Config().AppIdleTimeout), Relisten: true})
	x.wantMarked(from("a", 2, inQueue("a", "idle", "r"), inQueue("a", "closed", "new"), inQueue("a", "idle", "child", schemas.Parent{ID: "r"})),
		"[a, inherited] accept idle/r in root.a (duplicate)", `[a] reject closed/new app_finished: app "closed" has finished, and takes no more requests`,
		"[a] accept idle/child in root.a", "[a] allocate idle/child/0.0@a on n1")
	others := inQueue("b", "closed", "r")
	others.User = "bo"
	x.wantMarked(from("b", 2, inQueue("b", "idle", "r"), others),
		"[b] accept idle/r in root.b", "[b] accept closed/r in root.b", "[b] allocate idle/r/0.0@b on n1", "[b] allocate closed/r/0.0@b on n1")
}

func TestWhatTheMainTopicSendsAfterAnUpgradeIsNotInherited(t *testing.T) {
	x := upgraded(t, []string{"b"})
	x.send(1, inQueue("a", "etl", "r"), &schemas.Cancel{App: "etl", ID: "r"}, inQueue("a", "etl", "open"), &schemas.Cancel{App: "etl", ID: "early"})
	x.restart()
	x.wantMarked(from("a", 1, inQueue("a", "etl", "r"), inQueue("a", "etl", "early")),
		"[a] accept etl/r in root.a", "[a] accept etl/early in root.a", "[a] allocate etl/r/0.0@a on n1", "[a] allocate etl/early/0.0@a on n1")
}

func TestAnInheritedEarlyCancelHoldsForEverySource(t *testing.T) {
	x := upgraded(t, []string{"b"})
	x.s.Ledger().CancelEarly("etl", "r", "ana", "")
	x.want(x.run(from("a", 2, inQueue("a", "etl", "r"))), `reject etl/r cancelled: request "r" of app "etl" was cancelled before it arrived`)
}
