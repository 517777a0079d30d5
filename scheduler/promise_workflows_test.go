package scheduler_test

import (
	"fmt"
	"testing"

	"example.com/allot/scheduler"
	"example.com/allot/schemas"
)

// step is a request of a workflow, and what must become of it on a cluster with room for all.
type step struct {
	*schemas.Request
	seconds int
	fails   bool
	// result is succeeded, failed or "" if it must not run. One that runs does so at starts.
	result schemas.Status
	starts schemas.Time
}

func (s *step) ends() schemas.Time { return s.starts.Add(schemas.Duration(s.seconds) * schemas.Second) }

// someWorkflow waits for a failure or an end only of steps that run, since when the others end is not part of the promise.
func someWorkflow(d dice) (steps []*step) {
	for i := range 5 + d.IntN(60) {
		s := &step{seconds: 1 + d.IntN(9), fails: d.chance(10), result: schemas.StatusSucceeded}
		s.Request = &schemas.Request{App: "flow", ID: fmt.Sprint("s", i), User: "ana", Resources: schemas.Resources{"vcores": 1}}
		s.NotBefore = schemas.Time(1000 * oneOf(d, 0, 0, 0, d.IntN(30)))
		s.starts = s.NotBefore
		if s.fails {
			s.result = schemas.StatusFailed
		}
		for i > 0 && d.chance(60) {
			parent, on := oneOf(d, steps...), schemas.OnSucceeded
			if parent.result != "" {
				on = oneOf(d, on, on, on, schemas.OnEnded, schemas.OnFailed)
			}
			s.After, s.starts = append(s.After, schemas.Parent{ID: parent.ID, On: on}), max(s.starts, parent.ends())
			if on != schemas.OnEnded && string(on) != string(parent.result) {
				s.result = ""
			}
		}
		steps = append(steps, s)
	}
	return steps
}

// In whatever order a workflow arrives, each step starts the moment that it may, or is cancelled with a cause.
func TestAWorkflowTakesExactlyItsCriticalPath(t *testing.T) {
	t.Parallel()
	for seed := *firstSeed; seed < *firstSeed+*seedCount; seed++ {
		d := newDice(seed)
		steps := someWorkflow(d)
		d.Shuffle(len(steps), func(i, j int) { steps[i], steps[j] = steps[j], steps[i] })
		started, done := playWorkflow(steps)
		for _, s := range steps {
			at, ran := started[s.ID]
			if ran != (s.result != "") || ran && at != s.starts || done[s.ID] == nil || (done[s.ID].Cause == "") != ran {
				t.Fatalf("-seed %d -seeds 1: %s should be %q from %d; it ran: %v, from %d, and its done is %+v", seed, s.ID, s.result, s.starts, ran, at, done[s.ID])
			}
		}
	}
}

func playWorkflow(steps []*step) (started map[string]schemas.Time, done map[string]*schemas.Done) {
	s := scheduler.New(1)
	defer s.Close()
	started, done = map[string]schemas.Time{}, map[string]*schemas.Done{}
	due := map[schemas.Time][]scheduler.Input{0: {{Event: &schemas.Heartbeat{Node: "n", Capacity: schemas.Resources{"vcores": 100}}}}}
	for _, next := range steps {
		due[0] = append(due[0], scheduler.Input{Event: next.Request})
	}
	for now := schemas.Time(0); now < 600_000 && len(done) < len(steps); now += 1000 {
		for _, decision := range s.Round(scheduler.Batch{Now: now, Inputs: due[now]}).Decisions {
			switch d := decision.(type) {
			case *schemas.Allocate:
				ran := find(steps, func(other *step) bool { return other.ID == d.Request })
				outcome := &schemas.Outcome{Container: d.Container, Status: []schemas.Status{schemas.StatusSucceeded, schemas.StatusFailed}[count(ran.fails)]}
				ends := now.Add(schemas.Duration(ran.seconds) * schemas.Second)
				started[d.Request], due[ends] = now, append(due[ends], scheduler.Input{Event: outcome})
			case *schemas.Done:
				done[d.Request] = d
			}
		}
	}
	return started, done
}

func TestAnOutageIsNoTimeInWhichAParentFailedToCome(t *testing.T) {
	s := scheduler.New(1)
	defer s.Close()
	playRound(t, s, 1, asks("mine", "ana", 1, 1, `,"after":["late"]`))
	hour := schemas.Time(schemas.Hour)
	s.Round(scheduler.Batch{Now: hour, Relisten: true})
	if due, _ := s.NextDue(); len(s.Explain("mine").Waiting) != 1 || due != hour.Add(s.Config().AppIdleTimeout) {
		t.Errorf("after the outage %+v waits, until %d", s.Explain("mine").Waiting, due)
	}
}

func TestAnExplanationSaysWhatKeepsWorkBack(t *testing.T) {
	for _, c := range []struct{ events, want string }{
		{asks("mine", "ana", 1, 1, `,"after":["a",{"id":"b","on":"failed"},{"id":"c","on":"ended"},"d"]`),
			`dependency: it waits for "a" to succeed, "b" to fail, "c" to end, and for 1 more; no request "a" has been accepted`},
		{asks("mine", "ana", 1, 1, `,"not_before":60000`), "not_before: its not_before is 1970-01-01T00:01:00.000Z"},
		{asks("mine", "ana", 3, 1, `,"max_running":2`), "max_running: its max_running is 2, and that many of its containers already run or are queued"},
		{asks("mine", "ana", 1, 1, "") + `"type":"update","app":"mine","held":true`, "held: it has been held since 1970-01-01T00:00:01.000Z"},
	} {
		e := explained(t, "{}", c.events)
		if len(e.Waiting) != 1 || e.More != 0 || fmt.Sprintf("%s: %s", e.Waiting[0].Reason, e.Waiting[0].Because) != c.want {
			t.Errorf("want %s, not %+v", c.want, e)
		}
	}
}
