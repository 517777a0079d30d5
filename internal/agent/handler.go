package agent

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"time"

	"example.com/allot/schemas"
)

// groupCheck is how often to look whether a stopped handler's children have ended too.
const groupCheck = 20 * time.Millisecond

// process is a handler, which leads a process group.
type process struct {
	PID   int    `json:"pid"`
	Birth string `json:"birth"`
}

func (p process) signal(s syscall.Signal) (anyLeft bool) { return syscall.Kill(-p.PID, s) == nil }

// killIfSame spares a process that has only been given the same id.
func (p process) killIfSame() {
	if now, err := birth(p.PID); p.PID > 1 && err == nil && now == p.Birth {
		p.signal(syscall.SIGKILL)
	}
}

// handler is a supervisor's child. The supervisor reaps it without exec.Cmd.Wait,
// so that it can tell whether the handler had already exited when an order came.
type handler struct {
	process
	childSignals chan os.Signal
	exited       bool
	status       syscall.WaitStatus
}

func startHandler(cmd *exec.Cmd) (*handler, error) {
	h := &handler{childSignals: make(chan os.Signal, 1)}
	signal.Notify(h.childSignals, syscall.SIGCHLD)
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	h.PID = cmd.Process.Pid
	return h, nil
}

// reap notes the handler's exit, if it has exited.
func (h *handler) reap() {
	for !h.exited {
		pid, err := syscall.Wait4(h.PID, &h.status, syscall.WNOHANG, nil)
		h.exited = pid == h.PID
		if !errors.Is(err, syscall.EINTR) {
			return
		}
	}
}

// await returns the handler's outcome, and leaves nothing of its group.
func (h *handler) await(graces <-chan time.Duration) (_ schemas.Status, message string) {
	var grace time.Duration
	ordered := false
	for !h.exited && !ordered {
		select {
		case <-h.childSignals:
		case grace = <-graces:
			ordered = true
		}
		h.reap()
	}
	interrupted := !h.exited
	if interrupted && grace > 0 {
		h.terminate(grace, graces)
	}
	h.kill()
	switch succeeded := h.status.Exited() && h.status.ExitStatus() == 0; {
	case succeeded && interrupted && grace > 0:
		// Many programs exit with 0 when they are told to stop, with their work undone.
		return schemas.StatusKilled, ""
	case succeeded:
		return schemas.StatusSucceeded, ""
	case interrupted:
		return schemas.StatusKilled, describeExit(h.status)
	}
	return schemas.StatusFailed, describeExit(h.status)
}

// terminate gives the whole group its grace, which a later order can only shorten.
func (h *handler) terminate(grace time.Duration, graces <-chan time.Duration) {
	h.signal(syscall.SIGTERM)
	for deadline := time.Now().Add(grace); time.Now().Before(deadline); {
		select {
		case grace := <-graces:
			deadline = time.Now().Add(min(grace, time.Until(deadline)))
		case <-time.After(groupCheck):
			h.reap()
			anyLeft := h.signal(0)
			if !anyLeft {
				return
			}
		}
	}
}

// kill ends what is left of the group, and returns once the handler has exited.
func (h *handler) kill() {
	h.signal(syscall.SIGKILL)
	for h.reap(); !h.exited; h.reap() {
		_ = syscall.Kill(h.PID, syscall.SIGKILL) // It may have left its group.
		<-h.childSignals
	}
}

func describeExit(status syscall.WaitStatus) string {
	switch {
	case status.Exited():
		return fmt.Sprintf("exit status %d", status.ExitStatus())
	case status.CoreDump():
		return fmt.Sprintf("signal: %v (core dumped)", status.Signal())
	}
	return fmt.Sprintf("signal: %v", status.Signal())
}
