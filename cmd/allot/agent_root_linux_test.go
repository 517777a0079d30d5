//go:build root

package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"

	"example.com/allot/internal/testkit/must"
	"example.com/allot/schemas"
)

// This needs the right to mount.
func TestRootAgentOnAFullTmpfs(t *testing.T) {
	for lacking, fileBytes := range map[string]int{"bytes": 2 << 20, "inodes": 0} {
		t.Run("with no "+lacking, func(t *testing.T) {
			r := agentRigOnNATS(t)
			disk := t.TempDir()
			r.must(syscall.Mount("tmpfs", disk, "tmpfs", 0, "size=1m,nr_inodes=64"))
			t.Cleanup(func() { r.must(syscall.Unmount(disk, syscall.MNT_DETACH)) })
			r.flags = append(r.flags, "--state", filepath.Join(disk, "state"))
			ballast := filepath.Join(disk, "ballast")
			r.must(os.Mkdir(ballast, 0o700))

			agent := r.start(waitingHandler)
			r.submit("r", "1")
			handler, _ := r.running("a/r/0.0")
			// With no agent, nothing else takes or frees room, and only the folder can keep the outcome.
			r.kill(agent)
			var err error
			for i := 0; err == nil; i++ {
				err = os.WriteFile(filepath.Join(ballast, fmt.Sprint(i)), make([]byte, fileBytes), 0o600)
			}
			if !errors.Is(err, syscall.ENOSPC) {
				t.Fatal(err)
			}
			r.submit("next", "1")
			r.decision(`"allocate".*"a/next/0.0"`)
			agent = r.start(waitingHandler)
			r.line(diskFullLine + `.*no space left on device`)
			r.decision(`"state":"draining"`)
			r.must(syscall.Kill(handler, syscall.SIGUSR1))
			r.ends("a/r/0.0", "succeeded")

			r.must(os.RemoveAll(ballast))
			r.line("has room again")
			r.decision(`"state":"ready","reason":"heartbeat"`)
			next, _ := r.running("a/next/0.0")
			r.must(syscall.Kill(next, syscall.SIGUSR1))
			r.finish(agent, "a/next/0.0", "a/r/0.0")
		})
	}
}

// The agent is PID 1 of a namespace of its own, as in a container with no init.
func TestRootAgentAsPID1(t *testing.T) {
	r := agentRigOnNATS(t)
	r.wrapper = []string{"unshare", "--mount", "--mount-proc"}
	r.attributes = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWPID}
	agent := r.start(`case $ALLOT_CONTAINER_REQUEST in
		orphans) (true &); (setsid sleep 100 &); echo began; sleep 100;;
		crash) test "$ALLOT_CONTAINER_ATTEMPT" = 1 || { (setsid sleep 100 &); kill -KILL $PPID; sleep 100; };;
		count) set -- /proc/[0-9]*; echo "$# processes";;
		esac`)
	// A stop that waited for a zombie would outlast the test.
	r.must(r.producer.Send(r.ctx, &schemas.Configure{Config: must.Value(schemas.DecodeConfig([]byte(`{"root":{"create_queues":true},"stop_grace":"1h"}`)))}))
	r.decision(`"configured"`)
	r.submit("orphans", "1")
	r.line("^began$")
	r.must(r.producer.Send(r.ctx, &schemas.Cancel{App: "a", ID: "orphans"}))
	r.decision(`"stop".*"grace_seconds":3600`)
	r.ends("a/orphans/0.0", "cancelled")
	// The supervisor's orphans become the agent's.
	r.submit("crash", "1")
	r.line("vanished with its supervisor")
	r.awaitLoss("a/crash/0.0")
	r.ends("a/crash/0.1", "succeeded")
	r.submit("count", "1")
	if count := r.line(`^(\d+) processes$`)[1]; count != "3" {
		t.Errorf("the namespace has %s processes, want the agent, its supervisor and the handler", count)
	}
	r.finish(agent)
}

// The agent is root without the right to signal other users' processes, and its handler changes user.
func TestRootAgentHoldsAContainerThatItMayNotKill(t *testing.T) {
	r := agentRigOnNATS(t)
	r.wrapper = []string{"setpriv", "--bounding-set", "-kill"}
	agent := r.start(`setpriv --reuid 65534 sh -c 'echo "other $$"; exec sleep 100' & ` + waitingHandler)
	r.submit("r", "1")
	handler, _ := r.running("a/r/0.0")
	other := r.line(`^other (\d+)$`)[1]
	r.must(syscall.Kill(handler, syscall.SIGUSR1))
	r.line("no right to kill process " + other)
	r.must(agent.Process.Signal(syscall.SIGTERM))
	r.line("draining.* running=1")
	r.must(syscall.Kill(must.Value(strconv.Atoi(other)), syscall.SIGKILL))
	r.ends("a/r/0.0", "succeeded")
	r.must(agent.Wait())
}
