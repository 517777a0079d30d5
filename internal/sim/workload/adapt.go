package workload

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"example.com/allot/schemas"
)

// The range of Scale's factor.
const (
	MinLoad = 0.01
	MaxLoad = 100.0
)

// Scale makes the same work arrive load times as fast. Run times stay as they are.
func (t *Trace) Scale(load float64) error {
	if load == 1 {
		return nil
	}
	spread := false
	scale := func(d schemas.Duration) schemas.Duration {
		spread = spread || d > 0
		return schemas.Duration(math.Round(float64(d) / load))
	}
	t.copyJobs()
	for i := range t.Jobs {
		job := &t.Jobs[i]
		job.Submit = scale(job.Submit)
		for j := range job.Stages {
			job.Stages[j].Delay = scale(job.Stages[j].Delay)
		}
	}
	if !spread {
		return errors.New("all of its work arrives at once, so it cannot arrive faster or slower")
	}
	return nil
}

// FitNodes adapts the jobs to a cluster that is described in less detail than they are. A job from Slurm
// keeps its partition only if a node is in it, and recorded memory counts only if a node has some.
func (t *Trace) FitNodes(nodes []*schemas.Heartbeat) {
	if !t.adapts {
		return
	}
	partitions, hasMemory := map[string]bool{}, false
	for _, node := range nodes {
		partitions[node.Partition], hasMemory = true, hasMemory || node.Capacity[schemas.MemoryMB] > 0
	}
	t.copyJobs()
	moved := map[string]bool{}
	for _, job := range t.Jobs {
		for i := range job.Stages {
			stage := &job.Stages[i]
			switch wanted := stage.WantedPartition; {
			case wanted == "":
			case partitions[wanted]:
				stage.Terms.Partition = wanted
			default:
				moved[wanted] = true
			}
			if !hasMemory && stage.Resources[schemas.MemoryMB] > 0 {
				stage.Resources = maps.Clone(stage.Resources)
				delete(stage.Resources, schemas.MemoryMB)
				t.note("Where no node has memory_mb, the jobs' memory was left out.")
			}
		}
	}
	if len(moved) > 0 {
		t.note(fmt.Sprintf("Where no node is in their partition, jobs asked for the default one: %.200s.", strings.Join(slices.Sorted(maps.Keys(moved)), ", ")))
	}
}

// copyJobs lets a copy of the Trace be changed for one run, and leave the others as they were.
func (t *Trace) copyJobs() {
	t.Jobs = slices.Clone(t.Jobs)
	for i := range t.Jobs {
		t.Jobs[i].Stages = slices.Clone(t.Jobs[i].Stages)
	}
}

// Median sorts the values and returns the middle one, or 0 if there is none. It stands in for a run time that nobody knows.
func Median[T ~int64](values []T) T {
	if len(values) == 0 {
		return 0
	}
	slices.Sort(values)
	return values[len(values)/2]
}
