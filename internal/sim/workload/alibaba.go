package workload

import (
	"cmp"
	"io"
	"slices"
	"strings"

	"example.com/allot/schemas"
)

const (
	modelLabel = "model"
	milli      = 1000
)

func hasAlibabaHeader(head string) bool { return strings.Contains(columnName(head), "cpu_milli") }

// readAlibaba reads a list of pods from Alibaba's GPU trace of 2023. Each is a job of one container.
func readAlibaba(in io.Reader, trace *Trace) error {
	trace.note("A part of a core is rounded up to a whole one.")
	pods := table{isHeader: hasAlibabaHeader}
	return trace.readJobs(in, func(row string) (Job, error) {
		cells, err := pods.cells(row, "name", "cpu_milli", "memory_mib", "num_gpu")
		if cells == nil || err != nil {
			return Job{}, cmp.Or(err, errNoJob)
		}
		// The lists that Alibaba made for studies of packing have only sizes.
		if !slices.Contains(pods.header, "creation_time") || !slices.Contains(pods.header, "deletion_time") {
			trace.Untimed, cells["creation_time"], cells["scheduled_time"], cells["deletion_time"] = true, "0", "0", "0"
		}
		return alibabaJob(cells)
	})
}

func alibabaJob(cells map[string]string) (Job, error) {
	var n numbers
	amount := func(column string) int64 { return n.whole(column, cells[column], 0, schemas.MaxAmount) }
	stage := Stage{ID: "pod", Count: 1, Resources: schemas.Resources{
		schemas.VCores: (amount("cpu_milli") + milli - 1) / milli, schemas.MemoryMB: amount("memory_mib"),
	}}
	// gpu_milli is a part of each of the pod's GPUs, and only a pod with one ever has less than all.
	part := n.whole("gpu_milli", cmp.Or(cells["gpu_milli"], "1000"), 0, milli)
	switch gpus := amount("num_gpu"); {
	case gpus == 1 && part > 0 && part < milli:
		stage.Resources[schemas.GPUMilli] = part
	case gpus > 0:
		stage.Resources[schemas.GPU] = gpus
	}
	created := n.whole("creation_time", cells["creation_time"], 0, maxSeconds)
	// A pod that never started runs for as long as it existed.
	started := n.whole("scheduled_time", cmp.Or(cells["scheduled_time"], cells["creation_time"]), created, maxSeconds)
	stage.Work.RunMS = (n.whole("deletion_time", cells["deletion_time"], started, maxSeconds) - started) * int64(schemas.Second)
	if spec := cells["gpu_spec"]; spec != "" {
		stage.Terms.Require = map[string][]string{modelLabel: slices.Compact(slices.Sorted(strings.SplitSeq(spec, "|")))}
	}
	return Job{
		Name: cells["name"], User: "user", Queue: cmp.Or(cells["qos"], "default"),
		Submit: schemas.Duration(created) * schemas.Second, Stages: []Stage{stage},
	}, n.err
}

func (t *table) appendAlibabaNode(nodes []*schemas.Heartbeat, row string) ([]*schemas.Heartbeat, error) {
	cells, err := t.cells(row, "sn", "cpu_milli", "memory_mib", "gpu", modelLabel)
	if cells == nil || err != nil {
		return nodes, err
	}
	var n numbers
	amount := func(column string) int64 { return n.whole(column, cells[column], 0, schemas.MaxAmount) }
	node := &schemas.Heartbeat{Node: cells["sn"], Capacity: schemas.Resources{
		schemas.VCores: amount("cpu_milli") / milli, schemas.MemoryMB: amount("memory_mib"),
	}}
	if gpus := amount("gpu"); gpus > 0 {
		node.Capacity[schemas.GPU] = gpus
	}
	if model := cells[modelLabel]; model != "" {
		node.Labels = map[string]string{modelLabel: model}
	}
	return append(nodes, node), cmp.Or(n.err, validate(node))
}
