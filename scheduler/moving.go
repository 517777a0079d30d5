package scheduler

import (
	"slices"

	"example.com/allot/schemas"
)

// SkipAttempts is a round that only raises the attempts of the open requests, past those of decisions that a backup lacks.
func (s *Scheduler) SkipAttempts(now schemas.Time) Result {
	l := s.ledger
	l.Begin(now, 0)
	l.SkipAttempts()
	return Result{Time: l.Now, Effects: slices.Clone(l.Effects())}
}

// RunningContainers returns the id of every container that holds room on a node.
func (s *Scheduler) RunningContainers() (ids []string) {
	for n := range s.ledger.Nodes().All {
		for _, c := range s.Node(n.Name).Containers {
			ids = append(ids, c.Container)
		}
	}
	return ids
}
