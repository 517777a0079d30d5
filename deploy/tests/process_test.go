//go:build deploy

package tests

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"example.com/allot/internal/testkit/blackbox"
	"example.com/allot/internal/testkit/must"
)

const (
	repository = "../.."
	anyPort    = "127.0.0.1:0"
	patience   = time.Minute
)

// run returns what a command in dir printed, and ends the test if it failed.
func run(t *testing.T, dir string, command ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), command[0], command[1:]...)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, out)
	}
	return strings.TrimSpace(string(out))
}

// start runs a server in an empty folder until the test ends. It returns the group
// that pattern captures from the first line of output that matches.
func start(t *testing.T, pattern string, command ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), command[0], command[1:]...)
	cmd.Dir, cmd.WaitDelay = t.TempDir(), patience
	cmd.Env = append(os.Environ(), "XDG_STATE_HOME="+t.TempDir())
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	out, err := cmd.StdoutPipe()
	must.OK(t, err)
	cmd.Stderr = cmd.Stdout
	must.OK(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() })
	defer time.AfterFunc(patience, func() { _ = cmd.Process.Kill() }).Stop()

	wanted := regexp.MustCompile(pattern)
	var seen []string
	for lines := bufio.NewScanner(out); lines.Scan(); {
		if match := wanted.FindStringSubmatch(lines.Text()); match != nil {
			go func() { _, _ = io.Copy(io.Discard, out) }()
			return match[1]
		}
		seen = append(seen, lines.Text())
	}
	t.Fatalf("%s never printed %s:\n%s", cmd, pattern, strings.Join(seen, "\n"))
	return ""
}

// startReady starts allot serve, and returns its URL once it can schedule.
func startReady(t *testing.T, command ...string) string {
	t.Helper()
	url := start(t, `url=(http://[\d.:]+)`, command...)
	eventually(t, func() error {
		_, err := blackbox.Get(t.Context(), url+"/readyz")
		return err
	})
	return url
}

// startDemo returns the URL of a demo, once it has drawn its table.
func startDemo(t *testing.T, binary string, flags ...string) string {
	t.Helper()
	return start(t, `(http://127\.0\.0\.1:\d+)`, append([]string{binary, "demo", "--http", anyPort}, flags...)...)
}

// eventually waits on another process, which has no way to signal this one.
func eventually(t *testing.T, check func() error) {
	t.Helper()
	ticker := time.NewTicker(200 * time.Millisecond)
	defer ticker.Stop()
	deadline := time.Now().Add(patience)
	for err := check(); err != nil; err = check() {
		if (<-ticker.C).After(deadline) {
			t.Fatal(err)
		}
	}
}

// path makes a path in the repository absolute.
func path(t *testing.T, name string) string {
	t.Helper()
	absolute, err := filepath.Abs(filepath.Join(repository, name))
	must.OK(t, err)
	return absolute
}

func read(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(path(t, name))
	must.OK(t, err)
	return string(text)
}
