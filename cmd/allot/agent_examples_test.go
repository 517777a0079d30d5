//go:build examples

package main

import (
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"example.com/allot/internal/testkit/must"
)

func TestExamplesHandlerRunsACommandAsAShellWould(t *testing.T) {
	for _, test := range []struct {
		command []any
		status  int
		output  string
	}{
		{[]any{"sh", "-c", "yes é | head -1"}, 0, "é\n"},
		{[]any{"sh", "-c", "kill -XFSZ $$; echo ignored"}, -1, ""},
		{[]any{"sh", "-c", `echo "${LC_CTYPE-unset}"`}, 0, "unset\n"},
		{[]any{"no-such-program"}, 127, "'no-such-program': No such file or directory\n"},
		{[]any{"echo", "\x00"}, 127, "'echo': embedded null byte\n"},
		{[]any{"sleep", 1}, 1, `the payload must be like {"command": ["echo", "hello"]}` + "\n"},
	} {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		cmd := exec.CommandContext(ctx, "python3", must.Value(filepath.Abs("../../examples/handler.py")))
		cmd.Dir, cmd.Env, cmd.WaitDelay = t.TempDir(), []string{"PATH=" + os.Getenv("PATH")}, time.Second
		cmd.Stdin = strings.NewReader(`{"payload":{"command":` + string(must.Value(json.Marshal(test.command))) + `}}`)
		output, _ := cmd.CombinedOutput()
		if status := cmd.ProcessState.ExitCode(); status != test.status || string(output) != test.output {
			t.Errorf("%q: got %d and %.200q, want %d and %q", test.command, status, output, test.status, test.output)
		}
	}
}
