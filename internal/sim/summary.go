package sim

import (
	"io"
	"math"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"example.com/allot/internal/sim/workload"
	"example.com/allot/schemas"
)

// Summary is the result of a simulation. The same input always gives the same one.
type Summary struct {
	// Config and Cluster are the caller's names for the configuration and the nodes, and Load is by how much it scaled the trace.
	Config    string  `json:"config"`
	Cluster   string  `json:"cluster"`
	Load      float64 `json:"load"`
	Nodes     int     `json:"nodes"`
	Decisions uint64  `json:"decisions"`
	// VirtualMS is the time of the last decision.
	VirtualMS  int64              `json:"virtual_ms"`
	Queues     []QueueSummary     `json:"queues"`
	Total      QueueSummary       `json:"total"`
	Unfinished []Unfinished       `json:"unfinished"`
	Skipped    []workload.Skipped `json:"skipped"`
	Notes      []string           `json:"notes"`
	// Utilisation is by resource.
	Utilisation map[string]Utilisation `json:"utilisation"`
	// Partitions has the same for each partition, if there are several.
	Partitions map[string]map[string]Utilisation `json:"partitions,omitempty"`
	// Cells and Routing are empty for a single cluster.
	Cells   []CellSummary `json:"cells,omitempty"`
	Routing Routing       `json:"routing,omitzero"`
	// RecordedWaitMS is what containers really waited, if the trace tells.
	RecordedWaitMS *Distribution `json:"recorded_wait_ms,omitzero"`

	waiting series
}

// Utilisation is the part of the cluster that was allocated, from 0 to 1.
type Utilisation struct {
	Mean float64 `json:"mean"`
	Peak float64 `json:"peak"`

	overTime series
}

// QueueSummary says how a queue's jobs fared.
type QueueSummary struct {
	Queue      string `json:"queue"`
	Jobs       int    `json:"jobs"`
	Succeeded  int    `json:"succeeded"`
	Containers int    `json:"containers"`
	// WaitMS is over containers, and JobMS over the jobs that succeeded, from submission to their end.
	WaitMS          Distribution            `json:"wait_ms"`
	JobMS           Distribution            `json:"job_ms"`
	ResourceSeconds schemas.ResourceSeconds `json:"resource_seconds"`
	// JobWaitMS is how much longer those jobs took than if nothing had waited, and Slowdown their mean bounded slowdown.
	JobWaitMS Distribution `json:"job_wait_ms"`
	Slowdown  float64      `json:"slowdown"`
	// Locality counts only the containers that preferred a place.
	Locality schemas.LocalityTotals `json:"locality"`
	// Preempted counts the containers that were stopped to run again, whose work until then was lost.
	Preempted           int                     `json:"preempted"`
	LostResourceSeconds schemas.ResourceSeconds `json:"lost_resource_seconds"`
	// Use and FairShare are dominant shares of the cluster, averaged over the run.
	Use       float64 `json:"use"`
	FairShare float64 `json:"fair_share"`

	use, share series
	jobWaitsMS []int64 // sorted
}

// CellSummary says how the jobs that went to one cell fared.
type CellSummary struct {
	Cell        string                 `json:"cell"`
	Nodes       int                    `json:"nodes"`
	Jobs        int                    `json:"jobs"`
	JobWaitMS   Distribution           `json:"job_wait_ms"`
	Utilisation map[string]Utilisation `json:"utilisation"`
}

// Distribution describes lengths of time. Its percentiles are by nearest rank.
type Distribution struct {
	Mean int64 `json:"mean"`
	P50  int64 `json:"p50"`
	P90  int64 `json:"p90"`
	P99  int64 `json:"p99"`
	Max  int64 `json:"max"`
}

// Fate is what became of a job.
type Fate string

// A Stuck job still waited when nothing more could happen.
const (
	Succeeded Fate = "succeeded"
	Failed    Fate = "failed"
	Rejected  Fate = "rejected"
	Stuck     Fate = "stuck"
)

// Unfinished is a job that did not succeed.
type Unfinished struct {
	Job    string `json:"job"`
	Queue  string `json:"queue"`
	Fate   Fate   `json:"fate"`
	Reason string `json:"reason"`
}

// distributionOf sorts its argument.
func distributionOf(values []int64) Distribution {
	if len(values) == 0 {
		return Distribution{}
	}
	slices.Sort(values)
	sum := 0.0
	for _, value := range values {
		sum += float64(value)
	}
	percentile := func(p int) int64 { return values[(len(values)*p+99)/100-1] }
	return Distribution{int64(math.Round(sum / float64(len(values)))), percentile(50), percentile(90), percentile(99), percentile(100)}
}

// WriteJSON writes one run as an object, and several as an array of them.
func WriteJSON(out io.Writer, runs ...*Summary) error {
	var value any = runs
	if len(runs) == 1 {
		value = runs[0]
	}
	return json.MarshalEncode(jsontext.NewEncoder(out, jsontext.WithIndent("  ")), value, json.Deterministic(true))
}
