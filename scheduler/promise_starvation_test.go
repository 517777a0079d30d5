package scheduler_test

import (
	"fmt"
	"slices"
	"testing"

	"example.com/allot/schemas"
)

// service is a run time that outlasts every run.
const service = 1000 * schemas.Day

func mustStartWithin(t *testing.T, c *endless, bound schemas.Duration, j *endlessJob) {
	t.Helper()
	c.runFor(bound, j)
	if j.started == 0 {
		t.Errorf("%d x %d vcores have not started after %v", j.Count, j.Resources["vcores"], bound)
	}
}

// someUser is one user, or else a new one each time.
func someUser(c *endless) func() string {
	fresh := c.chance(50)
	return func() string { return fmt.Sprint("user", len(c.jobs)*count(fresh)) }
}

func TestAnAppWithAMasterGetsItsWorkers(t *testing.T) {
	forEachSeed(t, 4, func(t *testing.T, d dice) {
		nodes := 1 + d.IntN(4)
		c := newEndless(t, d, "{create_queues: true}", slices.Repeat([]int64{2}, nodes)...)
		master := newJob("", "ana", 1, service)
		master.Kind = schemas.KindMaster
		c.submit(master)
		user, queue := someUser(c), oneOf(d, "", "other")
		c.keepSending(1+d.IntN(3), func() *endlessJob { return newJob(queue, user(), 1, d.seconds(10, 25, 60)) })
		c.runFor(schemas.Minute)

		workers := newJob("", "ana", 1, schemas.Hour)
		workers.App, workers.ID, workers.Count, workers.Gang = master.App, "work", 1+d.IntN(2*nodes-1), true
		mustStartWithin(t, c, 20*schemas.Minute, c.submit(workers))
	})
}

func TestAReservationDoesNotWaitForAService(t *testing.T) {
	forEachSeed(t, 4, func(t *testing.T, d dice) {
		nodes, size := 2+d.IntN(4), oneOf[int64](d, 2, 4)
		c := newEndless(t, d, fmt.Sprintf("{queues: {default: {policy: %s}}}", oneOf(d, "drf", "fifo")), slices.Repeat([]int64{size}, nodes)...)
		calm := 1 + d.IntN(nodes-1)
		for i := range nodes - calm {
			j := newJob("", "ops", 1, service)
			j.Nodes, j.RelaxLocality = []string{fmt.Sprint("n", i)}, new(false)
			c.submit(j)
		}
		c.keepSending(3, func() *endlessJob { return newJob("", "bo", 1, d.seconds(10, 17, 30)) })
		c.runFor(schemas.Minute)

		large := newJob("", "ana", size, schemas.Hour)
		large.Count, large.Gang = 1+d.IntN(calm), true
		if large.Count == 1 {
			large.Gang = false
		}
		mustStartWithin(t, c, 6*schemas.Minute, c.submit(large))
	})
}

// Each move gives up what had come free, so reservations must not move for ever among nodes whose containers are all long.
func TestALargeRequestStartsAmongLongContainers(t *testing.T) {
	forEachSeed(t, 4, func(t *testing.T, d dice) {
		size := oneOf[int64](d, 2, 3, 8)
		c := newEndless(t, d, "{create_queues: true}", slices.Repeat([]int64{size}, 2+d.IntN(12))...)
		user := someUser(c)
		c.keepSending(2, func() *endlessJob { return newJob("", user(), 1, d.seconds(60, 1700, 3600, 3599)) })
		c.runFor(3 * schemas.Hour)
		mustStartWithin(t, c, 3*schemas.Hour, c.submit(newJob("", "ana", size, schemas.Hour)))
	})
}

func TestAWideGangStartsAmongSmallerReservations(t *testing.T) {
	forEachSeed(t, 4, func(t *testing.T, d dice) {
		nodes := 3 + d.IntN(4)
		c := newEndless(t, d, "{create_queues: true}", slices.Repeat([]int64{4}, nodes)...)
		for _, size := range []int64{4, 3, 1} {
			c.keepSending(nodes, func() *endlessJob { return newJob("", fmt.Sprint("user", size), size, d.seconds(50, 110, 170)) })
		}
		c.runFor(20 * schemas.Minute)
		wide := newJob("", "ana", 4, schemas.Minute)
		wide.Count, wide.Gang = nodes, true
		mustStartWithin(t, c, 10*schemas.Minute, c.submit(wide))
	})
}

func TestAUsersLaterWorkOvertakesForFiveMinutesAtMost(t *testing.T) {
	forEachSeed(t, 6, func(t *testing.T, d dice) {
		c := newEndless(t, d, fmt.Sprintf("{policy: %s, create_queues: true}", oneOf(d, "drf", "fair")), 4)
		old := newJob("", "ana", 1, service)
		old.Count = 1 + d.IntN(2)
		c.submit(old)
		c.keepSending(2, func() *endlessJob { return newJob("", "ana", 1, d.seconds(5, 20)) })
		c.runFor(schemas.Minute)

		more := newJob("", "ana", 1, schemas.Minute)
		more.App, more.ID = old.App, "more"
		c.watch = func(j *endlessJob, _ *schemas.Allocate) {
			if more.started == 0 && j.sent > more.sent && c.now >= more.sent.Add(5*schemas.Minute) {
				t.Fatalf("%s overtakes after %v", j.App, schemas.Duration(c.now-more.sent))
			}
		}
		mustStartWithin(t, c, 6*schemas.Minute, c.submit(more))
	})
}

func TestAReservationGivesWay(t *testing.T) {
	forEachSeed(t, 4, func(t *testing.T, d dice) {
		c := newEndless(t, d, "{queues: {main: {max_priority: 10}, spare: {weight: 0}}}", 4)
		queue := oneOf(d, "main", "spare")
		for _, size := range []int64{2 + d.Int64N(2), 1} {
			c.keepSending(2, func() *endlessJob { return newJob(queue, fmt.Sprint("user", size), size, d.seconds(50, 70, 110)) })
		}
		c.runFor(d.seconds(200, 500, 730))

		urgent := newJob("main", "ana", 1+d.Int64N(4), schemas.Minute)
		urgent.Priority = 100 * count(queue == "main")
		c.watch = func(j *endlessJob, _ *schemas.Allocate) {
			if urgent.started == 0 && j.Resources["vcores"] > 4-urgent.Resources["vcores"] {
				t.Errorf("%d vcores in %s start before the urgent %d", j.Resources["vcores"], queue, urgent.Resources["vcores"])
			}
		}
		mustStartWithin(t, c, 4*schemas.Minute, c.submit(urgent))
	})
}
