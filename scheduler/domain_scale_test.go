package scheduler_test

import (
	"fmt"
	"testing"

	"example.com/allot/scheduler"
	"example.com/allot/schemas"
)

// BenchmarkGangsOnIdleNodes starts and ends one gang on 10,000 nodes in racks of 40. All have room, which is the most for it to look at.
func BenchmarkGangsOnIdleNodes(b *testing.B) {
	for _, gang := range []struct {
		members int
		within  string
	}{{8, ""}, {16, ""}, {16, "rack"}, {8, "node"}} {
		b.Run(fmt.Sprintf("%d members within %q", gang.members, gang.within), func(b *testing.B) {
			s := scheduler.New(1)
			defer s.Close()
			var events []schemas.Event
			for i := range 10_000 {
				events = append(events, &schemas.Heartbeat{Node: fmt.Sprint("n", i), Rack: fmt.Sprint("r", i/40), Capacity: schemas.Resources{"vcores": 8}})
			}
			s.Round(scheduler.Batch{Inputs: inputsOf(events...)})
			events = nil
			for i := 0; b.Loop(); i++ {
				events = append(events, &schemas.Request{
					App: "a", ID: fmt.Sprint(i), User: "ana", Gang: true, Count: gang.members, Within: gang.within, Resources: schemas.Resources{"vcores": 1},
				})
				started := decisionsOf[*schemas.Allocate](s.Round(scheduler.Batch{Inputs: inputsOf(events...)}))
				if len(started) != gang.members {
					b.Fatalf("%d members started", len(started))
				}
				events = nil
				for _, d := range started {
					events = append(events, &schemas.Outcome{Container: d.Container, Status: schemas.StatusSucceeded})
				}
			}
		})
	}
}

func TestGangsThatCompareManyNodesLeaveRoundsShort(t *testing.T) {
	t.Parallel()
	const nodes, gangs = 2000, 300
	x := newStepper(t)
	var events []schemas.Event
	for i := range nodes {
		events = append(events, &schemas.Heartbeat{Node: fmt.Sprint("n", i), Capacity: schemas.Resources{"vcores": 1}})
	}
	for i := range gangs {
		events = append(events, &schemas.Request{App: "a", ID: fmt.Sprint(i), User: "ana", Gang: true, Within: "node", Resources: schemas.Resources{"vcores": 1}})
	}
	first := x.send(0, events...)
	early, late := len(decisionsOf[*schemas.Allocate](first)), len(decisionsOf[*schemas.Allocate](x.send(0)))
	if !first.More || late == 0 || early+late != gangs {
		t.Errorf("two rounds started %d and %d of %d gangs", early, late, gangs)
	}
}
