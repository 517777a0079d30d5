package scheduler_test

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"testing"

	"example.com/allot/scheduler"
)

// A snapshot is taken a few bytes at a time while rounds go on. It must still be of the moment at which
// it began, and a scheduler that restores it and applies the rounds since must be the leader's equal.
func TestSnapshotIsOfTheMomentItBegan(t *testing.T) {
	forEachRun(t, false, func(seed int, batches run) error {
		leader := newChecked(2)
		defer leader.Close()
		for len(batches) > 0 {
			atOnce, _ := leader.BeginSnapshot().Next(math.MaxInt)
			snapshot, restored := leader.BeginSnapshot(), newChecked(1)
			defer restored.Close()
			var since []scheduler.Result
			for last := false; !last; {
				if len(batches) > 0 {
					since, batches = append(since, leader.Round(batches[0])), batches[1:]
				}
				var part []byte
				part, last = snapshot.Next(1 + seed%3*200)
				if done, err := restored.Restore(part); err != nil || done != last {
					return fmt.Errorf("restoring: done is %v: %w", done, err)
				}
			}
			if again, _ := restored.BeginSnapshot().Next(math.MaxInt); !bytes.Equal(again, atOnce) {
				return fmt.Errorf("by %d, the restored scheduler's snapshot differs from one taken at once", leader.Now())
			}
			if err := catchesUp(restored, leader, since); err != nil {
				return err
			}
		}
		return nil
	})
}

func catchesUp(restored, leader checked, since []scheduler.Result) error {
	var got, want []string
	for _, led := range since {
		followed, err := restored.Apply(led.Time, led.Effects)
		if err != nil {
			return err
		}
		got, want = append(got, published(followed)...), append(want, published(led)...)
	}
	got, want = slices.Concat(got, rollupLines(rollupsOf(restored.Scheduler))), slices.Concat(want, rollupLines(rollupsOf(leader.Scheduler)))
	return sameLines("the restored scheduler", scheduler.Batch{Now: leader.Now()}, got, want)
}
