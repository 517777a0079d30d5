package sim_test

import (
	"fmt"
	"strings"
	"testing"

	"example.com/allot/internal/sim"
	"example.com/allot/internal/sim/workload"
	"example.com/allot/internal/testkit/must"
)

// holdWorkflow runs a workflow of one core a task, whose critical path and total work are known.
func holdWorkflow(t *testing.T, read func() *workload.Trace, pathMS, workMS int64) {
	t.Helper()
	for _, cores := range []int64{1, 2, 4, 16, 1000} {
		trace, nodes := read(), fmt.Sprintf("%d:vcores=1", cores)
		trace.FitNodes(must.Value(workload.Nodes(nodes)))
		summary, _ := simulate(t, trace, nodes, anyQueue)
		took := summary.Total.JobMS.Max
		t.Logf("%d cores: %d ms", cores, took)
		// No schedule beats the first bound, and none that never idles a core beside a ready task misses the second.
		least, most := max(pathMS, workMS/cores), pathMS+(workMS-pathMS)/cores
		if cores == 1000 {
			most = pathMS
		}
		if summary.Total.Succeeded != 1 || took < least || took > most || summary.Total.JobWaitMS.Max != took-pathMS {
			t.Errorf("%d cores: took %d ms and waited %d; want from %d to %d: %+v", cores, took, summary.Total.JobWaitMS.Max, least, most, summary.Unfinished)
		}
	}
}

// In this workflow a child comes before its parent, one edge is known only to its parent, and one task takes no time.
const smallWorkflow = `{"name":"a small/one","schemaVersion":"1.5","workflow":{
"specification":{"tasks":[
 {"id":"report","parents":["join"]},
 {"id":"fetch","parents":[],"children":["left","right","event"]},
 {"id":"left","parents":["fetch"]}, {"id":"right","parents":["fetch"]}, {"id":"event"},
 {"id":"join","parents":["left","right"]}]},
"execution":{"tasks":[
 {"id":"fetch","runtimeInSeconds":1.5,"coreCount":1,"memoryInBytes":1e6}, {"id":"left","runtimeInSeconds":4}, {"id":"right","runtimeInSeconds":2.25},
 {"id":"event","runtimeInSeconds":4.75}, {"id":"join","runtimeInSeconds":0}, {"id":"report","runtimeInSeconds":0.5}]}}}`

func TestAWorkflowTakesItsCriticalPath(t *testing.T) {
	holdWorkflow(t, func() *workload.Trace { return must.Value(workload.Read(strings.NewReader(smallWorkflow))) }, 6250, 13_000)

	longer := strings.Replace(smallWorkflow, `"runtimeInSeconds":4}`, `"runtimeInSeconds":5}`, 1)
	holdWorkflow(t, func() *workload.Trace { return must.Value(workload.Read(strings.NewReader(longer))) }, 7000, 14_000)
}

func TestAWorkflowWithACycleIsRejected(t *testing.T) {
	trace := must.Value(workload.Read(strings.NewReader(strings.Replace(smallWorkflow, `"parents":[]`, `"parents":["report"]`, 1))))
	summary, _ := simulate(t, trace, "4:vcores=1,memory_mb=1", anyQueue)
	if len(summary.Unfinished) != 1 || summary.Unfinished[0].Fate != sim.Rejected || !strings.Contains(summary.Unfinished[0].Reason, "cycle") {
		t.Errorf("got %+v", summary.Unfinished)
	}
}
