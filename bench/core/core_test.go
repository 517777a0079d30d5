package core

import (
	"testing"

	"example.com/allot/internal/testkit/check"
	"example.com/allot/scheduler"
)

func TestEveryLoadIsSoundAndRepeats(t *testing.T) {
	t.Parallel()
	seen := map[string]bool{}
	for _, trial := range []Trial{
		{Load: "uniform", Nodes: 100, Apps: 20, Count: 1},
		{Load: "uniform", Nodes: 100, Apps: 20, Count: 50},
		{Load: "mixed", Nodes: 100},
		{Load: "reduced", Nodes: 100},
		{Load: "gangless", Nodes: 100},
		{Load: "contended", Nodes: 20},
		{Load: "backlog", Nodes: 100},
	} {
		checker := check.New()
		checked, err := trial.Run(Options{Watch: func(inputs []scheduler.Input, result scheduler.Result) {
			for _, input := range inputs {
				checker.Event(input.Event)
			}
			for _, decision := range result.Decisions {
				checker.Decision(decision)
			}
		}})
		if err != nil {
			t.Fatal(trial, err)
		}
		if err := checker.Check(check.Options{Healthy: true}).Err(); err != nil {
			t.Error(trial, err)
		}
		timed, err := trial.Run(Options{})
		if err != nil || timed.Digests != checked.Digests {
			t.Errorf("%+v gave %v when checked, and then %v, %v", trial, checked.Digests, timed.Digests, err)
		}
		if seen[timed.Digests.Bytes] || seen[timed.Digests.Placements] {
			t.Errorf("%+v has the digest of another load", trial)
		}
		seen[timed.Digests.Bytes], seen[timed.Digests.Placements] = true, true
	}
}

func TestSteadyPlacementMakesFewObjects(t *testing.T) {
	// With the load's own: 6 for the request event, and 1 for the outcome.
	const containers, mostEach = 5000, 19
	b := NewBacklog(Options{}, 1000)
	defer b.Close()
	b.Overload()
	if each := testing.AllocsPerRun(5, func() { b.Churn(containers) }) / containers; each > mostEach {
		t.Errorf("a container, from its request to its done, makes %.1f objects", each)
	}
}
