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

// TestRunsKeepTheRules audits a plain scheduler on the same runs. So here, and in the next test, only what is compared with one is audited.
func TestShardsAndViewsChangeNothing(t *testing.T) {
	forEachRun(t, true, func(seed int, batches run) error {
		shards := []int{2, 3, 8}[seed/3%3]
		plain, viewed := scheduler.New(1), newChecked(shards)
		defer plain.Close()
		defer viewed.Close()
		for _, b := range batches {
			if err := sameLines(fmt.Sprint(shards, " shards"), b, wholeOutput(viewed.Round(b)), wholeOutput(plain.Round(b))); err != nil {
				return err
			}
			rollupsOf(viewed.Scheduler)
			viewed.Changed(3)
			explanationsOf(viewed.Scheduler)
		}
		return nil
	})
}

func TestFollowerSeesTheSame(t *testing.T) {
	forEachRun(t, true, func(_ int, batches run) error {
		leader, follower := scheduler.New(2), newChecked(1)
		defer leader.Close()
		defer follower.Close()
		for _, b := range batches {
			led := leader.Round(b)
			followed, err := follower.Apply(led.Time, led.Effects)
			if err != nil {
				return err
			}
			got, want := append(published(followed), rollupLines(rollupsOf(follower.Scheduler))...), append(published(led), rollupLines(rollupsOf(leader))...)
			got, want = append(got, explanationsOf(follower.Scheduler)...), append(want, explanationsOf(leader)...)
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
		steady, current := scheduler.New(1), newChecked(1)
		defer steady.Close()
		defer func() { current.Close() }()
		var journal []scheduler.Result
		audited := 0
		for _, b := range batches {
			if takesOver(b) {
				current.Close()
				current, b.Relisten = newChecked(1), true
				if err := current.applyAll(journal, audited); err != nil {
					return err
				}
				audited = len(journal)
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
