package consumers

import (
	"cmp"
	"context"
	"time"

	"example.com/allot/internal/broker/connect"
	"example.com/allot/internal/retry"
	"example.com/allot/schemas"
)

// Unassigned returns a Consumer that reads only what Assign gives it.
func Unassigned(link connect.Link) *Consumer { return &Consumer{link: link} }

// Assign makes these the only partitions that are read, in this order. One that is
// being read already goes on where it is.
func (c *Consumer) Assign(positions []Position) {
	former := map[Position]*cursor{}
	for _, cur := range c.cursors {
		former[Position{Topic: cur.Topic, Partition: cur.Partition}] = cur
	}
	c.cursors, c.watched = nil, nil
	for _, at := range positions {
		key := Position{Topic: at.Topic, Partition: at.Partition}
		cur := former[key]
		delete(former, key)
		if cur == nil {
			cur = c.newCursor(at, at.Offset)
		}
		c.cursors = append(c.cursors, cur)
	}
	for _, cur := range former {
		cur.call.Abandon()
	}
}

// Skip passes over the records that skip picks, without decoding them.
func (c *Consumer) Skip(skip func(topic schemas.Topic, key []byte) bool) { c.skip = skip }

// Isolate keeps the failures of a topic that is assigned from now on out of the
// link's account of outages, and returns the Monitor that has them instead. Its reads may trail, so ReadUntil does not hold for it.
func (c *Consumer) Isolate(topic schemas.Topic) *retry.Monitor {
	if c.monitors == nil {
		c.monitors = map[schemas.Topic]*retry.Monitor{}
	}
	if c.monitors[topic] == nil {
		c.monitors[topic] = retry.NewMonitor(nil)
	}
	return c.monitors[topic]
}

func (c *Consumer) newCursor(at Position, end int64) *cursor {
	monitor := cmp.Or(c.monitors[at.Topic], c.link.Retries)
	return &cursor{Position: at, name: c.link.Name(at.Topic), end: end, call: monitor.Call()}
}

// lookForPartitions starts on those that were added, each after the last of its topic.
func (c *Consumer) lookForPartitions(ctx context.Context) {
	if len(c.watched) == 0 || time.Now().Before(c.lookAt) {
		return
	}
	byTopic := map[schemas.Topic][]*cursor{}
	for _, cur := range c.cursors {
		byTopic[cur.Topic] = append(byTopic[cur.Topic], cur)
	}
	c.cursors = nil
	for _, topic := range c.watched {
		ranges, _ := c.link.Log.Offsets(ctx, c.link.Name(topic)) // a failure shows in the fetch
		c.cursors = append(c.cursors, byTopic[topic]...)
		for i := len(byTopic[topic]); i < len(ranges); i++ {
			c.cursors = append(c.cursors, c.newCursor(Position{Topic: topic, Partition: i}, ranges[i].End))
		}
	}
	c.lookAt = time.Now().Add(lookInterval)
}
