package main

import (
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"example.com/allot/schemas"
)

const diskFullLine = `ERROR.*the disk of the state folder is full`

// limitFiles makes a process's writes to files fail, as on a full disk where reserved room is of no help.
func (r *agentRig) limitFiles(pid int) (lift func()) {
	var usual unix.Rlimit
	r.must(unix.Prlimit(pid, unix.RLIMIT_FSIZE, nil, &usual))
	r.must(unix.Prlimit(pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Max: usual.Max}, nil))
	return func() { r.must(unix.Prlimit(pid, unix.RLIMIT_FSIZE, &usual, nil)) }
}

func TestAgentKeepsASuccessThatCannotBeWritten(t *testing.T) {
	r := agentRigOnNATS(t)
	agent := r.start(waitingHandler)
	r.submit("r", "1")
	handler, supervisor := r.running("a/r/0.0")
	liftSupervisors := r.limitFiles(supervisor)
	r.must(syscall.Kill(handler, syscall.SIGUSR1))
	liftAgents := r.limitFiles(agent.Process.Pid)
	r.line(diskFullLine)
	r.decision(`"state":"draining"`)
	r.submit("next", "1")
	r.decision(`"accept".*"next"`)

	liftSupervisors()
	r.ends("a/r/0.0", "succeeded")
	liftAgents()
	r.line("has room again")
	next, _ := r.running("a/next/0.0")
	r.must(syscall.Kill(next, syscall.SIGUSR1))
	r.finish(agent, "a/next/0.0", "a/r/0.0")
}

// Each case makes the writes of one process fail, once the node has been given work.
func TestAgentHoldsWhatIsPlacedOnAFullDiskAndThenRunsItOnce(t *testing.T) {
	t.Parallel()
	for _, full := range []string{"agent", "supervisor"} {
		t.Run(full, func(t *testing.T) {
			r := agentRigOnNATS(t)
			agent := r.start(waitingHandler)
			r.submit("first", "1")
			first, supervisor := r.running("a/first/0.0")
			r.must(syscall.Kill(first, syscall.SIGUSR1))
			r.ends("a/first/0.0", "succeeded")
			r.must(agent.Process.Signal(syscall.SIGSTOP))
			r.submit("held", "1")
			r.submit("stopped", "1")
			r.decision(`"allocate".*"a/stopped/0.0"`)
			lift := r.limitFiles(map[string]int{"agent": agent.Process.Pid, "supervisor": supervisor}[full])
			r.must(agent.Process.Signal(syscall.SIGCONT))
			r.line(diskFullLine)
			r.must(r.producer.Send(r.ctx, &schemas.Cancel{App: "a", ID: "stopped"}))
			r.ends("a/stopped/0.0", "cancelled")

			lift()
			held, _ := r.running("a/held/0.0")
			r.must(syscall.Kill(held, syscall.SIGUSR1))
			r.ends("a/held/0.0", "succeeded")
			r.finish(agent, "a/first/0.0", "a/held/0.0")
		})
	}
}
