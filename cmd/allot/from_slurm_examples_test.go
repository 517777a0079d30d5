//go:build examples

package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"example.com/allot/internal/testkit/must"
)

func TestExamplesForSlurmsUsersRunAsWritten(t *testing.T) {
	r := agentRigOnNATS(t)
	agent := r.startWith("--capacity", "vcores=2", "--address", "127.0.0.1")
	bin := t.TempDir()
	r.must(os.Symlink(must.Value(os.Executable()), filepath.Join(bin, "allot")))
	page := string(must.Value(os.ReadFile("../../docs/migrating.md")))
	blocks := regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(page, -1)
	for i, want := range []string{`rank 1 of 2, local rank 1: y = 3.00x \+ 1.00`, `(?m)^285$`} {
		shell := exec.CommandContext(r.ctx, "sh", "-ec", blocks[i][1])
		shell.Dir = "../.."
		shell.Env = append(os.Environ(), "ALLOT_NATS="+r.flags[1], "TMPDIR="+t.TempDir(), "PATH="+bin+":"+os.Getenv("PATH"))
		printed, err := shell.CombinedOutput()
		if err != nil {
			t.Fatalf("%v, after:\n%s", err, printed)
		}
		wantOutput(t, string(printed), want)
	}
	r.finish(agent)
}
