//go:build shared

package sim_test

import (
	"testing"

	"example.com/allot/internal/config"
	"example.com/allot/internal/sim"
	"example.com/allot/internal/sim/workload"
	"example.com/allot/internal/testkit/must"
	"example.com/allot/schemas"
)

const traces = "../../../shared/traces/"

func run(t *testing.T, trace workload.Trace, nodes []*schemas.Heartbeat, yaml string) *sim.Summary {
	parsed := must.Value(config.Parse("test", []byte(yaml)))
	trace.Fit(parsed)
	return must.Value(sim.Run(t.Context(), sim.Options{Trace: &trace, Nodes: nodes, Config: parsed}))
}

func TestSharedKTHAgainstEASY(t *testing.T) {
	t.Parallel()
	const easyMeanMS, easyWorstMS = 6_835_000, 262_194_000
	trace := must.Value(workload.Load(traces + "swf/KTH-SP2.swf.gz"))
	for name, c := range map[string]struct {
		yaml  string
		meets func(meanMS, slowdown float64) bool
	}{
		"fifo":        {"root: {queues: {default: {policy: fifo}}}", func(mean, _ float64) bool { return mean >= 0.9*easyMeanMS && mean <= 1.1*easyMeanMS }},
		"defaults":    {anyQueue, func(mean, slowdown float64) bool { return mean <= easyMeanMS && slowdown <= 65 }},
		"short_first": {"root: {queues: {default: {policy: short_first}}}", func(_, slowdown float64) bool { return slowdown <= 55 }},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			total := run(t, *trace, must.Value(workload.Nodes("100:vcores=1")), c.yaml).Total
			t.Logf("%d jobs, waits in ms %+v, slowdown %.1f", total.Succeeded, total.JobWaitMS, total.Slowdown)
			if total.Succeeded != 28_481 || !c.meets(float64(total.JobWaitMS.Mean), total.Slowdown) || total.JobWaitMS.Max >= 1.7*easyWorstMS {
				t.Error("a bound is missed")
			}
		})
	}
}

// TestSharedFragmentation runs the first seeds of the experiment. docs/simulation.md has the mean of ten.
func TestSharedFragmentation(t *testing.T) {
	t.Parallel()
	const seeds, target = 2, 0.95
	all := must.Value(workload.Nodes(traces + "alibaba-gpu-2023/openb_node_list_all_node.csv"))
	recorded := must.Value(workload.Load(traces + "alibaba-gpu-2023/openb_pod_list_default.csv"))
	var sum float64
	for seed := range uint64(seeds) {
		trace := *recorded
		nodes := must.Value(trace.Fragment(all, seed+1))
		allocated := run(t, trace, nodes, "{}").Utilisation["gpu"].Peak
		t.Logf("seed %d: %d pods on %d nodes, %.2f%% of the GPUs allocated", seed+1, len(trace.Jobs), len(nodes), 100*allocated)
		sum += allocated
	}
	if len(recorded.Jobs) != 8152 || sum/seeds < target {
		t.Errorf("%.2f%% is allocated to %d pods and their copies", 100*sum/seeds, len(recorded.Jobs))
	}
}
