package scheduler

import (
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
