package main

import (
	"testing"

	"example.com/allot/bench/core"
)

func TestSidesTakeTurnsAndAreComparedTurnByTurn(t *testing.T) {
	var order string
	side := func(name string, rates ...float64) measurement {
		return func() core.Report {
			rate := rates[0]
			order, rates = order+name, rates[1:]
			return core.Report{Figures: figures{core.Rate: rate}}
		}
	}
	m := new(session).alternate(3, side("a", 30, 80, 25), nil, side("b", 10, 20, 10))
	if order != "abbaab" {
		t.Errorf("the order was %s", order)
	}
	if got := m[0].figures[core.Rate].over(m[2].figures[core.Rate]).String(); got != "3 (2.5 to 4)" {
		t.Errorf("the ratio is %q", got)
	}
	if got := m[0].figures[core.Rate].over(m[1].figures[core.Rate]).String(); got != "" {
		t.Errorf("the ratio to a side that was not measured is %q", got)
	}
}

func TestRunsOfOneMeasurementMustDecideAlike(t *testing.T) {
	var s samples
	if err := s.add(core.Report{Digests: core.Digests{Bytes: "a"}}); err != nil {
		t.Fatal(err)
	}
	if err := s.add(core.Report{Digests: core.Digests{Bytes: "b"}}); err == nil {
		t.Error("a run with another digest was taken")
	}
}

func TestAgreement(t *testing.T) {
	ours := samples{digests: core.Digests{Bytes: "a", Placements: "p"}}
	for theirs, want := range map[core.Digests]string{
		{Bytes: "a", Placements: "p"}: "the same decisions",
		{Bytes: "b", Placements: "p"}: "the same placements",
		{Bytes: "b", Placements: "q"}: "other placements",
	} {
		if got := agreement(ours, samples{digests: theirs}); got != want {
			t.Errorf("%v: got %q, want %q", theirs, got, want)
		}
	}
}

func TestAGoalIsMetOnlyIfEveryRunMeetsIt(t *testing.T) {
	for _, c := range []struct {
		goal goal
		runs series
		want string
	}{
		{atLeast(2), series{2, 3, 4}, "yes"},
		{atLeast(2), series{1, 3, 4}, "in 2 of 3"},
		{atLeast(2), series{1, 1.9}, "no"},
		{atMost(2), series{1, 2}, "yes"},
		{atMost(2), series{3}, "no"},
		{atMost(2), nil, ""},
	} {
		if got := c.goal.verdict(c.runs); got != c.want {
			t.Errorf("%v by %v: got %q, want %q", c.goal, c.runs, got, c.want)
		}
	}
}
