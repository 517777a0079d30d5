// Package pace spreads history's work out, so that it never takes a processor from scheduling for long.
//
// History works for a few milliseconds and then rests. It takes half of one core at most, and an eighth of a small machine.
package pace

import (
	"runtime"
	"time"
)

const (
	// stretch is how long history works before it rests.
	stretch = 3 * time.Millisecond
	// longestRest follows a single step that was slow, such as a sync.
	longestRest = time.Second
)

// Pace is for one goroutine. A nil Pace never rests.
type Pace struct {
	done      <-chan struct{}
	workingAt time.Time
}

// New returns a Pace that ceases to rest once done is closed.
func New(done <-chan struct{}) *Pace { return &Pace{done: done, workingAt: time.Now()} }

// Begin says that the time until now was spent waiting, and earns no rest.
func (p *Pace) Begin() {
	if p != nil {
		p.workingAt = time.Now()
	}
}

// Rest pauses if a stretch of work is over. It is cheap enough to call for each record.
func (p *Pace) Rest() {
	if p == nil {
		return
	}
	worked := time.Since(p.workingAt)
	if worked < stretch {
		return
	}
	select {
	case <-time.After(restAfter(worked, runtime.GOMAXPROCS(0))):
	case <-p.done:
	}
	p.Begin()
}

func restAfter(worked time.Duration, cores int) time.Duration {
	const partsOfMachine = 8
	return min(max(worked, partsOfMachine*worked/time.Duration(cores)-worked), longestRest)
}
