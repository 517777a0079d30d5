package workload_test

import (
	"fmt"
	"strings"
	"testing"

	"example.com/allot/internal/sim/workload"
)

const twoTasks = `{"name":"w","workflow":{"specification":{"tasks":[{"id":"a"},{"id":"b","parents":["a","a"]}]},
"execution":{"tasks":[{"id":"a","runtimeInSeconds":1.0006,"coreCount":1.5,"memoryInBytes":1048577},{"id":"b","runtimeInSeconds":"2","coreCount":null}]}}}`

func TestWorkflowsInARowAreJobs(t *testing.T) {
	trace, err := workload.Read(strings.NewReader(twoTasks + twoTasks))
	if err != nil || len(trace.Jobs) != 2 || trace.Jobs[1].Name != "w-run2" {
		t.Fatalf("%v: got %+v", err, trace)
	}
	a, b := trace.Jobs[1].Stages[0], trace.Jobs[1].Stages[1]
	got := fmt.Sprint(a.Resources, a.Work.RunMS, b.Resources, b.Work.RunMS, b.Terms.After)
	if got != "map[memory_mb:2 vcores:2] 1001 map[vcores:1] 2000 [{a }]" {
		t.Errorf("got %s", got)
	}
}

func TestOneBadTaskRefusesItsWorkflow(t *testing.T) {
	for _, c := range []struct{ old, new, want string }{
		{`["a","a"]`, `["c"]`, `task "b" names "c", which is no task`},
		{`["a","a"]`, `["b"]`, "cannot wait for itself"},
		{`["a","a"]`, `"a"`, "workflow/specification/tasks/1/parents"},
		{`{"id":"a"}`, `{"id":"b"}`, `specification.tasks has "b" twice`},
		{`"b","runtime`, `"a","runtime`, `execution.tasks has "a" twice`},
		{`"b","runtime`, `"c","runtime`, `task "b": workflow.execution.tasks has no run time`},
		{`"2"`, `-2`, `task "b": the runtimeInSeconds is "-2"`},
		{`1.5`, `"many"`, `task "a": the coreCount is "many"`},
		{`"specification"`, `"tasks"`, "from version 1.5 on"},
	} {
		_, err := workload.Read(strings.NewReader(strings.Replace(twoTasks, c.old, c.new, 1)))
		if !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("with %s: got %v, want %s", c.new, err, c.want)
		}
	}
}
