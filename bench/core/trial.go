package core

import (
	"fmt"
)

// The names of the figures that a backlog has beside CPUEach.
const (
	PeakMemory    = "peak resident memory, MiB"
	IdleWithout   = "an idle round with nothing waiting, ns"
	IdleWith      = "an idle round over the backlog, ns"
	SnapshotPause = "longest pause from a snapshot, ms"
	SnapshotSize  = "the snapshot, MB"
	Recovery      = "recovery from it and the first round, s"
	RollupPause   = "longest pause from the rollups of everything, ms"
	ScrapePause   = "pause for the view that scrapes read, ms"
)

// Trial is one measurement of a load: "uniform", "mixed", "reduced", "gangless", "contended", "backlog" or "waiting". It wants a process to itself.
type Trial struct {
	Load string
	// Nodes is the size of the cluster. With 0 it is the load's usual one.
	Nodes int
	// Apps and Count shape the uniform load. With Warm, a first fill warms the process up, and many more are measured.
	Apps, Count int
	Warm        bool
	// Backlog is the shorter one of the waiting loads, and Named is part of the names of those to run.
	Backlog int
	Named   string
}

// UsualNodes returns the size at which a load is measured, or 0 if there is no such load.
func UsualNodes(load string) int {
	return map[string]int{"uniform": 1000, "mixed": 10_000, "reduced": 10_000, "gangless": 10_000, "contended": 200, "backlog": 100_000}[load]
}

// Run runs the load.
func (t Trial) Run(o Options) (Report, error) {
	if t.Nodes == 0 {
		t.Nodes = UsualNodes(t.Load)
	}
	return Reported(o, t.figures)
}

func (t Trial) figures(o Options) (map[string]float64, error) {
	var measured Figure
	switch t.Load {
	case "uniform":
		measured = t.uniform(o)
	case "mixed":
		measured = Mixed(o, t.Nodes)
	case "reduced", "gangless":
		return Reduced(t.Nodes, t.Load == "reduced").figures(o)
	case "contended":
		measured = Contended(o, t.Nodes, cycle)
	case "backlog":
		return backlogFigures(o, t.Nodes)
	case "waiting":
		return waitingFigures(o, t.Named, t.Backlog)
	default:
		return nil, fmt.Errorf("there is no load %q", t.Load)
	}
	return measured.Named(), nil
}

func (t Trial) uniform(o Options) Figure {
	first := Uniform(o, t.Nodes, t.Apps, t.Count)
	if !t.Warm {
		return first
	}
	// The scheduler is deterministic, so only the first fill is watched.
	var sum Figure
	for sum.Allocations < 500_000 {
		sum.add(Uniform(Options{}, t.Nodes, t.Apps, t.Count))
	}
	return sum
}
