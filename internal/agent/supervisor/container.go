package supervisor

import (
	"cmp"
	"fmt"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"example.com/allot/internal/agent/capture"
	"example.com/allot/internal/agent/process"
	"example.com/allot/schemas"
)

// container is the supervisor's side of one ticket.
type container struct {
	Ticket
	limitMB   int64
	recording *capture.Recording
	// leader is its first process, which leads a session and a group. It is zero until that has started.
	leader    process.Identity
	startedAt time.Time
	peakBytes int64

	exited bool
	status unix.WaitStatus
	// groupGone is set once the leader's group was seen empty, after which its id may be another's.
	groupGone bool
	// killAt is when its processes get SIGKILL. It is set once it is ending.
	killAt time.Time
	// stopped, warned and overLimit say what came before the leader's exit: an order, a SIGTERM, and too much memory.
	stopped, warned, overLimit bool
	// shutDown is set if it was running when the machine began to shut down.
	shutDown bool
	// deniedTold is set once the agent has heard that it cannot be killed.
	deniedTold bool
	// outcome is set once no process is left.
	outcome *schemas.Outcome
}

// roots returns the processes from which all the container's others descend, given the orphans that are its own.
func (c *container) roots(orphans []int) []int {
	if c.exited {
		return orphans
	}
	return append(orphans, c.leader.PID)
}

func (c *container) groupExists() bool {
	c.groupGone = c.groupGone || c.exited && !process.GroupExists(c.leader.PID)
	return !c.groupGone
}

// terminate sends SIGTERM to each process once, since many programs take a second as an order to give up cleaning.
func (c *container) terminate(members []int) {
	c.warned = true
	for _, pid := range members {
		group, err := syscall.Getpgid(pid)
		if err == nil && group != c.leader.PID {
			_ = syscall.Kill(pid, syscall.SIGTERM) // Whatever stays gets SIGKILL.
		}
	}
	_ = syscall.Kill(-c.leader.PID, syscall.SIGTERM)
}

// kill returns the members that the supervisor has no right to signal.
func (c *container) kill(members []int) (denied []int) {
	// A signal to a group also reaches a child that is being born.
	if c.groupExists() {
		_ = syscall.Kill(-c.leader.PID, syscall.SIGKILL)
	}
	return process.Kill(members)
}

// judge makes the outcome of a container that has run.
func (c *container) judge() *schemas.Outcome {
	o := &schemas.Outcome{Status: schemas.StatusFailed, RunMS: new(time.Since(c.startedAt).Milliseconds())}
	o.PeakMemoryMB = wholeMB(c.peakBytes)
	if c.status.Exited() {
		o.ExitCode = new(int64(c.status.ExitStatus()))
	} else {
		o.Signal = cmp.Or(unix.SignalName(c.status.Signal()), fmt.Sprintf("SIG%d", c.status.Signal()))
	}
	succeeded := c.status.Exited() && c.status.ExitStatus() == 0
	switch {
	case c.overLimit:
		o.Message = fmt.Sprintf("killed for using %d MB of memory, more than its memory_mb of %d", o.PeakMemoryMB, c.limitMB)
	case !succeeded:
		o.Message = describeExit(c.status)
	case !c.warned:
		// Many programs exit with 0 when they are told to stop, with their work undone.
		o.Status = schemas.StatusSucceeded
		return o
	}
	if c.stopped {
		o.Status = schemas.StatusKilled
	}
	return o
}

func describeExit(status unix.WaitStatus) string {
	switch {
	case status.Exited():
		return fmt.Sprintf("exit status %d", status.ExitStatus())
	case status.CoreDump():
		return fmt.Sprintf("signal: %v (core dumped)", status.Signal())
	}
	return fmt.Sprintf("signal: %v", status.Signal())
}

func wholeMB(bytes int64) int64 { return (bytes + 1<<20 - 1) >> 20 }
