package core

import (
	"testing"

	"example.com/allot/scheduler"
	"example.com/allot/schemas"
)

// tally counts what a load led to. It tells a backfill by the vcores that a node has, runs and holds.
type tally struct {
	count        map[string]int
	waiting      int
	free         map[string]int64
	reservations map[string]map[string]int64 // by node and request
}

func (y *tally) watch(inputs []scheduler.Input, result scheduler.Result) {
	for _, input := range inputs {
		switch e := input.Event.(type) {
		case *schemas.Request:
			y.waiting += e.Count
		case *schemas.Heartbeat:
			if y.reservations[e.Node] == nil {
				y.free[e.Node], y.reservations[e.Node] = e.Capacity[schemas.VCores], map[string]int64{}
			}
			y.countIf(len(e.Running) > 0, "heartbeats that list containers")
		}
	}
	for _, decision := range result.Decisions {
		y.count[decision.Type()]++
		switch d := decision.(type) {
		case *schemas.Reserve:
			y.reservations[d.Node][d.Request] += d.Resources[schemas.VCores]
		case *schemas.Unreserve:
			y.reservations[d.Node][d.Request] -= d.Resources[schemas.VCores]
		case *schemas.Allocate:
			y.allocated(d)
		case *schemas.Stop:
			y.count[string(d.Reason)]++
		case *schemas.End:
			y.free[d.Node] += d.Resources[schemas.VCores]
			if d.WillRetry {
				y.waiting++
			}
		}
	}
}

func (y *tally) allocated(a *schemas.Allocate) {
	y.waiting--
	y.free[a.Node] -= a.Resources[schemas.VCores]
	var held int64
	for request, cores := range y.reservations[a.Node] {
		if request != a.Request {
			held += cores
		}
	}
	y.countIf(held > y.free[a.Node], "backfills")
	y.countIf(a.GangLeader != "" && a.Index == 0, "gangs")
	y.countIf(a.Resources[gpu] > 0, "containers with GPUs")
}

func (y *tally) countIf(is bool, what string) {
	if is {
		y.count[what]++
	}
}

func TestTheContendedLoadIsContended(t *testing.T) {
	t.Parallel()
	const nodes = 100
	y := &tally{count: map[string]int{}, free: map[string]int64{}, reservations: map[string]map[string]int64{}}
	Contended(Options{Watch: y.watch}, nodes, cycle)
	t.Log(y.count, y.waiting)
	// Only a container that backfilled can overrun.
	for _, what := range []string{"reserve", "backfills", "overran", "gangs", "preempted", "containers with GPUs", "heartbeats that list containers"} {
		if y.count[what] < 10 {
			t.Errorf("%s: only %d", what, y.count[what])
		}
	}
	if y.count["reject"]+y.count["lost"] > 0 {
		t.Errorf("%d requests were rejected, and %d containers lost", y.count["reject"], y.count["lost"])
	}
	if y.waiting < nodes {
		t.Errorf("only %d containers wait at the end", y.waiting)
	}
}
