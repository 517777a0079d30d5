package fleet

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"example.com/allot/internal/client/consumers"
	"example.com/allot/internal/sim/workload"
	"example.com/allot/internal/testkit/must"
	"example.com/allot/schemas"
)

func wantEvents(t *testing.T, events []schemas.Event, want ...string) {
	t.Helper()
	var got []string
	for _, event := range events {
		line, err := schemas.AppendEvent(nil, event)
		must.OK(t, err)
		got = append(got, string(line))
	}
	if !slices.Equal(got, want) {
		t.Fatalf("got %s, want %s", got, want)
	}
}

func tell(t *testing.T, r role, decisions ...schemas.Decision) []schemas.Event {
	t.Helper()
	var records []consumers.Record
	for _, decision := range decisions {
		records = append(records, consumers.Record{Decision: decision})
	}
	events, err := answer(r, 0, records)
	must.OK(t, err)
	return events
}

func dueAt(t *testing.T, r role, now, wantNext time.Duration) []schemas.Event {
	t.Helper()
	events, next := r.advance(now)
	if next != wantNext {
		t.Fatalf("at %v the next is %v, want %v", now, next, wantNext)
	}
	return events
}

func TestWorkersRunStopAndForget(t *testing.T) {
	c := newCluster(Workers{
		Nodes:          []*schemas.Heartbeat{{Node: "n", Capacity: schemas.Resources{"vcores": 4}}},
		HeartbeatEvery: 2 * time.Second, ReportEvery: time.Second, Speedup: 10,
		Fails: func(a *schemas.Allocate) bool { return a.Container == "bad" },
	})
	allocate := func(node, container string, seconds int) schemas.Decision {
		return &schemas.Allocate{Node: node, Container: container, Payload: fmt.Appendf(nil, `{"run_ms":%d000}`, seconds)}
	}
	const heartbeat = `{"type":"heartbeat","node":"n","capacity":{"vcores":4},"running":[%s]}`
	wantEvents(t, dueAt(t, c, 0, 2*time.Second), fmt.Sprintf(heartbeat, ""))
	wantEvents(t, tell(t, c,
		allocate("n", "good", 21), allocate("n", "bad", 10), allocate("n", "stopped", 10), allocate("n", "lost", 10), allocate("other", "theirs", 10),
		&schemas.Stop{Node: "n", Container: "stopped"}, &schemas.Stop{Node: "n", Container: "stopped"},
		&schemas.Lost{Node: "n", Container: "lost"}, &schemas.Lost{Node: "other", Container: "theirs"},
	), `{"type":"outcome","container":"stopped","status":"killed"}`)
	wantEvents(t, dueAt(t, c, time.Second-1, time.Second))
	wantEvents(t, dueAt(t, c, 2*time.Second, 3*time.Second), `{"type":"outcome","container":"bad","status":"failed"}`, fmt.Sprintf(heartbeat, `"good"`))
	wantEvents(t, dueAt(t, c, 3*time.Second, 4*time.Second), `{"type":"outcome","container":"good","status":"succeeded"}`)
}

func job(name, queue string, submit schemas.Duration) workload.Job {
	stage := func(id string, count int) workload.Stage {
		return workload.Stage{ID: id, Kind: id, Count: count, Resources: schemas.Resources{"vcores": 1}, Work: workload.Work{RunMS: 1000}}
	}
	return workload.Job{Name: name, User: "ana", Queue: queue, Submit: submit, Stages: []workload.Stage{stage("map", 5), stage("reduce", 2)}}
}

func TestSubmittersSkipJobsOfAFullQueue(t *testing.T) {
	jobs := []workload.Job{job("a", "q", 0), job("b", "q", 0), job("c", "other", 0), job("d", "q", schemas.Minute)}
	s := newTenants(Submitters{Speedup: 60, MaxOpenPerQueue: 1}, func() (next workload.Job, more bool) {
		more = len(jobs) > 0
		if more {
			next, jobs = jobs[0], jobs[1:]
		}
		return next, more
	})
	if first := dueAt(t, s, 0, time.Second); len(first) != 2 {
		t.Fatalf("%d jobs began, want a and c", len(first))
	}
	wantEvents(t, tell(t, s, &schemas.Done{App: "a", Request: "map", Failed: 1}, &schemas.Reject{App: "c", Request: "reduce"}, &schemas.Done{App: "theirs"}),
		`{"type":"finish","app":"a","status":"failed"}`, `{"type":"finish","app":"c","status":"failed"}`)
	if later := dueAt(t, s, time.Second, time.Second+idleWait); len(later) != 1 || s.finished() {
		t.Fatalf("%d jobs began, want d", len(later))
	}
	wantEvents(t, tell(t, s, &schemas.Reject{App: "d", Request: "map"}))
	if want := (Tally{Failed: 1, Rejected: 2, Skipped: 1}); s.tally != want || !s.finished() {
		t.Errorf("got %+v, want %+v and the end", s.tally, want)
	}
}
