//go:build shared

package sim_test

import (
	"testing"

	"example.com/allot/internal/sim/workload"
	"example.com/allot/internal/testkit/must"
)

// The figures are those of the traces' README, which were worked out from the files.
func TestSharedWorkflowsTakeTheirCriticalPaths(t *testing.T) {
	for file, want := range map[string]struct{ pathMS, workMS int64 }{
		"montage-chameleon-2mass-015d-001":        {26_385, 854_867},
		"epigenomics-chameleon-hep-2seq-100k-001": {214_262, 2_898_667},
		"1000genome-chameleon-8ch-100k-001":       {401_277, 16_617_042},
		"blast-chameleon-small-001":               {10_413, 382_915}, // Its 382.913 s of work, with each task rounded to the millisecond.
		"rnaseq-dirt02-001":                       {759_454, 2_580_360},
	} {
		t.Run(file, func(t *testing.T) {
			holdWorkflow(t, func() *workload.Trace { return must.Value(workload.Load(traces + "workflows/" + file + ".json")) }, want.pathMS, want.workMS)
		})
	}
}
