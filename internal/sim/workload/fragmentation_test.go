package workload_test

import (
	"strings"
	"testing"

	"example.com/allot/internal/sim/workload"
)

func TestFragmentAsksForThirtyPercentTooMuch(t *testing.T) {
	const pods = "name,cpu_milli,memory_mib,num_gpu,gpu_milli\nhalf,1000,1,1,500\nplain,1000,1,0,0\n"
	recorded, err := workload.Read(strings.NewReader(pods))
	if err != nil {
		t.Fatal(err)
	}
	all, err := workload.Nodes("3:vcores=8+5:vcores=8,gpu=2")
	if err != nil {
		t.Fatal(err)
	}
	trace := *recorded
	nodes, err := trace.Fragment(all, 1)
	var milli int64
	for _, job := range trace.Jobs {
		milli += job.Stages[0].Resources["gpu_milli"]
	}
	if err != nil || len(nodes) != 5 || milli != 13_000 || trace.Untimed {
		t.Errorf("%v: %d thousandths are asked of %d nodes", err, milli, len(nodes))
	}
	if len(recorded.Jobs) != 2 || recorded.Jobs[0].Stages[0].Terms.MaxWaitSeconds != 0 {
		t.Errorf("the recorded jobs have become %+v", recorded.Jobs)
	}
	if _, err := recorded.Fragment(all[:3], 1); err == nil {
		t.Error("a cluster without GPUs is taken")
	}
}
