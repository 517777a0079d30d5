//go:build root

package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"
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
