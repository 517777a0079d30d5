//go:build examples

package main

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"example.com/allot/internal/testkit/must"
	"example.com/allot/schemas"
)

// Both agents have one address, so two gangs at once also need two ports.
func TestExamplesTwoGangsTrainOnTwoAgents(t *testing.T) {
	r := agentRigOnNATS(t)
	script := `exec python3 "$0" >/proc/$PPID/fd/2 2>&1`
	var agents []*exec.Cmd
	for _, node := range []string{"n1", "n2"} {
		agents = append(agents, r.startWith("--node", node, "--state", t.TempDir(), "--address", "127.0.0.1", "--capacity", "vcores=3",
			"--", "sh", "-c", script, must.Value(filepath.Abs("../../examples/train.py"))))
		r.decision(`"type":"node".*"node":"` + node + `","state":"ready"`)
	}
	gang := func(app string, count int) schemas.Event {
		return &schemas.Request{App: app, ID: "r", User: "ana", Gang: true, Count: count, Resources: schemas.Resources{"vcores": 1}}
	}
	r.must(r.producer.Send(r.ctx, gang("wide", 4), gang("narrow", 2)))
	for _, node := range []string{"n1", "n2"} {
		r.decision(`"type":"allocate".*"app":"wide".*"node":"` + node + `"`)
	}
	for rank, local := range []int{0, 1, 2, 0} {
		r.ends(fmt.Sprintf("wide/r/%d.0", rank), "succeeded")
		r.line(fmt.Sprintf(`rank %d of 4, local rank %d: y = 3\.00x \+ 1\.00`, rank, local))
	}
	r.decision(`"type":"done".*"app":"narrow".*"succeeded":2`)
	r.must(agents[1].Process.Signal(syscall.SIGTERM))
	r.finish(agents[0])
	r.must(agents[1].Wait())
}
