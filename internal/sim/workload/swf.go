package workload

import (
	"cmp"
	"fmt"
	"io"
	"strconv"
	"strings"

	"example.com/allot/schemas"
)

const (
	swfFields = 18
	// The dialect of MetaCentrum's logs adds the nodes, the queue's name and the PBS request.
	swfDialectFields = 21
	swfUnknown       = "-1"
	machineFields    = 6
)

// readSWF reads the Standard Workload Format. A job is a gang with a container for each processor.
func readSWF(in io.Reader, trace *Trace) error {
	trace.note("Only processors are modelled, as 1 vcore each. A job runs for its recorded time, whatever its status.")
	sizes := map[string]int{}
	err := trace.readJobs(in, func(row string) (Job, error) {
		comment, isComment := strings.CutPrefix(strings.TrimSpace(row), ";")
		if !isComment {
			return swfJob(strings.Fields(row))
		}
		// The sizes of partitions may follow the machine's, in brackets.
		name, value, _ := strings.Cut(comment, ":")
		value, _, _ = strings.Cut(value, "(")
		count, err := strconv.Atoi(strings.TrimSpace(value))
		if err == nil && count > 0 {
			sizes[strings.ToLower(strings.TrimSpace(name))] = count
		}
		return Job{}, errNoJob
	})
	processors := cmp.Or(sizes["maxprocs"], sizes["maxnodes"])
	switch {
	case processors > maxNodes:
		trace.nodesNote = fmt.Sprintf("The header's %d processors are more than the %d nodes that can be simulated.", processors, maxNodes)
		return err
	case err != nil || processors == 0:
		return err
	case sizes["maxprocs"] == 0:
		trace.nodesNote = "The header has no MaxProcs, so each of its MaxNodes has one processor."
	}
	trace.Nodes, err = appendAlike(nil, processors, schemas.Resources{schemas.VCores: 1})
	return err
}

func swfJob(fields []string) (Job, error) {
	if len(fields) < swfFields {
		return Job{}, fmt.Errorf("want at least %d fields separated by spaces, found %d", swfFields, len(fields))
	}
	// Two rows that have run together would otherwise pass for one, with fields of a site's own.
	if len(fields) >= 2*swfFields {
		return Job{}, fmt.Errorf("want one job of %d fields, found %d", swfFields, len(fields))
	}
	field := func(number int) string { return fields[number-1] } // as the format counts them
	processors := field(8)
	if requested, ok := parseWhole(processors); ok && requested <= 0 {
		processors = field(5)
	}
	var n numbers
	submit, run := n.seconds("submit time", field(2), 0, maxSeconds), n.seconds("run time", field(4), 0, maxSeconds)
	count := n.whole("number of processors", processors, 1, schemas.MaxGangCount)
	estimate := n.seconds("time requested", field(9), -1, schemas.MaxSeconds)
	if n.err != nil {
		return Job{}, fmt.Errorf("job %.40s: %w", field(1), n.err)
	}
	queue := "default"
	if len(fields) == swfDialectFields {
		queue = field(20)
	} else if field(15) != swfUnknown {
		queue = "q" + field(15)
	}
	return Job{
		Name: "job" + field(1), User: "user" + field(12), Queue: queue, Submit: submit,
		Stages: []Stage{{
			ID: "gang", Count: int(count), Resources: schemas.Resources{schemas.VCores: 1}, Work: Work{RunMS: int64(run)},
			Terms: schemas.Request{Gang: true, ExpectedSeconds: int64((max(estimate, 0) + schemas.Second - 1) / schemas.Second)},
		}},
	}, nil
}

// appendMachines reads a row of a .machines file: id, cluster, nodes, CPUs per node, speed, KB per node.
func appendMachines(nodes []*schemas.Heartbeat, fields []string) ([]*schemas.Heartbeat, error) {
	n := numbers{err: refuseTotal(fields[0])}
	count := n.whole("number of nodes", fields[2], 1, maxNodes)
	capacity := schemas.Resources{
		schemas.VCores:   n.whole("number of CPUs", fields[3], 1, schemas.MaxAmount),
		schemas.MemoryMB: n.whole("memory in KB", fields[5], 0, schemas.MaxAmount) / 1024,
	}
	if n.err != nil {
		return nil, n.err
	}
	return appendAlike(nodes, int(count), capacity)
}
