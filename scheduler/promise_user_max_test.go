package scheduler_test

import (
	"fmt"
	"testing"

	"example.com/allot/schemas"
)

func TestAUserReachesTheUserMaxAndNeverPassesIt(t *testing.T) {
	forEachSeed(t, 6, func(t *testing.T, d dice) {
		most := oneOf[int64](d, 4, 6, 7)
		c := newEndless(t, d, fmt.Sprintf("{user_max: {vcores: %d}, queues: {default: {policy: %s}}}", most, oneOf(d, "drf", "fifo")), 8, 8)
		for _, user := range []string{"ana", "bo", "cy"}[:1+d.IntN(3)] {
			c.keepSending(3, func() *endlessJob {
				j := newJob("", user, oneOf[int64](d, 1, 1, 2), d.seconds(10, 25, 60))
				j.Count, j.Gang = 1+d.IntN(2), d.chance(30)
				return j
			})
		}
		var peak int64
		c.watch = func(j *endlessJob, _ *schemas.Allocate) { peak = max(peak, j.stream.holds) }
		c.runFor(schemas.Hour)
		if peak != most {
			t.Errorf("under a user_max of %d, the most that a user held was %d", most, peak)
		}
	})
}
