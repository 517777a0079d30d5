package scheduler_test

import (
	"fmt"
	"strings"
	"testing"

	"example.com/allot/scheduler"
	"example.com/allot/schemas"
)

func rollupLines(rollups []schemas.Rollup) (lines []string) {
	for _, r := range rollups {
		lines = append(lines, string(schemas.AppendRollup(nil, r)))
	}
	return lines
}

func explanationsOf(s *scheduler.Scheduler) (lines []string) {
	for _, app := range s.Apps(scheduler.Filter{Limit: 100}).Items {
		var census scheduler.Census
		var e *schemas.Explanation
		for done := false; !done; {
			e, done = s.ContinueExplaining(schemas.AppOf(app), &census)
		}
		lines = append(lines, fmt.Sprintf("%+v", *e))
	}
	return lines
}

// published is what a round sends to the topics.
func published(result scheduler.Result) (lines []string) {
	for _, d := range result.Decisions {
		lines = append(lines, string(schemas.AppendDecision(nil, d)))
	}
	return append(lines, rollupLines(result.Finals)...)
}

func wholeOutput(result scheduler.Result) []string {
	return append(published(result), fmt.Sprintf("effects %x", result.Effects), fmt.Sprint(result.Refusals))
}

func sameLines(what string, b scheduler.Batch, got, want []string) error {
	at := 0
	for at < min(len(got), len(want)) && got[at] == want[at] {
		at++
	}
	if at == max(len(got), len(want)) {
		return nil
	}
	from := func(lines []string) string { return strings.Join(lines[at:min(at+3, len(lines))], "\n\t") }
	return fmt.Errorf("at %d, %s gives\n\t%s\nand not\n\t%s", b.Now, what, from(got), from(want))
}

func TestShardsAndViewsChangeNothing(t *testing.T) {
	forEachRun(t, true, func(_ int, batches run) error {
		plain := newChecked(1)
		defer plain.Close()
		var want [][]string
		for _, b := range batches {
			want = append(want, wholeOutput(plain.Round(b)))
		}
		for _, shards := range []int{2, 3, 8} {
			s := newChecked(shards)
			defer s.Close()
			for i, b := range batches {
				if err := sameLines(fmt.Sprint(shards, " shards"), b, wholeOutput(s.Round(b)), want[i]); err != nil {
					return err
				}
				if shards == 3 {
					rollupsOf(s.Scheduler)
					s.Changed(3)
					explanationsOf(s.Scheduler)
				}
			}
		}
		return nil
	})
}

func TestFollowerSeesTheSame(t *testing.T) {
	forEachRun(t, true, func(_ int, batches run) error {
		leader, follower := newChecked(2), newChecked(1)
		defer leader.Close()
		defer follower.Close()
		for _, b := range batches {
			led := leader.Round(b)
			followed, err := follower.Apply(led.Time, led.Effects)
			if err != nil {
				return err
			}
			got, want := append(published(followed), rollupLines(rollupsOf(follower.Scheduler))...), append(published(led), rollupLines(rollupsOf(leader.Scheduler))...)
			got, want = append(got, explanationsOf(follower.Scheduler)...), append(want, explanationsOf(leader.Scheduler)...)
			if err := sameLines("the follower", b, got, want); err != nil {
				return err
			}
		}
		return nil
	})
}

func TestPromotedFollowerDecidesTheSame(t *testing.T) {
	forEachRun(t, false, func(seed int, batches run) error {
		// Many takeovers in one run: each successor has followed everything before it.
		takesOver := func(b scheduler.Batch) bool { return (int(b.Now/1000)+seed)%5 == 0 }
		steady, current := newChecked(1), newChecked(1)
		defer steady.Close()
		defer func() { current.Close() }()
		var journal []scheduler.Result
		for _, b := range batches {
			if takesOver(b) {
				current.Close()
				current, b.Relisten = newChecked(1), true
				for _, stored := range journal {
					if _, err := current.Apply(stored.Time, stored.Effects); err != nil {
						return err
					}
				}
			}
			result := current.Round(b)
			if err := sameLines("the successor", b, published(result), published(steady.Round(b))); err != nil {
				return err
			}
			journal = append(journal, result)
		}
		return nil
	})
}
