package supervisor

import (
	"errors"
	"fmt"
	"time"

	"golang.org/x/sys/unix"

	"example.com/allot/internal/agent/process"
	"example.com/allot/schemas"
)

// stop gives all of a container's processes their grace, which a later order can only shorten.
func (s *supervisor) stop(o order) {
	c := s.containers[o.ID]
	if c == nil || c.outcome != nil {
		return
	}
	if c.startedAt.IsZero() {
		s.endUnstarted(c, schemas.StatusKilled, StoppedUnstarted)
		return
	}
	// One that has already exited keeps its own outcome.
	s.reap()
	if !c.exited && c.killAt.IsZero() {
		c.stopped = true
		if o.Grace > 0 {
			c.terminate(process.Trees(c.roots(s.findOrphans()[c])))
		}
	}
	s.killBy(c, time.Now().Add(o.Grace))
	if o.Grace == 0 && !c.exited {
		// Its exit brings a sweep, which finds the rest.
		c.kill([]int{c.leader.PID})
	}
}

func (s *supervisor) killBy(c *container, deadline time.Time) {
	s.ending[c.ID] = c
	if c.killAt.IsZero() || deadline.Before(c.killAt) {
		c.killAt = deadline
	}
}

// reap collects every child that has ended, so that none stays a zombie. It reports whether any may be left.
func (s *supervisor) reap() (hasChildren bool) {
	for {
		var status unix.WaitStatus
		var usage unix.Rusage
		pid, err := unix.Wait4(-1, &status, unix.WNOHANG, &usage)
		if errors.Is(err, unix.EINTR) {
			continue
		}
		if pid <= 0 {
			return !errors.Is(err, unix.ECHILD)
		}
		delete(s.orphans, pid)
		c := s.sessions[pid]
		if c == nil || c.exited {
			continue
		}
		c.exited, c.status, c.peakBytes = true, status, max(c.peakBytes, process.PeakOf(&usage))
		if !c.stopped {
			s.killBy(c, time.Now())
		}
	}
}

// sweep takes each ending container a step further. The last process of one is always
// a child of the supervisor, so its end brings another sweep at once.
func (s *supervisor) sweep() {
	hasChildren := s.reap()
	if len(s.ending) == 0 {
		return
	}
	s.noteShutdown()
	var orphans map[*container][]int
	if hasChildren { // The search reads a file for each of the supervisor's threads.
		orphans = s.findOrphans()
		s.assignStrays(orphans)
	}
	for _, c := range s.ending {
		switch {
		case c.outcome != nil:
			s.record(c)
		case c.exited && len(orphans[c]) == 0 && !c.groupExists():
			s.end(c, c.judge())
		case !time.Now().Before(c.killAt):
			s.kill(c, orphans[c])
		}
	}
}

// kill leaves a container running if one of its processes cannot be killed, since that still has its resources.
func (s *supervisor) kill(c *container, orphans []int) {
	denied := c.kill(process.Trees(c.roots(orphans)))
	if len(denied) == 0 || c.deniedTold {
		return
	}
	c.deniedTold = true
	warning := fmt.Sprintf("the agent has no right to kill process %d, which has changed user; the container counts as running until that ends", denied[0])
	c.recording.Say(warning)
	s.tell(News{ID: c.ID, Warning: warning})
}

// end is for a container that has no process.
func (s *supervisor) end(c *container, outcome *schemas.Outcome) {
	outcome.Message = fmt.Sprintf("%.*s", maxMessage, outcome.Message)
	c.outcome = outcome
	s.ending[c.ID] = c
	if s.sessions[c.leader.PID] == c {
		delete(s.sessions, c.leader.PID)
	}
	if c.recording != nil {
		if err := c.recording.Close(); err != nil {
			s.tell(News{ID: c.ID, Warning: "some of its output is lost: " + err.Error()})
		}
	}
	s.record(c)
}

// record closes a container's ticket, unless the disk does not take the outcome. Then each sweep
// tries again, and the container counts as running, so allot does not run it again meanwhile.
func (s *supervisor) record(c *container) {
	// At a shutdown the container was told to stop as well, so its exit status says nothing of its work.
	// With no outcome it is lost, as it would be in a power cut.
	if !c.shutDown {
		if err := s.slots.Write(c.Slot, Progress{ID: c.ID, Outcome: c.outcome}); err != nil {
			return
		}
		nudge(s.unsynced)
	}
	delete(s.containers, c.ID)
	delete(s.ending, c.ID)
	s.tell(News{ID: c.ID, Closed: true})
}
