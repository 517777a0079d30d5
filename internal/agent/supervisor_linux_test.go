package agent

import (
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"example.com/allot/schemas"
)

func TestAHandlerThatExitedBeforeItsStopKeepsItsOutcome(t *testing.T) {
	for program, want := range map[string]schemas.Status{"true": schemas.StatusSucceeded, "false": schemas.StatusFailed} {
		cmd := exec.CommandContext(t.Context(), program)
		cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
		h := checked(startHandler(cmd))
		for unix.Waitid(unix.P_PID, h.PID, nil, unix.WEXITED|unix.WNOWAIT, nil) == unix.EINTR {
			continue
		}
		h.childSignals = nil // So the order comes before the news of the exit.
		graces := make(chan time.Duration, 1)
		graces <- time.Minute
		if got, _ := h.await(graces); got != want {
			t.Errorf("%s: got %s, want %s", program, got, want)
		}
	}
}

// supervise starts a supervisor with no agent. The script gets the path of a named pipe in $0.
func supervise(t *testing.T, script string) (_ *container, supervisor *exec.Cmd, pipe string) {
	d := allocate(1, "c")
	c := &container{folder: filepath.Join(t.TempDir(), "c"), decision: d, unsaved: schemas.AppendDecision(nil, d)}
	must(c.save())
	pipe = c.path("pipe")
	must(syscall.Mkfifo(pipe, 0o600))
	return c, checked(c.launch([]string{os.Args[0], "supervise"}, []string{"sh", "-c", script, pipe})), pipe
}

func TestTheSupervisorMeasuresTheRun(t *testing.T) {
	t.Parallel()
	before := time.Now()
	c, supervisor, _ := supervise(t, "sleep 0.3")
	must(supervisor.Wait())
	atMost := time.Since(before).Milliseconds()
	checked(readJSON(c.path(outcomeFile), &c.outcome))
	if got := *c.outcome.RunMS; got < 300 || got > atMost {
		t.Errorf("got %d ms, want from 300 to %d", got, atMost)
	}
}

func TestAnExitWith0AtAShutdownIsNoSuccess(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		signals    []syscall.Signal
		hasOutcome bool
	}{
		"a shutdown":              {[]syscall.Signal{syscall.SIGTERM, syscall.SIGCONT}, false},
		"a signal to every allot": {[]syscall.Signal{syscall.SIGTERM}, true},
		"the end of a pause":      {[]syscall.Signal{syscall.SIGCONT}, true},
	} {
		c, supervisor, pipe := supervise(t, `cat "$0"`)
		handlersInput := checked(os.OpenFile(pipe, os.O_WRONLY, 0))
		for _, s := range test.signals {
			must(supervisor.Process.Signal(s))
		}
		must(handlersInput.Close())
		must(supervisor.Wait())
		hasOutcome, vanished, err := c.inspect()
		if err != nil || hasOutcome != test.hasOutcome || (vanished == nil) != test.hasOutcome {
			t.Errorf("%s: got %+v, %v and %v", name, c.outcome, vanished, err)
		}
	}
}
