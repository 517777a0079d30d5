//go:build deploy

package tests

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"example.com/allot/internal/testkit/blackbox"
	"example.com/allot/internal/testkit/brokertest"
	"example.com/allot/internal/testkit/must"
)

func TestReleaseArchiveRunsTheDemo(t *testing.T) {
	// The release's own settings would compile everything anew, which takes minutes.
	t.Setenv("CGO_ENABLED", run(t, repository, "go", "env", "CGO_ENABLED"))
	t.Setenv("GOFLAGS", run(t, repository, "go", "env", "GOFLAGS")+" -trimpath=false")
	dir := t.TempDir()
	run(t, dir, path(t, "scripts/release.sh"), "v1.2.3-rc.1", "out put", runtime.GOOS+"/"+runtime.GOARCH)

	dir = filepath.Join(dir, "out put")
	name := fmt.Sprintf("allot_v1.2.3-rc.1_%s_%s", runtime.GOOS, runtime.GOARCH)
	if got := run(t, dir, "shasum", "-a", "256", "-c", "allot_v1.2.3-rc.1.sha256"); got != name+".tar.gz: OK" {
		t.Errorf("the checksums give %q", got)
	}
	run(t, dir, "tar", "-xzf", name+".tar.gz")
	dir = filepath.Join(dir, name)
	if got := run(t, dir, "./allot", "--version"); got != "allot version v1.2.3-rc.1" {
		t.Errorf("--version prints %q", got)
	}
	run(t, dir, "./allot", "config", "check", "deploy/allot.yaml")
	demoSchedules(t, filepath.Join(dir, "allot"))
}

func TestReleaseRefusesMistakesBeforeItBuilds(t *testing.T) {
	for want, args := range map[string][]string{
		"give a version and a folder": {"v1.0.0"},
		"'1.0' is not a version":      {"1.0", "out"},
		"name is empty":               {"v1.0.0", ""},
		"'linux' is not a target":     {"v1.0.0", "out", "linux/arm64", "linux"},
	} {
		cmd := exec.CommandContext(t.Context(), path(t, "scripts/release.sh"), args...)
		cmd.Dir = t.TempDir()
		out, err := cmd.CombinedOutput()
		if exit, ok := errors.AsType[*exec.ExitError](err); !ok || exit.ExitCode() != 2 || !strings.Contains(string(out), want) {
			t.Errorf("%q gives %v, want status 2 and %q:\n%s", args, err, want, out)
		}
		if left, _ := os.ReadDir(cmd.Dir); len(left) > 0 {
			t.Errorf("%q left %v", args, left)
		}
	}
}

// A clone has only what is committed, so this finds an embedded file that is not.
func TestInstallFromAGitURLRunsTheDemo(t *testing.T) {
	clone, bin := t.TempDir(), t.TempDir()
	run(t, clone, "git", "clone", "--quiet", "--depth=1", "file://"+path(t, "."), ".")
	commit := run(t, clone, "git", "describe", "--tags", "--always", "--abbrev=12")
	t.Setenv("GOBIN", bin)
	run(t, clone, "go", "install", "-buildvcs=true", "./cmd/allot")
	must.OK(t, os.RemoveAll(clone))

	if got := run(t, bin, "./allot", "--version"); !strings.Contains(got, commit) {
		t.Errorf("--version prints %q, want %s in it", got, commit)
	}
	demoSchedules(t, filepath.Join(bin, "allot"))
}

func TestOutsideModuleHasClientsWithoutTheServer(t *testing.T) {
	const server = "github.com/nats-io/nats-server"
	dir := t.TempDir()
	must.OK(t, os.CopyFS(dir, os.DirFS("testdata/client")))
	// With allot's checksums and the module cache, the build needs no network.
	must.OK(t, os.WriteFile(filepath.Join(dir, "go.sum"), []byte(read(t, "go.sum")), 0o600))
	run(t, dir, "go", "mod", "init", "client")
	run(t, dir, "go", "mod", "edit", "-require=example.com/allot@v0.0.0", "-replace=example.com/allot="+path(t, "."))
	run(t, dir, "go", "build", "-mod=mod", ".")

	if linked := run(t, dir, "go", "version", "-m", "client"); strings.Contains(linked, server) {
		t.Errorf("the client links the server:\n%s", linked)
	}
	allot := blackbox.BuildAllot(t)
	if !strings.Contains(run(t, dir, "go", "version", "-m", allot), server) {
		t.Errorf("allot itself does not show %s, so the check above proves nothing", server)
	}
	kafka := brokertest.FakeKafka(t)
	startReady(t, allot, "serve", "--kafka", kafka, "--http", anyPort)
	if got := run(t, dir, "./client", kafka); !strings.Contains(got, `"node":"outside"`) {
		t.Errorf("the client printed %q", got)
	}
}

func demoSchedules(t *testing.T, binary string) {
	t.Helper()
	url := startDemo(t, binary)
	succeeded := regexp.MustCompile(`(?m)^allot_queue_succeeded_containers_total\S+ [1-9]`)
	eventually(t, func() error {
		metrics, err := blackbox.Get(t.Context(), url+"/metrics")
		if err == nil && !succeeded.MatchString(metrics) {
			return errors.New("no container of the demo has succeeded")
		}
		return err
	})
}
