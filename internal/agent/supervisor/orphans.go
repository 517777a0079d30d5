package supervisor

import (
	"math"
	"os"

	"golang.org/x/sys/unix"

	"example.com/allot/internal/agent/process"
)

// orphan is a process whose parent has ended, and which has therefore become the supervisor's child.
type orphan struct {
	// owner is nil for a stray, which has both left its container's session and lost its mark.
	owner *container
	birth uint64
}

// findOrphans returns them by their containers, with the strays under nil.
func (s *supervisor) findOrphans() map[*container][]int {
	found := map[*container][]int{}
	for _, pid := range process.Children(os.Getpid()) {
		if c := s.sessions[pid]; c != nil && !c.exited {
			continue
		}
		o, known := s.orphans[pid]
		if !known {
			o = s.identify(pid)
			s.orphans[pid] = o
		}
		found[o.owner] = append(found[o.owner], pid)
	}
	return found
}

func (s *supervisor) identify(pid int) orphan {
	session, _ := unix.Getsid(pid) // A child exists until it is reaped.
	owner := s.sessions[session]
	if owner == nil {
		owner = s.containers[process.Mark(pid)]
	}
	if owner != nil && s.sessions[owner.leader.PID] == owner {
		return orphan{owner: owner}
	}
	status, err := process.Inspect(pid)
	if err != nil {
		return orphan{birth: math.MaxUint64}
	}
	return orphan{birth: status.Birth}
}

// assignStrays gives each stray to a container that could have started it, once all such containers are to be killed.
// So a stray may outlive its own container, but it is never killed while that runs.
func (s *supervisor) assignStrays(orphans map[*container][]int) {
	for _, pid := range orphans[nil] {
		heir := s.heirOf(s.orphans[pid])
		if heir != nil {
			orphans[heir] = append(orphans[heir], pid)
		}
	}
}

func (s *supervisor) heirOf(stray orphan) (heir *container) {
	for _, c := range s.sessions {
		switch {
		case c.leader.Birth > stray.birth:
		case !c.exited:
			return nil
		case heir == nil || c.killAt.After(heir.killAt):
			heir = c
		}
	}
	return heir
}
