package scheduler_test

import (
	"fmt"
	"testing"

	"example.com/allot/schemas"
)

func TestAGangDoesNotPassItsUsersCap(t *testing.T) {
	forEachSeed(t, 6, func(t *testing.T, d dice) {
		most := oneOf[int64](d, 2, 4, 8)
		c := newEndless(t, d, fmt.Sprintf("{queues: {default: {min: 100%%, user_limit_factor: %v}}}", float64(most)/16), 8, 8)
		gangs := 0
		for _, user := range []string{"ana", "bo", "cy"} {
			c.keepSending(3, func() *endlessJob {
				j := newJob("", user, 1, d.seconds(10, 25, 60))
				j.Count = 1 + d.IntN(int(most))
				j.Gang = j.Count > 1
				return j
			})
		}
		tooWide := newJob("", "dee", 1, schemas.Minute)
		tooWide.Count, tooWide.Gang = int(most)+1, true
		c.submit(tooWide)
		c.watch = func(j *endlessJob, _ *schemas.Allocate) {
			gangs += count(j.Gang)
			if j == tooWide || j.Gang && j.stream.holds > most {
				t.Fatalf("a gang of %d takes %s past %d", j.Count, j.User, most)
			}
		}
		c.runFor(schemas.Hour)
		if gangs < 50 {
			t.Errorf("only %d members of gangs have started", gangs)
		}
	})
}

func TestOneUserCannotFillMaxApps(t *testing.T) {
	forEachSeed(t, 6, func(t *testing.T, d dice) {
		limit := oneOf(d, "user_limit_percent: 50", "user_limit_percent: 100", "min: 100%, user_limit_factor: 0.5", "min: 50%, user_limit_percent: 40, user_limit_factor: 3")
		c := newEndless(t, d, fmt.Sprintf("{queues: {default: {max_apps: %d, %s}}}", 2+d.IntN(9), limit), 1)
		for range 20 {
			for range 12 {
				c.submit(newJob("", "bo", 1, schemas.Hour))
			}
			c.runFor(schemas.Minute)
		}
		mine := c.submit(newJob("", "ana", 1, schemas.Minute))
		c.runFor(schemas.Second)
		if mine.rejected {
			t.Errorf("with %s, another user's flood has ana's app rejected", limit)
		}
	})
}
