package scheduler_test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"example.com/allot/schemas"
)

// rivals returns the settings of root for tenants of some weights, and the queue and the user of each. They are queues, or else users of one leaf.
func rivals(d dice, names []string, weights []float64) (root string, queues, users []string) {
	var listed []string
	policy, asQueues := oneOf(d, "drf", "fair"), d.chance(50)
	for i, name := range names {
		if asQueues {
			listed, queues, users = append(listed, fmt.Sprintf("%s: {weight: %v}", name, weights[i])), append(queues, name), append(users, "ana")
		} else {
			listed, queues, users = append(listed, fmt.Sprintf("%s: %v", name, weights[i])), append(queues, "all"), append(users, name)
		}
	}
	if asQueues {
		return fmt.Sprintf("{policy: %s, queues: {%s}}", policy, strings.Join(listed, ", ")), queues, users
	}
	return fmt.Sprintf("{policy: %s, queues: {all: {user_weights: {%s}}}}", policy, strings.Join(listed, ", ")), queues, users
}

func TestSharesHoldOverTime(t *testing.T) {
	forEachSeed(t, 4, func(t *testing.T, d dice) {
		names := []string{"a", "b", "c", "d"}[:oneOf(d, 2, 2, 3, 4)]
		var weights []float64
		var sum float64
		for range names {
			weights = append(weights, oneOf(d, 1, 1, 1.5, 2, 3, 5))
			sum += weights[len(weights)-1]
		}
		root, queues, users := rivals(d, names, weights)
		nodeSize, nodes := oneOf[int64](d, 1, 2, 4, 8), oneOf(d, 1, 1, 2)
		c := newEndless(t, d, root, slices.Repeat([]int64{nodeSize}, nodes)...)
		unit := d.seconds(300, 600, 3600)
		story := fmt.Sprintf("%s on %d nodes of %d", root, nodes, nodeSize)
		// Where three or more differ in both size and length, the room that is left while a node is emptied is not evened out.
		sizes, lengths := []int64{1, max(nodeSize/2, 1), nodeSize}, []schemas.Duration{unit, unit, 2 * unit, 5 * unit}
		if len(names) > 2 && d.chance(50) {
			sizes = []int64{oneOf(d, sizes...)}
		} else if len(names) > 2 {
			lengths = lengths[:1]
		}
		for i := range names {
			size, runs, containers := oneOf(d, sizes...), oneOf(d, lengths...), oneOf(d, 1, 3, 100_000)
			story += fmt.Sprintf("; %d x %d for %v", containers, size, runs)
			c.keepSending(nodes*int(nodeSize)+1+d.IntN(3), func() *endlessJob {
				j := newJob(queues[i], users[i], size, runs)
				j.Count = containers
				return j
			})
		}
		// Credits for long waits have all been given and used up by then.
		c.runFor(max(400*unit, 3*schemas.Day))
		c.parts()
		c.runFor(1500 * unit)
		for i, part := range c.parts() {
			if want := weights[i] / sum; math.Abs(part-want) > 0.05*want {
				t.Errorf("%s has had %.3f, and not %.3f: %s", names[i], part, want, story)
			}
		}
	})
}

func TestNamesDecideNothing(t *testing.T) {
	forEachSeed(t, 6, func(t *testing.T, d dice) {
		seed := d.Int()
		starts := func(names ...string) (all []string) {
			d := newDice(seed)
			root, queues, users := rivals(d, names, []float64{1, 1, 1})
			c := newEndless(t, d, root, oneOf[int64](d, 1, 2, 4))
			c.watch = func(j *endlessJob, _ *schemas.Allocate) { all = append(all, fmt.Sprint(j.App, " at ", c.now)) }
			for i := range names {
				c.keepSending(2, func() *endlessJob { return newJob(queues[i], users[i], 1, d.seconds(10, 60)) })
			}
			c.runFor(schemas.Hour)
			return all
		}
		if one, other := starts("a", "m", "z"), starts("z", "a", "m"); !slices.Equal(one, other) {
			t.Errorf("the tenants' jobs start as %.5q under some names, and as %.5q under others", one[:5], other[:5])
		}
	})
}

func TestANewcomerGetsMoreAndTheOthersKeepHalfTheirShare(t *testing.T) {
	forEachSeed(t, 8, func(t *testing.T, d dice) {
		newcomers, slots := oneOf(d, 1, 1, 3), oneOf[int64](d, 1, 4, 10, 40)
		root, queues, users := rivals(d, []string{"old", "a", "b", "c"}[:1+newcomers], []float64{1, 1, 1, 1})
		c := newEndless(t, d, root, slots)
		join := func(i int) {
			c.keepSending(int(slots)+1, func() *endlessJob { return newJob(queues[i], users[i], 1, d.seconds(600, 900)) })
		}
		join(0)
		c.runFor(3 * schemas.Day)
		for i := range newcomers {
			join(1 + i)
		}
		c.runFor(20 * schemas.Minute)
		c.parts()
		// Where containers are large, the newcomers first have some hours to themselves.
		c.runFor(schemas.Day * schemas.Duration(1+count(slots == 1)*newcomers) / schemas.Duration(1+3*count(slots >= 10)))
		share := 1 / float64(1+newcomers)
		if part := c.parts()[0]; part < share/2 || part > 0.9*share {
			t.Errorf("beside %d newcomers on %d slots, the old tenant has %.3f: %s", newcomers, slots, part, root)
		}
	})
}

func TestMoreAppsGainNothing(t *testing.T) {
	forEachSeed(t, 12, func(t *testing.T, d dice) {
		c := newEndless(t, d, "{create_queues: true}", 8, 8)
		for user, apps := range []int{1, 3 + d.IntN(20)} {
			c.keepSending(apps, func() *endlessJob {
				j := newJob("", fmt.Sprint("user", user), 1, d.seconds(60, 100))
				j.Count = 10_000
				return j
			})
		}
		c.runFor(2 * schemas.Hour)
		if part := c.parts()[0]; math.Abs(part-0.5) > 0.025 {
			t.Errorf("the user with one app has had %.3f", part)
		}
	})
}

func TestAnOldBacklogOfGangsShutsNobodyOut(t *testing.T) {
	forEachSeed(t, 8, func(t *testing.T, d dice) {
		root, queues, users := rivals(d, []string{"deep", "shallow"}, []float64{1, 1})
		c := newEndless(t, d, root, 10)
		runs := d.seconds(600, 3600)
		keep := func(i, apps, members int) {
			c.keepSending(apps, func() *endlessJob {
				j := newJob(queues[i], users[i], 1, runs)
				j.Count, j.Gang = members, members > 1
				return j
			})
		}
		keep(0, 400, 10)
		members := oneOf(d, 1, 10)
		keep(1, 20/members+1, members)
		var daily []float64
		var week float64
		for range 7 {
			c.runFor(schemas.Day)
			daily = append(daily, c.parts()[1])
			week += daily[len(daily)-1] / 7
		}
		// The backlog's credit takes some hours from one day.
		if slices.Min(daily) < 0.2 || week < 0.425 {
			t.Errorf("beside the backlog, jobs of %d for %v have had %.2f day by day: %s", members, runs, daily, root)
		}
	})
}
