package scheduler_test

import (
	"fmt"
	"testing"

	"example.com/allot/scheduler"
	"example.com/allot/schemas"
)

func TestAReportInPartsHasEachChangeOnceAndEnds(t *testing.T) {
	s := scheduler.New(1)
	defer s.Close()
	resize := func(vcores int64) {
		var batch scheduler.Batch
		for n := range 200 {
			batch.Inputs = append(batch.Inputs, scheduler.Input{Event: &schemas.Heartbeat{Node: fmt.Sprint("n", n), Capacity: schemas.Resources{schemas.VCores: vcores}}})
		}
		s.Round(batch)
	}
	resize(1)
	seen := map[string]int{}
	for part := range int64(3) {
		rollups, more := s.Changed(70)
		for _, rollup := range rollups {
			seen[rollup.Head().Name]++
		}
		resize(part + 2)
		if more != (part < 2) || len(seen) != min(70*int(part+1), 200) {
			t.Fatalf("after part %d, %d nodes were described, and more is %v", part, len(seen), more)
		}
	}
	for _, want := range []int{200, 0} {
		if rollups, more := s.Changed(1000); len(rollups) != want || more {
			t.Errorf("a later report has %d rollups, want %d", len(rollups), want)
		}
	}
}

func TestAUsersLimitIsReportedAgainWhenSomethingElseMovesIt(t *testing.T) {
	for name, c := range map[string]struct {
		// The event comes once so many members are reported.
		reported int
		event    string
		want     int64
	}{
		"the other's last app ends":         {100, `"type":"finish","app":"b","status":"failed"`, 8},
		"the other changes during a report": {1, `"type":"cancel","app":"b","id":"r"`, 8},
		"the cluster grows":                 {100, `"type":"heartbeat","node":"n2","capacity":{"vcores":92},"state":"draining"`, 50},
	} {
		t.Run(name, func(t *testing.T) {
			s := scheduler.New(1)
			defer s.Close()
			var limit int64
			report := func(most int) int64 {
				rollups, _ := s.Changed(most)
				for _, rollup := range rollups {
					if user, ok := rollup.(*schemas.UserRollup); ok && user.Name == "ana" {
						limit = user.Limit[schemas.VCores]
					}
				}
				return limit
			}
			playRound(t, s, 0, `"type":"config","config":{"root":{"queues":{"default":{"min":"100%","user_limit_percent":50}}}}
				"type":"heartbeat","node":"n1","capacity":{"vcores":8}
				`+asks("a", "ana", 9, 1, "")+asks("b", "bo", 1, 9, ""))
			if got := report(c.reported); got != 5 {
				t.Fatalf("beside bo, ana's limit is %d, want 5", got)
			}
			playRound(t, s, 1, c.event)
			report(100)
			if got := report(100); got != c.want {
				t.Errorf("ana's limit is reported as %d, want %d", got, c.want)
			}
		})
	}
}

func TestCountersAreSinceTheFirstDecision(t *testing.T) {
	leader, follower := scheduler.New(1), scheduler.New(1)
	defer leader.Close()
	defer follower.Close()
	leader.Round(scheduler.Batch{Now: 4000})
	first := leader.Round(scheduler.Batch{Now: 5000, Inputs: []scheduler.Input{{Event: &schemas.Heartbeat{Node: "n", Capacity: schemas.Resources{}}}}})
	leader.Round(scheduler.Batch{Now: 6000})
	if _, err := follower.Apply(first.Time, first.Effects); err != nil {
		t.Fatal(err)
	}
	for _, s := range []*scheduler.Scheduler{leader, follower} {
		if cluster, root := s.Clusters()[0].Since, s.Queues()[0].Since; cluster != 5000 || root != 5000 {
			t.Errorf("the cluster counts since %d, and root since %d", cluster, root)
		}
	}
}
