package router

import (
	"context"
	"sync/atomic"
	"time"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/client/consumers"
	"example.com/allot/internal/replica"
)

// remakeTime is less than it takes to delete a topic and make it again.
const remakeTime = 10 * time.Millisecond

// guard is a writer's view of its topic. It appends nothing to one that was made anew, where that would come before the forwards that were lost.
type guard struct {
	broker.Log
	// id is that of the topic which has been written to, and seenAt is when it last answered, or zero after a failure.
	id     string
	seenAt time.Time
	// written is the seq of the last forward that has landed, and answered that of the last one that the cell has answered.
	written  uint64
	answered *atomic.Uint64
}

// Append looks at the topic first only after a failure, or a pause while something could be lost. So a cell that keeps up costs no further call.
func (g *guard) Append(ctx context.Context, to broker.Partition, records []broker.Record) (int64, error) {
	if g.seenAt.IsZero() || g.written > g.answered.Load() && time.Since(g.seenAt) > remakeTime {
		if err := g.check(ctx, to.Topic); err != nil {
			return 0, err
		}
	}
	g.seenAt = time.Time{}
	first, err := g.Log.Append(ctx, to, records)
	if err == nil {
		g.seenAt = time.Now()
	}
	return first, err
}

// check makes one attempt.
func (g *guard) check(ctx context.Context, topic string) error {
	g.seenAt = time.Time{}
	info, err := g.Describe(ctx, topic)
	if err != nil {
		return err
	}
	if replica.Differ(g.id, info.ID) {
		return consumers.ErrMadeAnew
	}
	g.id, g.seenAt = info.ID, time.Now()
	return nil
}
