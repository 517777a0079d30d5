package outlook

import (
	"context"
	"errors"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"example.com/allot/internal/retry"
)

// counting shares work that takes some virtual time, and whose result is its own number.
func counting(t *testing.T, takes time.Duration, fail func(attempt int64) error) (*shared[int64], *atomic.Int64) {
	attempts := new(atomic.Int64)
	s := newShared(func(ctx context.Context, _ *time.Duration) (int64, error) {
		attempt := attempts.Add(1)
		retry.Pause(ctx, takes)
		return attempt, fail(attempt)
	}, func(err error) { t.Log(err) })
	go s.run(t.Context())
	return s, attempts
}

func never(int64) error { return nil }

func TestManyWhoKeepAskingTakeATenthOfTheTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, attempts := counting(t, 500*time.Millisecond, never)
		var askers sync.WaitGroup
		for range 50 {
			askers.Go(func() {
				for began := time.Now(); time.Since(began) < 49*time.Second; retry.Pause(t.Context(), 100*time.Millisecond) {
					if _, err := s.get(t.Context()); err != nil {
						t.Error(err)
					}
				}
			})
		}
		askers.Wait()
		if got := attempts.Load(); got < 10 || got > 11 {
			t.Errorf("%d attempts", got)
		}
	})
}

func TestQuickWorkIsDoneAfreshForEachQuestionAndOnlyThen(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, attempts := counting(t, time.Millisecond, never)
		first, _ := s.get(t.Context())
		second, _ := s.get(t.Context())
		retry.Pause(t.Context(), time.Hour)
		if first != 1 || second != 2 || attempts.Load() != 2 {
			t.Error(first, second, attempts.Load())
		}
	})
}

func TestSlowWorkIsNotWaitedFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, _ := counting(t, 3*time.Second, never)
		if _, err := s.get(t.Context()); !errors.Is(err, errUnfinished) {
			t.Error(err)
		}
		if got, err := s.get(t.Context()); got != 1 || err != nil {
			t.Error(got, err)
		}
	})
}

func TestAResultStandsInForOneThatPanicsUntilItIsOld(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, _ := counting(t, time.Millisecond, func(attempt int64) error {
			if attempt > 1 {
				panic("a fault")
			}
			return nil
		})
		for range 2 {
			if got, err := s.get(t.Context()); got != 1 || err != nil {
				t.Error(got, err)
			}
		}
		retry.Pause(t.Context(), 2*usableFor)
		if _, err := s.get(t.Context()); err == nil || !strings.Contains(err.Error(), "allot failed") {
			t.Error(err)
		}
	})
}
