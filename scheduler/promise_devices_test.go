package scheduler_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"example.com/allot/internal/testkit/check"
	"example.com/allot/scheduler"
	"example.com/allot/schemas"
)

// A stream of fractions never leaves a GPU empty by itself. The checker judges from the decisions that none is overfilled.
func TestWholeGPUsAreNotStarvedByFractions(t *testing.T) {
	forEachSeed(t, 6, func(t *testing.T, d dice) {
		const longest, arrival = 20, 40
		s, checker := scheduler.New(1), check.New()
		defer s.Close()
		config := schemas.DefaultConfig()
		config.SilentAfter, config.NodeTimeout = schemas.Never, schemas.Never
		config.Root.Queues = map[string]*schemas.Queue{"default": {Policy: schemas.PolicyFIFO}}
		due := map[int][]schemas.Event{0: {&schemas.Configure{Config: config}}}
		for i := range 1 + d.IntN(3) {
			due[0] = append(due[0], &schemas.Heartbeat{
				Node: fmt.Sprint("n", i), Capacity: schemas.Resources{"gpu": 4}, Devices: schemas.Devices{"gpu": schemas.NumberedDevices(4)},
			})
		}
		whole := &schemas.Request{App: "whole", ID: "r", User: "ana", Gang: d.chance(50), Resources: schemas.Resources{"gpu": 1 + d.Int64N(2)}}
		due[arrival] = []schemas.Event{whole}

		for second, waiting := 0, 0; second <= arrival+3*longest; second++ {
			for ; waiting < 20; waiting++ {
				size := schemas.Resources{"gpu_milli": oneOf[int64](d, 100, 250, 300)}
				due[second] = append(due[second], &schemas.Request{App: fmt.Sprint("part", second, "-", waiting), ID: "r", User: "bo", Resources: size})
			}
			batch := scheduler.Batch{Now: schemas.Time(second * 1000)}
			for _, e := range due[second] {
				checker.Event(e)
				batch.Inputs = append(batch.Inputs, scheduler.Input{Event: e})
			}
			for _, decision := range s.Round(batch).Decisions {
				checker.Decision(decision)
				a, starts := decision.(*schemas.Allocate)
				if !starts {
					continue
				}
				if a.App == whole.App {
					if err := checker.Check(check.Options{}).Err(); err != nil {
						t.Error(err)
					}
					return
				}
				ends := second + 1 + d.IntN(longest)
				due[ends] = append(due[ends], &schemas.Outcome{Container: a.Container, Status: schemas.StatusSucceeded})
				waiting--
			}
		}
		t.Errorf("%v still waits after three times the longest run", whole.Resources)
	})
}

func TestAnExplanationCountsFractions(t *testing.T) {
	const named = `"type":"heartbeat","node":"n1","capacity":{},"devices":{"gpu":["0","1"]}`
	wants := func(app string, count, milli int) string {
		return fmt.Sprintf(`"type":"request","app":%q,"id":"r","user":"ana","count":%d,"resources":{"gpu_milli":%d}`, app, count, milli)
	}
	for _, c := range []struct {
		config string
		rounds []string
		want   []string
	}{
		{`{}`, []string{wants("mine", 1, 500)}, []string{`has the resource "gpu"`}},
		{`{}`, []string{`"type":"heartbeat","node":"n1","capacity":{"gpu":2}`, wants("mine", 1, 500)}, []string{"no_node_fits", "names its GPUs"}},
		{`{}`, []string{named, wants("other", 2, 750), wants("mine", 1, 500)}, []string{"0.5 gpu coming free", "on one device", "has that much gpu free only in pieces"}},
		{`{"root":{"queues":{"default":{"max":{"gpu":1}}}}}`, []string{named, wants("mine", 2, 750)}, []string{"uses 0.75 of a max of 1 gpu, and it needs 0.75"}},
	} {
		got := fmt.Sprint(explained(t, c.config, c.rounds...).Waiting)
		if slices.ContainsFunc(c.want, func(want string) bool { return !strings.Contains(got, want) }) {
			t.Errorf("got %s, want %q", got, c.want)
		}
	}
}
