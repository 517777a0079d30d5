package scheduler_test

import (
	"fmt"
	"testing"

	"example.com/allot/scheduler"
	"example.com/allot/schemas"
)

// Between any two batches, a round comes at each time that NextDue gives, and one a millisecond before. Those
// early rounds must change nothing, even if they search for what could start. So no room can have a timer that NextDue lacks.
func TestNothingHappensBeforeNextDue(t *testing.T) {
	forEachRun(t, true, func(_ int, batches run) error {
		s := scheduler.New(1)
		defer s.Close()
		for _, b := range batches {
			if err := idleUntil(s, b.Now); err != nil {
				return err
			}
			b.HeardUntil, b.Deaf = b.Now, 0
			s.Round(b)
		}
		return nil
	})
}

func idleUntil(s *scheduler.Scheduler, end schemas.Time) error {
	for s.Now() < end {
		due, _ := s.NextDue()
		if due <= s.Now() {
			return fmt.Errorf("the round at %d left a timer for %d", s.Now(), due)
		}
		early := min(due-1, end)
		// Preemption puts some of its searches off by up to a second on purpose, and a search before then would do them.
		if due > s.Now().Add(schemas.Second) {
			s.PlaceInNextRound()
		}
		result := s.Round(scheduler.Batch{Now: early, HeardUntil: early})
		if len(result.Effects) > 0 {
			return fmt.Errorf("NextDue was %d, and a round at %d had effects, with the decisions %v", due, early, published(result))
		}
		if due <= end {
			s.Round(scheduler.Batch{Now: due, HeardUntil: due})
		}
	}
	return nil
}
