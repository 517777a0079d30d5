package faults

import (
	"container/list"
	"iter"

	"example.com/allot/schemas"
)

const (
	// fullStreak is how many of one user's containers may fail in a row on a node before it gets only probes.
	fullStreak = 12
	firstProbe = schemas.Second
	// trialMargin allows for failures that take longer than those so far.
	trialMargin = 10 * schemas.Second
)

// Streak is one user's failures in a row on one node.
//
// Once it is full, the node gets only probes. Until then the user's young containers there are on trial, and
// count as if they had failed, since a node with many slots would otherwise take that many more than a full streak.
type Streak struct {
	failures, onTrial, probes     int
	failedAt, trialEnds, probesAt schemas.Time
	longestRun                    schemas.Duration
	// inAge is its user's place in its record's byAge.
	inAge *list.Element
}

// Fails reports whether an end adds to its user's streak. No stop does, and no loss but that of a container which its worker never saw.
func Fails(status schemas.Status, loss schemas.LossReason) bool {
	return Blames(status) || status == schemas.StatusKilled || status == schemas.StatusTimeout || loss == schemas.LossUnseen
}

// Full reports whether the node gets only probes of the user's. The streak may be nil.
func (s *Streak) Full() bool { return s != nil && s.failures >= fullStreak }

// HeldUntil returns from when the node takes another of the user's containers. The streak may be nil.
func (s *Streak) HeldUntil() schemas.Time {
	switch {
	case s.Full():
		return s.probesAt
	case s != nil && s.failures+s.onTrial >= fullStreak:
		return s.trialEnds
	}
	return 0
}

// trial is how long a container must run to show that it does not fail as the others did.
func (s *Streak) trial() schemas.Duration { return min(2*s.longestRun+trialMargin, longestHold) }

// fail is given when each of the user's other containers on the node started.
func (s *Streak) fail(ran schemas.Duration, others iter.Seq[schemas.Time], now schemas.Time) {
	s.failures++
	s.failedAt, s.longestRun = now, max(s.longestRun, ran)
	if s.Full() {
		s.probesAt = now.Add(Backoff(firstProbe, s.probes))
		return
	}
	s.onTrial, s.trialEnds = 0, now.Add(s.trial())
	for started := range others {
		if now < started.Add(s.trial()) {
			s.onTrial++
		}
		if s.onTrial == fullStreak {
			break
		}
	}
}

// start takes no container for a probe that starts before one is due, as work that fails everywhere does.
func (s *Streak) start(now schemas.Time) {
	switch {
	case !s.Full():
		if s.onTrial == 0 {
			s.trialEnds = now.Add(s.trial())
		}
		s.onTrial++
	case now >= s.probesAt:
		s.probes++
		s.probesAt = now.Add(Backoff(firstProbe, s.probes))
	}
}
