package main

import (
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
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
