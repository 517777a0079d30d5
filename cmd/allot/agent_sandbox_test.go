//go:build examples

package main

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"example.com/allot/internal/testkit/must"
	"example.com/allot/schemas"
)

func TestExamplesSandboxHidesTheNodeAndKeepsTheGrace(t *testing.T) {
	if output, err := exec.CommandContext(t.Context(), "bwrap", "--unshare-all", "--unshare-user", "--ro-bind", "/", "/", "--proc", "/proc", "true").CombinedOutput(); err != nil {
		t.Skipf("bubblewrap cannot run here: %v: %s", err, output)
	}
	r := agentRigOnNATS(t)
	// The sandbox's output goes to the rig's pipe, and it has a secret to keep from the command.
	agent := r.start(`SECRET=hush exec python3 ` + must.Value(filepath.Abs("../../examples/sandbox.py")))
	submit := func(id, script string) {
		env := map[string]string{"FILE": os.Args[0], "ALLOT_CONTAINER_USER": "root"}
		r.submit(id, string(must.Value(json.Marshal(schemas.Command{Command: []string{"sh", "-c", script}, Env: env}))))
	}
	submit("look", `
		test -n "$FILE" -a ! -e "$FILE" && test ! -w /usr && test ! -w /proc/sys/kernel/hostname && touch here || exit 1
		grep -qs 'SECRE[T]=' /proc/[0-9]*/environ && exit 2
		test "$(grep -c : /proc/net/dev)" = "$(grep -c 'lo:\|tunl0:\|sit0:' /proc/net/dev)" || exit 3
		echo "as $ALLOT_CONTAINER_USER"; exit 7`)
	r.ends("a/look/0.0", `failed","message":"exit status 7`)
	r.line("^as ana$")
	submit("stop", `trap 'sleep 0.2; echo cleaned up; exit' TERM; echo began; sleep 100 & wait`)
	r.line("^began$")
	r.must(r.producer.Send(r.ctx, &schemas.Cancel{App: "a", ID: "stop"}))
	r.line("^cleaned up$")
	r.ends("a/stop/0.0", "cancelled")
	r.finish(agent)
}
