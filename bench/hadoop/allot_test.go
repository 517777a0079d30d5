//go:build hadoop

package hadoop

import (
	"fmt"
	"testing"

	"example.com/allot/internal/config"
	"example.com/allot/internal/config/yarn"
	"example.com/allot/internal/testkit/must"
	"example.com/allot/scheduler"
	"example.com/allot/schemas"
)

// cell is an allot scheduler whose clock stands still.
type cell struct {
	*scheduler.Scheduler
	t *testing.T
	// allocated counts containers by app.
	allocated map[string]int64
}

// imported returns the case's queue file as allot imports it.
func imported(t *testing.T, s scene) *schemas.Config {
	t.Helper()
	text, _, err := yarn.Import("case.xml", []byte(s.xml()))
	if err != nil {
		t.Fatalf("%v\n%s", err, s.xml())
	}
	return must.Value(config.Parse("case.yaml", text))
}

// showLimits spells out the default percentage, since a leaf that sets no limit reports none.
func showLimits(q *schemas.Queue) {
	if !q.IsParent() && q.UserLimitPercent == nil {
		q.UserLimitPercent = new(100 * schemas.One)
	}
	for _, child := range q.Queues {
		showLimits(child)
	}
}

func newCell(t *testing.T, c *schemas.Config) *cell {
	return &cell{scheduler.NewConfigured(1, c), t, map[string]int64{}}
}

func (c *cell) round(events ...schemas.Event) {
	var batch scheduler.Batch
	for _, event := range events {
		batch.Inputs = append(batch.Inputs, scheduler.Input{Event: event})
	}
	for more := true; more; batch.Inputs = nil {
		result := c.Round(batch)
		if more = result.More; len(result.Refusals) > 0 {
			c.t.Fatal(result.Refusals[0].Message)
		}
		for _, decision := range result.Decisions {
			switch d := decision.(type) {
			case *schemas.Allocate:
				c.allocated[d.App]++
			case *schemas.Reject:
				// Hadoop lets what exceeds its queue's max wait for ever: neither starts it.
				if d.Reason != schemas.RejectTooLarge {
					c.t.Fatal(d.Message)
				}
			}
		}
	}
}

func (a app) request(id string, count int64) *schemas.Request {
	return &schemas.Request{App: a.Name, ID: id, User: a.User, Queue: a.Queue, Partition: a.Partition, Resources: a.Size.resources(), Count: int(count)}
}

// unplaced is a request that waits for as long as the clock stands still.
func (a app) unplaced(id string, count int64) *schemas.Request {
	r := a.request(id, count)
	r.Nodes = []string{"elsewhere"}
	return r
}

// fill lets allot place what it can of the case's demand.
func fill(t *testing.T, s scene, settings *schemas.Config) *cell {
	c := newCell(t, settings)
	var events []schemas.Event
	for _, n := range s.nodes {
		events = append(events, &schemas.Heartbeat{Node: n.Name, Partition: n.Partition, Capacity: n.Size.resources()})
	}
	for _, a := range s.apps {
		events = append(events, a.request("all", a.Count))
	}
	c.round(events...)
	return c
}

// mirror brings allot to the state that Hadoop is in, with reservations as containers.
// They start on huge nodes in queues without limits; then the real sizes and settings
// take over, which stops nothing.
func mirror(t *testing.T, s scene, settings *schemas.Config, holdings []holding) *cell {
	open := schemas.DefaultConfig()
	open.Root, open.Partitions = *withoutLimits(&settings.Root), settings.Partitions
	c := newCell(t, open)
	var held, actual []schemas.Event
	for partition, total := range s.totals() {
		name := fmt.Sprint("all of ", partition)
		held = append(held, &schemas.Heartbeat{Node: name, Partition: partition, Capacity: total.times(100).resources()})
		actual = append(actual, &schemas.Heartbeat{Node: name, Partition: partition, Capacity: total.resources()})
	}
	for i, a := range s.apps {
		if count := holdings[i].Running + holdings[i].Reserved; count > 0 {
			held = append(held, a.request("held", count))
		}
		if holdings[i].Pending > 0 {
			held = append(held, a.unplaced("pending", holdings[i].Pending))
		}
	}
	c.round(held...)
	c.round(append(actual, &schemas.Configure{Config: settings})...)
	return c
}

func withoutLimits(q *schemas.Queue) *schemas.Queue {
	open := &schemas.Queue{Queues: map[string]*schemas.Queue{}}
	for name, child := range q.Queues {
		open.Queues[name] = withoutLimits(child)
	}
	return open
}

// seat is a user in one leaf and partition or, without a user, a queue in one partition.
type seat struct{ queue, partition, user string }

func (a app) seat() seat { return seat{a.Queue, a.Partition, a.User} }

func (c *cell) users() map[seat]*schemas.UserRollup {
	users := map[seat]*schemas.UserRollup{}
	for _, rollup := range c.Members() {
		if u, ok := rollup.(*schemas.UserRollup); ok {
			users[seat{u.Queue, u.Partition, u.Name}] = u
		}
	}
	return users
}

func (c *cell) queues() map[seat]*schemas.QueueRollup {
	queues := map[seat]*schemas.QueueRollup{}
	for _, q := range c.Queues() {
		queues[seat{q.Name, q.Partition, ""}] = q
	}
	return queues
}

// mastersAdmitted returns how many minimal masters the app's user may have, by asking for too many.
func (c *cell) mastersAdmitted(a app, total size) int64 {
	a.Size = step
	probe := a.unplaced("masters", 2*total.Memory/step.Memory)
	probe.Kind = schemas.KindMaster
	c.round(probe)
	defer c.round(&schemas.Cancel{App: a.Name, ID: probe.ID})
	return sizeOf(c.users()[a.seat()].MasterUsed).Memory / step.Memory
}
