// Package outlook says when waiting work will start. It has no rule of scheduling: it plays the workers of
// a copy of the scheduler, whose containers run as long as their estimates say, and notes what that copy decides.
package outlook

import (
	"slices"
	"strings"

	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/scheduler/internal/terms"
	"example.com/allot/scheduler/internal/timer"
	"example.com/allot/schemas"
)

// Workers ends the containers of a copy.
type Workers struct {
	l *ledger.Ledger
	// copiedAt tells which estimates had been outrun already.
	copiedAt schemas.Time
	ends     timer.Heap[ledger.ContainerID]
}

// NewWorkers takes over what runs in a copy.
func NewWorkers(l *ledger.Ledger) *Workers {
	x := &Workers{l: l, copiedAt: l.Now}
	for n := range l.Nodes().All {
		for c := range l.RunningOn(n) {
			x.plan(c)
		}
	}
	return x
}

// succeedsAt goes by expected_seconds, or else by max_run_seconds. It returns timer.Never if neither is still to come.
func (x *Workers) succeedsAt(c *ledger.Container) schemas.Time {
	terms := x.l.TermsOf(c)
	if end := c.Since.Add(terms.Expected); terms.Expected > 0 && end > x.copiedAt {
		return end
	}
	if terms.MaxRun == 0 || c.Stop == ledger.StopDeadline {
		return timer.Never
	}
	return c.Since.Add(terms.MaxRun)
}

// plan lets a container that was told to stop use all its grace, so that a time errs towards late.
func (x *Workers) plan(c *ledger.Container) {
	end := x.succeedsAt(c)
	if c.Stop != 0 {
		end = min(end, c.GraceEnds)
	}
	if end == timer.Never {
		x.ends.Clear(c.ID)
	} else {
		x.ends.Set(c.ID, end, 0)
	}
}

// Follow reads the decisions of a round.
func (x *Workers) Follow(decisions []schemas.Decision) {
	for _, decision := range decisions {
		switch d := decision.(type) {
		case *schemas.Allocate:
			x.planByName(d.Container)
		case *schemas.Stop:
			x.planByName(d.Container)
		}
	}
}

func (x *Workers) planByName(container string) {
	var name terms.ContainerName
	if !terms.ParseContainerName(container, &name) {
		return
	}
	if c := x.l.FindContainer(&name); c != nil && c.Running {
		x.plan(c)
	}
}

// NextDue returns when the next container ends, or timer.Never.
func (x *Workers) NextDue() schemas.Time { return x.ends.Next(0) }

// Outcomes returns those of the containers that have ended by a time, by name. That order decides which of two retries is first.
func (x *Workers) Outcomes(now schemas.Time) (outcomes []*schemas.Outcome) {
	for id := range x.ends.Due(0, now) {
		c := x.l.Container(id)
		if !c.Running {
			// It was lost with a node that had said down.
			continue
		}
		outcome := &schemas.Outcome{Container: x.l.ContainerName(c), Status: schemas.StatusSucceeded}
		if x.succeedsAt(c) > now {
			outcome.Status = schemas.StatusKilled
		}
		outcomes = append(outcomes, outcome)
	}
	slices.SortFunc(outcomes, func(a, b *schemas.Outcome) int { return strings.Compare(a.Container, b.Container) })
	return outcomes
}

// endless is the containers of one partition for which no estimate gives an end.
type endless struct {
	count int
	// oldest names the one that has run longest.
	oldest string
	since  schemas.Time
}

// endless returns them by partition.
func (x *Workers) endless() map[string]endless {
	found := map[string]endless{}
	for n := range x.l.Nodes().All {
		for c := range x.l.RunningOn(n) {
			if _, ends := x.ends.At(c.ID); ends {
				continue
			}
			e := found[n.Partition.Name]
			if e.count == 0 || c.Since < e.since {
				e.oldest, e.since = x.l.ContainerName(c), c.Since
			}
			e.count++
			found[n.Partition.Name] = e
		}
	}
	return found
}
