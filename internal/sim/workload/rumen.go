package workload

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"example.com/allot/schemas"
)

// Rumen records no size for a host. These are two map slots and two reduce slots.
const (
	rumenVCores   = 4
	rumenMemoryMB = 8192
	// rumenHeapMB is Hadoop's default, for a job that records no heap.
	rumenHeapMB = 200
)

type rumenJob struct {
	ID       string      `json:"jobID"`
	User     string      `json:"user"`
	Queue    string      `json:"queue"`
	SubmitMS *int64      `json:"submitTime"`
	HeapMB   int64       `json:"heapMegabytes"`
	MapMB    int64       `json:"jobMapMB"`
	ReduceMB int64       `json:"jobReduceMB"`
	Maps     []rumenTask `json:"mapTasks"`
	Reduces  []rumenTask `json:"reduceTasks"`
}

type rumenTask struct {
	ID        string `json:"taskID"`
	Preferred []struct {
		Layers []string `json:"layers"`
	} `json:"preferredLocations"`
	Attempts []struct {
		StartMS  int64  `json:"startTime"`
		FinishMS int64  `json:"finishTime"`
		Result   string `json:"result"`
	} `json:"attempts"`
}

// rumenReader gathers the hosts that tasks prefer, as the cluster to use if no other is given.
type rumenReader struct {
	*Trace
	rackOf map[string]string
	lineOf map[string]int
}

// readRumen reads Hadoop's job history, which has a JSON object for each job.
func readRumen(in io.Reader, trace *Trace) error {
	trace.note("Each map and reduce runs once, for the time of its successful attempt or else its last. Setup and cleanup tasks are left out.")
	r := rumenReader{trace, map[string]string{}, map[string]int{}}
	if err := trace.readRecords(in, "Rumen's JSON", r.readJob); err != nil {
		return err
	}
	if len(r.rackOf) > 0 {
		trace.nodesNote = fmt.Sprintf("The cluster is the hosts that tasks prefer, each with %d vcores and %d MiB.", rumenVCores, rumenMemoryMB)
	}
	for _, host := range slices.Sorted(maps.Keys(r.rackOf)) {
		trace.Nodes = append(trace.Nodes, rumenHost(r.rackOf[host], host))
	}
	return nil
}

func (r rumenReader) readJob(value jsontext.Value, line int) error {
	var recorded rumenJob
	if err := unmarshal(value, &recorded); err != nil {
		return err
	}
	if recorded.ID == "" || recorded.SubmitMS == nil || *recorded.SubmitMS < 0 || *recorded.SubmitMS > maxSeconds*milli {
		return errors.New("want a jobID, and a submitTime in Unix milliseconds")
	}
	queue := strings.TrimPrefix(strings.TrimSpace(recorded.Queue), "root.")
	job := Job{Name: recorded.ID, User: recorded.User, Queue: cmp.Or(queue, "default"), Submit: schemas.Duration(*recorded.SubmitMS)}
	// Rumen writes -1 for what it does not know.
	size := func(askedMB int64) schemas.Resources {
		return schemas.Resources{schemas.VCores: 1, schemas.MemoryMB: cmp.Or(max(askedMB, 0), max(recorded.HeapMB, 0), rumenHeapMB)}
	}
	job.Stages = append(r.wave("map", recorded.Maps, size(recorded.MapMB), line), r.wave("reduce", recorded.Reduces, size(recorded.ReduceMB), line)...)
	if len(job.Stages) == 0 {
		return fmt.Errorf("%.80s has no task that ran", job.Name)
	}
	return r.add(job, line, r.lineOf)
}

// wave gives each task a request, since each prefers its own hosts.
func (r rumenReader) wave(kind string, tasks []rumenTask, size schemas.Resources, line int) (stages []Stage) {
	for i, task := range tasks {
		stage := Stage{ID: fmt.Sprint(kind, i), Kind: kind, Count: 1, Resources: size, Work: Work{RunMS: task.runMS()}, Alongside: len(stages) > 0}
		if stage.Work.RunMS == 0 {
			r.skip(line, fmt.Errorf("%.80s has no attempt with a start and a later finish", task.ID))
			continue
		}
		for _, place := range task.Preferred {
			if len(place.Layers) == 2 {
				host := unescape(place.Layers[1])
				r.rackOf[host], stage.Terms.Nodes = unescape(place.Layers[0]), append(stage.Terms.Nodes, host)
			}
		}
		stages = append(stages, stage)
	}
	return stages
}

func (t rumenTask) runMS() (ms int64) {
	for _, attempt := range t.Attempts {
		if attempt.StartMS > 0 && attempt.FinishMS > attempt.StartMS && attempt.FinishMS <= maxSeconds*milli {
			ms = attempt.FinishMS - attempt.StartMS
			if attempt.Result == "SUCCESS" {
				break
			}
		}
	}
	return ms
}

// readTopology reads Rumen's tree of racks and hosts.
func readTopology(in io.Reader) (nodes []*schemas.Heartbeat, _ error) {
	type place struct {
		Name     string  `json:"name"`
		Children []place `json:"children"`
	}
	var root place
	if err := json.UnmarshalRead(in, &root); err != nil {
		return nil, fmt.Errorf("not a Rumen topology: %w", err)
	}
	for _, rack := range root.Children {
		for _, host := range rack.Children {
			node := rumenHost(unescape(rack.Name), unescape(host.Name))
			if len(host.Children) > 0 {
				return nil, fmt.Errorf("%.80q has children; want only racks and their hosts", node.Node)
			}
			if err := validate(node); err != nil {
				return nil, err
			}
			nodes = append(nodes, node)
		}
	}
	return nodes, nil
}

func rumenHost(rack, host string) *schemas.Heartbeat {
	return &schemas.Heartbeat{Node: host, Rack: rack, Capacity: schemas.Resources{schemas.VCores: rumenVCores, schemas.MemoryMB: rumenMemoryMB}}
}

func unescape(name string) string { return strings.ReplaceAll(name, `\.`, ".") }
