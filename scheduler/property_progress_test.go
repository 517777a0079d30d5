package scheduler_test

import (
	"fmt"
	"slices"
	"testing"

	"example.com/allot/schemas"
)

// A reservation yields to a needy queue, and room beyond a queue's share to preemption. So where
// there are mins and timeouts, the promise is to a request within the min of its own queue.
func TestWhatFitsStartsUnderAStreamOfSmallerOnes(t *testing.T) {
	forEachCluster(t, func(c *cluster) (int, error) {
		home, stream := c.leaf(), []string{"a.x", "a.y", "b", "c"}
		if c.chance(40) {
			home, stream = "c", stream[:3]
			c.setUp(c.someMins, func(path string, q *schemas.Queue) {
				if path == home {
					q.Min, q.Max = &schemas.Share{Percent: new(schemas.Whole)}, nil
				}
			}, c.preemptsForFair)
		} else {
			c.setUp()
		}
		var large *job
		for round := range 120 {
			for range 8 + 40*count(round == 0) - c.waiting() {
				small := c.submit(oneOf(c.dice, stream...), 1, oneOf(c.dice, 1, 1, 2), 1+c.IntN(5))
				small.ExpectedSeconds *= int64(count(c.chance(80)))
			}
			if round == 3 {
				large = c.submitLargest(home)
			}
			if err := c.round(); err != nil || large != nil && large.waiting == 0 {
				return count(round > 3), err
			}
		}
		return 0, fmt.Errorf("%d of %v in %s have not started", large.Count, large.Resources, home)
	})
}

// submitLargest sends a container of a whole node, or a gang of all that its queue's maxes and the nodes allow.
func (c *cluster) submitLargest(queue string) *job {
	most := int64(8 * len(c.capacity))
	for _, q := range c.s.Queues() {
		if q.Name == "root."+queue {
			most = min(most, q.MaxShare["vcores"])
		}
	}
	size := oneOf(c.dice, 1, 4, 8)
	j := c.submit(queue, int(most)/size, size, 2)
	j.User, j.Gang = "dee", c.chance(75)
	if !j.Gang {
		j.Count, j.Resources["vcores"] = 1, 8
	}
	return j
}

// When a holder reserves, what then runs says when its room is free. It must start by then, unless it has had to yield.
func TestBackfillWithTrueEstimatesDelaysNoHolder(t *testing.T) {
	forEachCluster(t, func(c *cluster) (backfills int, err error) {
		c.setUp([]func(string, *schemas.Queue){c.someMins, c.preemptsForMin, c.preemptsForFair}[:c.IntN(4)]...)
		due, mayBeClaim := map[*job]schemas.Time{}, map[*job]bool{}
		// A reservation that moves keeps its time, since others may have backfilled its headroom until then.
		dueBeforeMove := map[*job]schemas.Time{}
		c.watch = func(decision schemas.Decision) error {
			switch d := decision.(type) {
			case *schemas.Reserve:
				holder := c.jobs[d.App]
				due[holder] = max(due[holder], dueBeforeMove[holder])
				c.noteReservation(d, due, mayBeClaim)
			case *schemas.Unreserve:
				dueBeforeMove[c.jobs[d.App]] = due[c.jobs[d.App]]
				delete(due, c.jobs[d.App])
			case *schemas.Allocate:
				backfills += count(c.freeAt(d.Node) > c.now && len(c.holdersOn(d.Node)) > 0)
			case *schemas.Stop:
				if d.Reason == schemas.StopOverran {
					return fmt.Errorf("%s is said to have overrun", d.Container)
				}
			}
			return nil
		}
		for round := 0; round < 60 && err == nil; round++ {
			for range min(12-c.waiting(), 4) {
				if j := c.submitAny(oneOf(c.dice, 1, 2, 3, 5, 9)); !j.Gang {
					j.Count = 1
				}
			}
			clear(dueBeforeMove)
			err = c.round()
			for j, at := range due {
				if at <= c.now {
					return 0, fmt.Errorf("%s still waits for %v", j.App, j.reserved)
				}
			}
		}
		return backfills, err
	})
}

