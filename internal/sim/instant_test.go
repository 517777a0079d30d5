package sim_test

import (
	"testing"

	"example.com/allot/internal/sim/workload"
)

func TestContainersOfNoLengthTakeNoTime(t *testing.T) {
	// The second job starts at a timer and not at an event, once it has waited long enough for the node that it prefers.
	elsewhere := stage("s", 1, 1, 0)
	elsewhere.Terms.Nodes = []string{"node-0001"}
	trace := &workload.Trace{Jobs: []workload.Job{
		job("long", "q", 0, stage("s", 1, 2, 600_000)),
		job("elsewhere", "q", 10, elsewhere),
		job("many", "q", 300_000, stage("s", 5, 1, 0)),
	}}
	summary, _ := simulate(t, trace, "1:vcores=2+1:vcores=1", anyQueue)
	if total := summary.Total; total.Succeeded != 3 || total.ResourceSeconds["vcores"] != 1200 || total.JobMS.P50 == 0 || total.WaitMS.P50 != 0 {
		t.Errorf("got %+v", total)
	}
}
