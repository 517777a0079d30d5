package scheduler

import (
	"errors"

	"example.com/allot/scheduler/internal/audit"
	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/schemas"
)

// The highest numbers of an effect and of a snapshot's record.
const (
	LastEffect = ledger.LastEffect
	LastRecord = ledger.LastRecord
)

// ApplyNoting is Apply, and passes the number of each effect to note.
func (s *Scheduler) ApplyNoting(at schemas.Time, effects []byte, note func(int)) error {
	_, err := s.apply(at, effects, note)
	return err
}

// RestoreNoting is Restore, and passes the number of each record to note.
func (s *Scheduler) RestoreNoting(part []byte, note func(int)) error {
	_, err := s.restore(part, note)
	return err
}

// Audit recomputes every sum of the ledger from its rows, and compares the order and the node index with it. It changes nothing.
func (s *Scheduler) Audit() error {
	err := audit.Ledger(s.ledger)
	// The rooms have yet to read the changes of a new scheduler, and those of SetAsideApps.
	if err != nil || s.ledger.HasChanges() {
		return err
	}
	// Apply and Restore set mustPlace, and a round that has placed all it can clears it.
	// The index is first, since the order may search it, which would sort it again.
	return errors.Join(s.index.Check(), s.order.Check(!s.mustPlace))
}

// PlaceInNextRound has the next round search for what can start, even if nothing has changed.
func (s *Scheduler) PlaceInNextRound() { s.mustPlace = true }

// Ledger lets a test damage the state.
func (s *Scheduler) Ledger() *ledger.Ledger { return s.ledger }

// ParallelRuns counts the times that the scheduler's own shards ran on more than one goroutine.
func (s *Scheduler) ParallelRuns() int { return s.shards.ParallelRuns() }

// ParallelRuns counts the times that the shards ran on more than one goroutine.
func (s *Shards) ParallelRuns() int { return s.group.ParallelRuns }

// Explain takes all the steps of ContinueExplaining for an app of no source.
func (s *Scheduler) Explain(name string) *schemas.Explanation {
	return s.reporter.Explain(schemas.AppName{Name: name})
}