// noteReservation puts off the time by which the holders that d concerns must start.
func (c *cluster) noteReservation(d *schemas.Reserve, due map[*job]schemas.Time, mayBeClaim map[*job]bool) {
	holder := c.jobs[d.App]
	mayBeClaim[holder] = c.lastVictimEnds() > c.now
	// Claims under one max share the headroom that their victims leave, so a later one may take an earlier one's.
	for j := range due {
		if mayBeClaim[j] && j.Queue[0] == holder.Queue[0] {
			due[j] = max(due[j], c.lastVictimEnds())
		}
	}
	for _, j := range c.holdersOn(d.Node) {
		due[j] = max(due[j], c.freeAt(d.Node), c.lastVictimEnds())
	}
}

// lastVictimEnds bounds the wait of a claim for headroom under a max.
func (c *cluster) lastVictimEnds() (at schemas.Time) {
	for _, p := range filter(c.running, func(p *process) bool { return p.stopped }) {
		at = max(at, p.ends)
	}
	return at
}

func (c *cluster) holdersOn(node string) (holders []*job) {
	for _, j := range c.jobs {
		for range filter(j.reserved, func(name string) bool { return name == node }) {
			holders = append(holders, j)
		}
	}
	return holders
}

// freeAt returns when all that is reserved on a node is free, if nothing more starts there and nothing is stopped.
func (c *cluster) freeAt(node string) schemas.Time {
	for at := c.now; ; at = at.Add(tick) {
		var taken amounts
		for _, j := range c.holdersOn(node) {
			taken = taken.plus(amountsOf(j.Resources), 1)
		}
		for _, p := range c.running {
			taken = taken.plus(amountsOf(p.Resources), count(p.Node == node && p.ends > at))
		}
		// A claim is announced before the reservations that it displaces go, and so may not fit at all for a moment.
		if taken.fits(c.capacity[node]) || at > c.now.Add(10*tick) {
			return at
		}
	}
}

// Jobs that never end arrive for a while. Victims wait again, so demand stays as it is.
func TestPreemptionStopsUnderSteadyDemand(t *testing.T) {
	forEachCluster(t, func(c *cluster) (victims int, err error) {
		c.setUp(c.someMins, c.preemptsForMin, c.preemptsForFair)
		const arrivals, settled, end = 12, 80, 110
		round := 0
		c.watch = func(decision schemas.Decision) error {
			d, stops := decision.(*schemas.Stop)
			victims += count(stops)
			if stops && round >= settled {
				return fmt.Errorf("%s is stopped, after %d others", d.Container, victims-1)
			}
			return nil
		}
		for ; round < end && err == nil; round++ {
			for range c.IntN(4) * count(round < arrivals) {
				c.submitAny(forever)
			}
			err = c.round()
		}
		return victims, err
	})
}

// The reservation that follows a victim's stop names the claimant. It must have started when nothing is stopping any more.
func TestNoVictimIsTakenInVain(t *testing.T) {
	forEachCluster(t, func(c *cluster) (claims int, err error) {
		c.setUp(c.someMins, c.preemptsForMin, c.preemptsForFair)
		owed, victim := map[string]int{}, ""
		c.watch = func(decision schemas.Decision) error {
			switch d := decision.(type) {
			case *schemas.Stop:
				if d.Reason == schemas.StopPreempted {
					victim = d.Container
				}
			case *schemas.Reserve:
				owed[d.App], claims, victim = owed[d.App]+count(victim != ""), claims+count(victim != ""), ""
			case *schemas.Allocate:
				owed[d.App]--
				if owed[d.App] <= 0 {
					delete(owed, d.App)
				}
			}
			return nil
		}
		for round := 0; round < 60 && err == nil; round++ {
			for range min(30-c.waiting(), c.IntN(3)) {
				c.submitAny(oneOf(c.dice, 2, 5, 20, forever))
			}
			err = c.round()
			if victim != "" {
				return 0, fmt.Errorf("%s was stopped for nobody", victim)
			}
			for app, containers := range owed {
				if containers > 0 && !slices.ContainsFunc(c.running, func(p *process) bool { return p.stopped }) {
					return 0, fmt.Errorf("the victims of %s have ended, and it has not started", app)
				}
			}
		}
		return claims, err
	})
}
