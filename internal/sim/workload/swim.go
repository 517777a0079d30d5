package workload

import (
	"fmt"
	"io"
	"slices"

	"github.com/cespare/xxhash/v2"

	"example.com/allot/schemas"
)

// A SWIM row gives only bytes. These assumptions turn them into tasks.
// Maps handle the input and the shuffle, or with no shuffle the output. Reduces follow the last map, and
// handle the shuffle and the output. A hash spreads the tasks' times, so that they do not end in step.
// A job's queue follows its number of maps, and its user a hash of its name.
const (
	bytesPerMap    = 64 << 20
	bytesPerReduce = 1 << 30
	bytesPerSecond = 4 << 20
	startupMS      = 2000
	// Some jobs turn one block into hundreds of gigabytes, which at that rate would take a day.
	longestRunMS   = int64(30 * schemas.Minute)
	spreadPercent  = 25
	mapMemoryMB    = 2048
	reduceMemoryMB = 4096

	smallJobMaps  = 10
	mediumJobMaps = 1000
	swimUsers     = 8
	swimFields    = 6

	// This keeps every sum of bytes far from overflow.
	maxSwimBytes = 1 << 50
)

func readSwim(in io.Reader, trace *Trace) error { return trace.readJobs(in, swimJob) }

// swimJob reads a row: name, submit time, gap, input bytes, shuffle bytes, output bytes.
func swimJob(row string) (Job, error) {
	fields := fieldsOf(row, swimFields)
	// SWIM's generator may add the paths of the job's files.
	if len(fields) < swimFields || slices.ContainsFunc(fields[swimFields:], isNumber) {
		return Job{}, fmt.Errorf("want %d fields separated by tabs, spaces, commas or semicolons, found %d", swimFields, len(fields))
	}
	n := numbers{err: refuseTotal(fields[0])}
	submit, _ := n.whole("submit time", fields[1], 0, maxSeconds), n.whole("gap", fields[2], 0, maxSeconds)
	input, shuffle := n.whole("input size", fields[3], 0, maxSwimBytes), n.whole("shuffle size", fields[4], 0, maxSwimBytes)
	output := n.whole("output size", fields[5], 0, maxSwimBytes)
	if n.err != nil {
		return Job{}, n.err
	}

	name, maps := fields[0], tasksFor(input, bytesPerMap)
	job := Job{
		Name:   name,
		User:   fmt.Sprint("user", xxhash.Sum64String(name)%swimUsers),
		Queue:  sizeClass(maps),
		Submit: schemas.Duration(submit) * schemas.Second,
	}
	if shuffle == 0 {
		job.Stages = []Stage{swimStage("map", maps, mapMemoryMB, input+output)}
		return job, nil
	}
	job.Stages = []Stage{
		swimStage("map", maps, mapMemoryMB, input+shuffle),
		swimStage("reduce", tasksFor(shuffle, bytesPerReduce), reduceMemoryMB, shuffle+output),
	}
	return job, nil
}

func tasksFor(bytes, perTask int64) int64 { return max(1, (bytes+perTask-1)/perTask) }

// swimStage shares the bytes that a stage reads and writes among its tasks.
func swimStage(kind string, tasks, memoryMB, bytes int64) Stage {
	runMS := min(startupMS+bytes/tasks*int64(schemas.Second)/bytesPerSecond, longestRunMS)
	return Stage{
		ID: kind + "s", Kind: kind, Count: int(tasks),
		Resources: schemas.Resources{schemas.VCores: 1, schemas.MemoryMB: memoryMB},
		Work:      Work{RunMS: runMS, SpreadPercent: spreadPercent},
	}
}

func sizeClass(maps int64) string {
	switch {
	case maps <= smallJobMaps:
		return "small"
	case maps <= mediumJobMaps:
		return "medium"
	}
	return "large"
}
