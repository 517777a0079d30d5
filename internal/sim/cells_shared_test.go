//go:build shared

package sim_test

import (
	"flag"
	"fmt"
	"math"
	"testing"

	"example.com/allot/internal/sim"
	"example.com/allot/internal/sim/workload"
	"example.com/allot/internal/testkit/must"
	"example.com/allot/schemas"
)

//nolint:gochecknoglobals // a test's flags must exist before it starts
var wholeTable = flag.Bool("whole-table", false, "also run the loads and the ways of routing that TestFacebookDayInCells otherwise takes from the manual")

// The figures that the router is compared with do not depend on it, and take too long to run each time.
func TestFacebookDayInCells(t *testing.T) {
	t.Parallel()
	for _, row := range []struct {
		load float64
		// These three are the mean job waits in docs/simulation.md, in seconds.
		oneCluster, byHash, byFreeMemory float64
		// most bounds the router's wait, in times that of one cluster.
		most   float64
		always bool
	}{
		// The target of 1.5 is missed here. The largest jobs wait longer than that even alone in the largest cell.
		{1, 0.60, 5.34, 1.05, 1.75, true},
		{10, 2.98, 9.65, 5.69, 1.5, false},
		{20, 16.15, 17.45, 27.25, 1.5, true},
	} {
		if !row.always && !*wholeTable {
			continue
		}
		t.Run(fmt.Sprint("load ", row.load), func(t *testing.T) {
			t.Parallel()
			wait := facebookWait(t, row.load, sim.ByWait)
			if wait > row.most*row.oneCluster || wait >= row.byHash || wait >= row.byFreeMemory {
				t.Errorf("a mean wait of %.2f s misses a bound of %+v", wait, row)
			}
			if !*wholeTable {
				return
			}
			for by, want := range map[sim.Routing]float64{"": row.oneCluster, sim.ByHash: row.byHash, sim.ByFreeMemory: row.byFreeMemory} {
				if got := facebookWait(t, row.load, by); math.Abs(got-want) > 0.006 {
					t.Errorf("routed by %q, the mean wait is %.2f s, and the manual says %.2f", by, got, want)
				}
			}
		})
	}
}

// facebookWait returns the mean job wait in seconds. With no routing, the nodes are one cluster.
func facebookWait(t *testing.T, load float64, by sim.Routing) float64 {
	options := sim.Options{
		Trace: must.Value(workload.Load(traces + "swim-facebook/FB-2009_samples_24_times_1hr_0.tsv")),
		Nodes: must.Value(workload.Nodes(workload.DefaultNodes)), Config: schemas.DefaultConfig(), Routing: by,
	}
	if by != "" {
		options.Cells = []int{4, 3, 2, 1}
	}
	if err := options.Trace.Scale(load); err != nil {
		t.Fatal(err)
	}
	options.Trace.Fit(options.Config)
	total := must.Value(sim.Run(t.Context(), options)).Total
	t.Logf("routed by %q: %d jobs, waits in ms %+v", by, total.Succeeded, total.JobWaitMS)
	if total.Succeeded != 5894 {
		t.Errorf("%d jobs succeeded", total.Succeeded)
	}
	return float64(total.JobWaitMS.Mean) / 1000
}
