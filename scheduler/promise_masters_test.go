package scheduler_test

import (
	"fmt"
	"testing"

	"example.com/allot/schemas"
)

func newMaster(queue, user string, vcores int64, runs schemas.Duration) *endlessJob {
	j := newJob(queue, user, vcores, runs)
	j.Kind = schemas.KindMaster
	return j
}

// The queues share either the cluster, or a parent's max in a far larger one.
func TestMastersLeaveRoomForTheirWork(t *testing.T) {
	forEachSeed(t, 1, func(t *testing.T, d dice) {
		room, queues := oneOf[int64](d, 2, 4, 9, 10, 24), oneOf(d, 1, 2, 3, 10, 30)
		root, size := "{queues: {team: {create_queues: true}}}", room
		if d.chance(30) {
			root, size = fmt.Sprintf("{queues: {team: {create_queues: true, max: {vcores: %d}}}}", room), 10*room
		}
		c := newEndless(t, d, root, size)
		// Masters that come one at a time may fill a leaf's share before another leaf asks.
		together := d.chance(50)
		var masters []*endlessJob
		for i := range 30 {
			queue := oneOf(d, 0, i%queues)
			masters = append(masters, c.submit(newMaster(fmt.Sprint("team.q", queue), d.user(), 1, service)))
			if !together {
				c.runFor(schemas.Second)
			}
		}
		c.runFor(schemas.Second)

		// The worker needs all that half of the room and one more master leave.
		for _, master := range filter(masters, func(j *endlessJob) bool { return j.started != 0 }) {
			work := newJob(master.Queue, master.User, max(room/2-1, 1), schemas.Second)
			work.App, work.ID = master.App, "work"
			mustStartWithin(t, c, schemas.Minute, c.submit(work))
		}
		if masters[0].started == 0 {
			t.Error("the first master has not started")
		}
	})
}

func TestOneQueuesMastersDoNotShutOutAnothers(t *testing.T) {
	forEachSeed(t, 4, func(t *testing.T, d dice) {
		c := newEndless(t, d, fmt.Sprintf("{create_queues: true, queues: {services: {max_master_share: %s}}}", oneOf(d, "0.5", "0.7")), 20)
		size := oneOf[int64](d, 1, 2, 12)
		for range 20 {
			c.submit(newMaster("services", "ops", size, service))
		}
		c.runFor(schemas.Second)
		for range 2 {
			c.keepSending(2, func() *endlessJob { return newMaster("busy", "bo", 1, d.seconds(10, 25)) })
		}
		c.runFor(schemas.Minute)
		mustStartWithin(t, c, 2*schemas.Minute, c.submit(newMaster("other", "ana", 2, schemas.Minute)))
	})
}

func TestALargeMasterStartsAmongSmallOnes(t *testing.T) {
	forEachSeed(t, 4, func(t *testing.T, d dice) {
		c := newEndless(t, d, "{create_queues: true}", 20)
		for i := range 2 + d.IntN(12) {
			c.keepSending(2, func() *endlessJob { return newMaster(fmt.Sprint("q", i), "bo", 1, d.seconds(10, 17, 25)) })
		}
		c.runFor(schemas.Minute)
		mustStartWithin(t, c, 2*schemas.Minute, c.submit(newMaster("other", "ana", 5, schemas.Minute)))
	})
}

func TestOtherMastersDoNotTakeAwayAMin(t *testing.T) {
	forEachSeed(t, 6, func(t *testing.T, d dice) {
		c := newEndless(t, d, "{create_queues: true, queues: {web: {min: 40%}, team: {min: 40%, create_queues: true}}}", 20)
		for i := range 20 {
			c.submit(newMaster(fmt.Sprint("q", i%5), "ops", 1, service))
		}
		c.runFor(schemas.Second)
		queues := oneOf(d, []string{"web"}, []string{"team.a", "team.b"})
		for i := range 4 {
			mustStartWithin(t, c, schemas.Second, c.submit(newMaster(queues[i%len(queues)], "ana", 1, service)))
		}
	})
}
