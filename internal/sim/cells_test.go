package sim_test

import (
	"fmt"
	"strings"
	"testing"

	"example.com/allot/internal/sim"
	"example.com/allot/internal/sim/workload"
	"example.com/allot/internal/testkit/must"
	"example.com/allot/schemas"
)

// route runs jobs on a cell of 6 vcores and one of 2. Each job is a submit time and a count of containers that run for a minute.
func route(t *testing.T, by sim.Routing, gang bool, jobs ...[2]int) *sim.Summary {
	trace := &workload.Trace{}
	for i, job := range jobs {
		stage := workload.Stage{
			ID: "r", Count: job[1], Resources: schemas.Resources{"vcores": 1, "memory_mb": 1},
			Work: workload.Work{RunMS: 60_000}, Terms: schemas.Request{Gang: gang},
		}
		trace.Jobs = append(trace.Jobs, workload.Job{
			Name: fmt.Sprint("job", i), User: "ana", Queue: "a", Submit: schemas.Duration(job[0]), Stages: []workload.Stage{stage},
		})
	}
	return must.Value(sim.Run(t.Context(), sim.Options{
		Trace: trace, Nodes: must.Value(workload.Nodes("4:vcores=2,memory_mb=2")), Config: schemas.DefaultConfig(), Cells: []int{3, 1}, Routing: by,
	}))
}

func TestTheRouterSeesOnlyRollupsAndWhatItSent(t *testing.T) {
	for _, c := range []struct {
		by       sim.Routing
		secondAt int
		want     int
	}{
		{sim.ByWait, 65_001, 1},
		// The first job's rollup is still on its way.
		{sim.ByFreeMemory, 65_099, 0},
		{sim.ByFreeMemory, 65_100, 1},
	} {
		summary := route(t, c.by, false, [2]int{65_000, 6}, [2]int{c.secondAt, 2})
		waited := summary.Total.JobWaitMS.Max > 0
		if summary.Cells[1].Jobs != c.want || waited != (c.want == 0) || summary.Total.Succeeded != 2 {
			t.Errorf("%+v: the small cell got %d jobs, and all fared so: %+v", c, summary.Cells[1].Jobs, summary.Total.JobWaitMS)
		}
	}
}

func TestEveryRoutingKeepsToCellsThatCouldRunAJob(t *testing.T) {
	jobs := [][2]int{{0, 7}}
	for i := range 20 {
		jobs = append(jobs, [2]int{i * 1000, 3})
	}
	for _, by := range sim.Routings() {
		summary := route(t, by, true, jobs...)
		if summary.Cells[0].Jobs != 20 || summary.Total.Succeeded != 20 || len(summary.Unfinished) != 1 {
			t.Fatalf("%s: the large cell got %d jobs, and these did not succeed: %+v", by, summary.Cells[0].Jobs, summary.Unfinished)
		}
		if stuck := summary.Unfinished[0]; stuck.Fate != sim.Stuck || !strings.Contains(stuck.Reason, "cell1 has too few nodes") {
			t.Errorf("%s: got %+v", by, stuck)
		}
	}
}

func TestAHashGoesByTheCellsSizes(t *testing.T) {
	var jobs [][2]int
	for range 400 {
		jobs = append(jobs, [2]int{0, 1})
	}
	if small := route(t, sim.ByHash, false, jobs...).Cells[1].Jobs; small < 80 || small > 120 {
		t.Errorf("a quarter of the nodes got %d jobs of 400", small)
	}
}
