package supervisor

import (
	"time"

	"example.com/allot/internal/agent/process"
)

// restFactor is how many times as long as a measurement took to wait before the next, so that it takes 5% of a core at most.
const restFactor = 19

// reading is the memory of one container.
type reading struct {
	container *container
	roots     []int
	peakBytes int64
}

// measure reads every container's memory in another goroutine, since that takes milliseconds for each gigabyte.
func (s *supervisor) measure() {
	if s.measuring || len(s.sessions) == 0 {
		return
	}
	s.measuring = true
	orphans := s.findOrphans()
	readings := make([]reading, 0, len(s.sessions))
	for _, c := range s.sessions {
		readings = append(readings, reading{container: c, roots: c.roots(orphans[c]), peakBytes: c.peakBytes})
	}
	go func() {
		began := time.Now()
		for i := range readings {
			readings[i].take()
		}
		rested := time.After(restFactor * time.Since(began))
		s.events <- func() { s.enforce(readings) }
		<-rested
		s.events <- func() { s.measuring = false }
	}()
}

func (r *reading) take() {
	members := process.Trees(r.roots)
	if process.Resident(members) <= r.peakBytes {
		return
	}
	// Between vfork and exec a child shows all of its parent's memory as its own, so a new peak must be seen twice.
	first := process.Memory(members)
	if first > r.peakBytes {
		r.peakBytes = max(r.peakBytes, min(first, process.Memory(process.Trees(r.roots))))
	}
}

func (s *supervisor) enforce(readings []reading) {
	s.reap()
	for _, r := range readings {
		c := r.container
		c.peakBytes = max(c.peakBytes, r.peakBytes)
		// The processes of a stopped container are still watched when their leader has exited.
		running := c.outcome == nil && (!c.exited || c.stopped)
		if running && c.limitMB > 0 && wholeMB(r.peakBytes) > c.limitMB {
			c.overLimit = true
			s.killBy(c, time.Now())
		}
	}
	s.sweep()
}
