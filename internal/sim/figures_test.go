//go:build shared

package sim_test

import (
	"maps"
	"slices"
	"testing"

	"example.com/allot/internal/config"
	"example.com/allot/internal/sim"
	"example.com/allot/internal/sim/workload"
	"example.com/allot/schemas"
)

const traces = "../../../shared/traces/"

func run(t *testing.T, trace workload.Trace, nodes []*schemas.Heartbeat, yaml string) *sim.Summary {
	parsed := must(config.Parse("test", []byte(yaml)))
	trace.Fit(parsed)
	return must(sim.Run(t.Context(), sim.Options{Trace: &trace, Nodes: nodes, Config: parsed}))
}

func TestSharedKTHAgainstEASY(t *testing.T) {
	t.Parallel()
	const easyMeanMS, easyWorstMS = 6_835_000, 262_194_000
	trace := must(workload.Load(traces + "swf/KTH-SP2.swf.gz"))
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
			total := run(t, *trace, must(workload.Nodes("100:vcores=1")), c.yaml).Total
			t.Logf("%d jobs, waits in ms %+v, slowdown %.1f", total.Succeeded, total.JobWaitMS, total.Slowdown)
			if total.Succeeded != 28_481 || !c.meets(float64(total.JobWaitMS.Mean), total.Slowdown) || total.JobWaitMS.Max >= 1.7*easyWorstMS {
				t.Error("a bound is missed")
			}
		})
	}
}

// firstFit is the share of GPUs that is allocated if each pod takes the first node in the list with room for it.
func firstFit(trace *workload.Trace, nodes []*schemas.Heartbeat) float64 {
	var free []schemas.Resources
	var all, allocated int64
	for _, node := range nodes {
		free, all = append(free, maps.Clone(node.Capacity)), all+node.Capacity["gpu"]
	}
	for _, job := range trace.Jobs {
		size, models := job.Stages[0].Resources, job.Stages[0].Terms.Require["model"]
		gpus, vcores, memory := size["gpu"], size[schemas.VCores], size[schemas.MemoryMB]
		for i, room := range free {
			if gpus <= room["gpu"] && vcores <= room[schemas.VCores] && memory <= room[schemas.MemoryMB] &&
				(models == nil || slices.Contains(models, nodes[i].Labels["model"])) {
				for name, amount := range size {
					room[name] -= amount
				}
				allocated += gpus
				break
			}
		}
	}
	return float64(allocated) / float64(all)
}

func TestSharedPackingOnAlibaba(t *testing.T) {
	t.Parallel()
	nodes := must(workload.Nodes(traces + "alibaba-gpu-2023/openb_node_list_all_node.csv"))
	for _, list := range []string{"default", "gpuspec33"} {
		trace := must(workload.Load(traces + "alibaba-gpu-2023/openb_pod_list_" + list + ".csv"))
		trace.Fill()
		pack := run(t, *trace, nodes, anyQueue+"\nplacement: pack").Utilisation["gpu"].Peak
		spread := run(t, *trace, nodes, anyQueue+"\nplacement: spread").Utilisation["gpu"].Peak
		first := firstFit(trace, nodes)
		t.Logf("%s: GPUs allocated under pack %.2f%%, spread %.2f%%, first fit %.2f%%", list, 100*pack, 100*spread, 100*first)
		if len(trace.Jobs) != 8152 || pack <= max(spread, first) {
			t.Errorf("%s: pack falls short on its %d pods", list, len(trace.Jobs))
		}
	}
}
