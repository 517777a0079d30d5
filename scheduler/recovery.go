package scheduler

import (
	"fmt"
	"slices"

	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/schemas"
)

// Apply repeats a stored round, and gives its decisions and final rollups again. It runs
// no policy, so a version that would decide otherwise still reaches the same state.
// Rounds without effects may be left out. After an error the scheduler is unusable.
func (s *Scheduler) Apply(at schemas.Time, effects []byte) (Result, error) {
	return s.apply(at, effects, nil)
}

// apply passes the number of each effect to seen, unless that is nil.
func (s *Scheduler) apply(at schemas.Time, effects []byte, seen func(int)) (result Result, err error) {
	defer refuseDamage("effects", &err)
	l := s.ledger
	if len(effects) == 0 {
		l.Now = max(l.Now, at)
		return Result{Time: l.Now}, nil
	}
	l.Begin(at, 0)
	for len(effects) > 0 {
		effects, err = l.Apply(effects, seen)
		if err != nil {
			return Result{}, err
		}
		result.Finals = append(result.Finals, s.settle()...)
	}
	s.mustPlace = true
	result.Time, result.Decisions, result.CopiedBytes = l.Now, l.TakeDecisions(), l.Cost().Copied
	return result, nil
}

// SkipTo is a round that only raises Seq, past decisions that were published and that the journal lost.
func (s *Scheduler) SkipTo(now schemas.Time, seq uint64) Result {
	l := s.ledger
	l.Begin(now, 0)
	if seq > l.Seq {
		l.SkipTo(seq)
		s.mustPlace = true
	}
	return Result{Time: l.Now, Effects: slices.Clone(l.Effects())}
}

// Snapshot is the state as it was at BeginSnapshot, taken a part at a time while rounds go on.
type Snapshot struct{ ofLedger *ledger.Snapshot }

// BeginSnapshot starts a snapshot, between rounds, in place of any that is unfinished.
func (s *Scheduler) BeginSnapshot() *Snapshot { return &Snapshot{s.ledger.BeginSnapshot()} }

// Next returns, between rounds, the next part: about size bytes, or more if rounds have
// touched more or one app is larger. Restore takes the parts in order, one by one or joined.
func (x *Snapshot) Next(size int) (part []byte, last bool) { return x.ofLedger.Next(size) }

// Restore reads a snapshot's next part into a new scheduler, and reports whether it was
// the last. Until then nothing else may be called. After an error the scheduler is unusable.
func (s *Scheduler) Restore(part []byte) (last bool, _ error) { return s.restore(part, nil) }

// restore passes the number of each record to seen, unless that is nil.
func (s *Scheduler) restore(part []byte, seen func(int)) (last bool, err error) {
	defer refuseDamage("snapshot", &err)
	for len(part) > 0 {
		part, last, err = s.ledger.Restore(part, seen)
		if err != nil {
			return false, err
		}
		s.settle()
	}
	s.mustPlace = true
	return last, nil
}

// refuseDamage turns the panic that stored bytes can cause into an error, and says what was being read.
func refuseDamage(what string, err *error) {
	if failure := recover(); failure != nil {
		*err = fmt.Errorf("it contradicts the state before it: %v", failure)
	}
	if *err != nil {
		*err = fmt.Errorf("stored %s: %w", what, *err)
	}
}
