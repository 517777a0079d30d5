// Package process finds, marks, measures and signals the processes of this machine.
//
// On Linux a process that has adopted orphans is the ancestor of all that it started, whatever sessions they make.
// On macOS there are neither orphans to adopt nor marks, so only process groups can be followed.
package process

import (
	"errors"
	"slices"
	"syscall"
)

// Identity tells a process from any other that has had its id since the machine started.
type Identity struct {
	PID int `json:"pid"`
	// Birth is on a clock of the system's own, and is greater for a later process.
	Birth uint64 `json:"birth"`
}

// Status is what anyone may know of a process.
type Status struct {
	Identity
	// Zombie is set once it has ended, and waits only for its parent to notice.
	Zombie bool
}

// Trees returns these processes and all their descendants. It can miss one that starts or moves meanwhile.
func Trees(roots []int) []int {
	if len(roots) == 0 {
		return nil
	}
	children := childFinder()
	found := slices.Clone(roots)
	for i := 0; i < len(found); i++ {
		found = append(found, children(found[i])...)
	}
	slices.Sort(found)
	return slices.Compact(found)
}

// Children returns those of a process, with the orphans that it has adopted.
func Children(pid int) []int { return childFinder()(pid) }

// GroupExists also counts members that this process has no right to signal.
func GroupExists(group int) bool { return !errors.Is(syscall.Kill(-group, 0), syscall.ESRCH) }

// Kill returns those of the processes that it has no right to signal, which therefore go on.
func Kill(pids []int) (denied []int) {
	for _, pid := range pids {
		err := syscall.Kill(pid, syscall.SIGKILL)
		if errors.Is(err, syscall.EPERM) {
			denied = append(denied, pid)
		}
	}
	return denied
}

// Find returns the living processes that have one of the marks, are in the group of one of the leaders,
// or descend from one that does. A process that has only been given a leader's id does not count.
func Find(marks map[uint64]bool, leaders []Identity) []int {
	groups := map[int]bool{}
	for _, leader := range leaders {
		now, err := Inspect(leader.PID)
		if err == nil && leader.PID > 1 && now.Identity == leader {
			groups[leader.PID] = true
		}
	}
	roots := slices.DeleteFunc(all(), func(pid int) bool {
		group, err := syscall.Getpgid(pid)
		return err != nil || !groups[group] && !marks[Mark(pid)]
	})
	return slices.DeleteFunc(Trees(roots), func(pid int) bool {
		now, err := Inspect(pid)
		return err != nil || now.Zombie
	})
}
