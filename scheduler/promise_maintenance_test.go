package scheduler_test

import (
	"fmt"
	"strings"
	"testing"

	"example.com/allot/schemas"
)

// Nodes are drained in turn, under preemption and with gangs. Containers run for their whole time limit.
func TestNothingRunsOrIsReservedIntoAPlannedDrain(t *testing.T) {
	forEachCluster(t, func(c *cluster) (startsBefore int, err error) {
		c.setUp(c.someMins, c.preemptsForMin, c.preemptsForFair)
		windows := map[string]*schemas.Drain{}
		for i := range len(c.capacity) {
			at := c.now.Add(tick * schemas.Duration(4+c.IntN(12)))
			node := fmt.Sprint("n", i)
			windows[node] = &schemas.Drain{Node: node, From: &at, Until: new(at.Add(3 * tick))}
			c.send(windows[node])
		}
		use := func(app, node string) error {
			window, limit := windows[node], schemas.Duration(c.jobs[app].MaxRunSeconds)*schemas.Second
			if c.now < *window.Until && (limit == 0 || c.now.Add(limit) > *window.From) {
				return fmt.Errorf("%s, with a limit of %v, has room on %s, which is drained at %d", app, limit, node, *window.From)
			}
			return nil
		}
		c.watch = func(decision schemas.Decision) error {
			switch d := decision.(type) {
			case *schemas.Allocate:
				startsBefore += count(c.now < *windows[d.Node].From)
				return use(d.App, d.Node)
			case *schemas.Reserve:
				return use(d.App, d.Node)
			}
			return nil
		}
		for round := 0; round < 24 && err == nil; round++ {
			for range min(12-c.waiting(), 3) {
				j := c.submitAny(oneOf(c.dice, 1, 2, 3, 6))
				j.MaxRunSeconds = j.ExpectedSeconds * int64(count(c.chance(80)))
			}
			err = c.round()
			for app, j := range c.jobs {
				for _, node := range j.reserved {
					if err := use(app, node); err != nil {
						return 0, fmt.Errorf("a reservation is kept: %w", err)
					}
				}
			}
		}
		return startsBefore, err
	})
}

func TestAnExplanationGivesWindowsAndUserMaxes(t *testing.T) {
	const drains = `"type":"drain","node":"n1","at":61000,"until":90000,"reason":"firmware"
		"type":"drain","node":"n2","at":31000` + "\n"
	const window = "an operator drains n1 from 1970-01-01T00:01:01Z, until 1970-01-01T00:01:30Z (firmware)"
	for _, c := range []struct{ config, round, want string }{
		{`{}`, drains + asks("mine", "ana", 1, 1, ""),
			"maintenance: it has no max_run_seconds, so it may not end before a planned drain: " + window + "; a max_run_seconds within the 1m that are left"},
		{`{}`, drains + asks("mine", "ana", 3, 2, `,"max_run_seconds":45`),
			"maintenance: its time limit of 45s does not end before a planned drain: an operator drains n2 from 1970-01-01T00:00:31Z, until allot resume"},
		{`{}`, strings.ReplaceAll(strings.ReplaceAll(drains, "61000", "0"), "31000", "0") + asks("mine", "ana", 1, 1, ""),
			"the end of a drain: an operator has drained n1, until 1970-01-01T00:01:30Z (firmware); or else a ready node"},
		{`{"root":{"create_queues":true,"user_max":{"vcores":3}}}`, asks("mine", "ana", 2, 2, ""),
			"user_limit: ana holds 2 of a user_max of 3 vcores in root.default, and it needs 2; ana's containers ending, or a higher user_max"},
		{`{"root":{"create_queues":true,"user_max":{"vcores":3}}}`, asks("runs", "ana", 1, 1, "") + asks("large", "ana", 1, 3, "") + asks("mine", "ana", 1, 1, ""),
			"user_limit: what is left of ana's user_max in root.default is kept for large/r, which is ahead of it"},
		{`{"root":{"create_queues":true,"user_max":{"vcores":3}}}`, asks("first", "ana", 1, 1, `,"kind":"master"`) + asks("mine", "ana", 1, 1, `,"kind":"master"`),
			"master_limit: ana's masters may hold only 0.5 of the user_max in root.default"},
	} {
		w := explained(t, c.config, c.round).Waiting[0]
		if got := fmt.Sprintf("%s: %s; %s", w.Reason, w.Because, w.Remedy); !strings.Contains(got, c.want) {
			t.Errorf("\n got %s\nwant %s", got, c.want)
		}
	}
}
