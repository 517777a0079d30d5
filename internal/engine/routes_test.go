package engine_test

import (
	"fmt"
	"testing"
	"time"

	"example.com/allot/internal/testkit/brokertest"
	"example.com/allot/schemas"
)

// forward writes as a router does, to the first partition.
func (c *cell) forward(app string, seq int) {
	c.sendRaw(schemas.TopicRequests, fmt.Sprintf(`{"type":"request","app":%q,"id":"r","user":"ana","resources":{"vcores":1},"route":{"router":"R","seq":%d}}`, app, seq))
}

// lease counts one from the latest rollup.
func (c *cell) lease() *schemas.Lease {
	c.catchUp()
	rollups := seen[*schemas.ClusterRollup](c)
	from := rollups[len(rollups)-1].Time
	return &schemas.Lease{Router: "R", From: from, Until: from.Add(schemas.Minute)}
}

func TestForwardsCountOnceThroughARestartAndAMove(t *testing.T) {
	inVirtualTime(t, func(old *cell, _ *brokertest.Memory) {
		p := old.start()
		old.forward("first", 1)
		elapse(time.Second)
		p.kill()
		old.forward("first", 1)
		old.forward("second", 2)
		p = old.start()
		elapse(time.Second)
		old.wantTold("accept first", "accept second")
		p.stop()

		old.forward("first", 1)
		old.forward("third", 3)
		next := old.restoredElsewhere(old.save(true))
		next.forward("second", 2)
		next.forward("third", 3)
		next.start()
		elapse(time.Second)
		// The first two are the accepts of the old broker, which a move publishes again.
		next.wantTold("accept first", "accept second", "accept third")
	})
}

func TestALeaseRollsAllUpAndEndsWithItsLeader(t *testing.T) {
	inVirtualTime(t, func(c *cell, _ *brokertest.Memory) {
		p := c.start()
		c.send(heartbeat("n1", 2))
		elapse(11 * time.Second)
		lease := c.lease()
		before := len(seen[*schemas.NodeRollup](c))
		c.send(lease)
		elapse(time.Second)
		c.catchUp()
		if after := len(seen[*schemas.NodeRollup](c)); after != before+1 {
			t.Errorf("the node had %d rollups, and has %d", before, after)
		}

		p.kill()
		c.send(lease)
		c.forward("a", 1)
		c.start()
		elapse(time.Second)
		c.wantTold("accept a")
		c.send(c.lease())
		elapse(time.Second)
		c.wantTold("accept a", "allocate a/r/0.0")
	})
}

func TestAPoisonForwardIsAnsweredOnceWithItsRoute(t *testing.T) {
	inVirtualTime(t, func(c *cell, _ *brokertest.Memory) {
		c.start(onEvent(func(event schemas.Event) bool { return event.Type() == "request" }))
		c.forward("a", 7)
		c.forward("a", 7)
		elapse(10 * time.Second)
		c.catchUp()
		if route := await[*schemas.Reject](c, 1)[0].Route; route == nil || route.Seq != 7 {
			t.Errorf("the route is %+v", route)
		}
	})
}
