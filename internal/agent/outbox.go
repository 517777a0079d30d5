package agent

import (
	"context"
	"fmt"
	"slices"
	"time"

	"example.com/allot/internal/retry"
	"example.com/allot/schemas"
)

const (
	// leaveTimeout bounds the wait for the broker at the end of a drain.
	leaveTimeout = 10 * time.Second
	// Until gatherTime after a launch, outcomes wait for the containers that still run. Very short ones then share a write
	// and a round, which cost more than one such container does. But they wait only until there are gatherCount
	// of them, so that the node starts and runs some containers while the broker syncs the ends of others.
	gatherTime  = 10 * time.Millisecond
	gatherCount = 4
)

// outbox has the containers whose outcomes the broker has yet to acknowledge. One batch is on its way at a time.
type outbox struct {
	queued, sending []*container
	sendingSince    time.Time // zero while nothing is on its way
	launchedAt      time.Time // of the latest container
	// gathering is nil unless outcomes are being gathered, and then says when to stop.
	gathering <-chan time.Time
	// behindOutput counts those that wait for their output to be sent first.
	behindOutput int
	// inherited has those that had ended when the agent started.
	inherited map[*container]bool
	sender    sender
}

func (n *node) outputSent(c *container) error {
	o := &n.outbox
	o.behindOutput--
	if len(o.queued) == 0 {
		o.gathering = time.After(gatherTime - time.Since(o.launchedAt))
	}
	o.queued = append(o.queued, c)
	return nil
}

func (n *node) sendOutcomes(ctx context.Context) {
	o := &n.outbox
	if len(o.queued) == 0 || len(o.sending) > 0 {
		return
	}
	if o.gathering != nil && len(o.queued) < gatherCount && n.running+o.behindOutput > 0 {
		return
	}
	o.gathering = nil
	o.queued, o.sending, o.sendingSince = nil, o.queued, time.Now()
	events := outcomes(o.sending)
	n.calls.Go(func() {
		call := n.Link.Retries.Call()
		defer call.Abandon()
		for ctx.Err() == nil {
			err := o.sender.send(ctx, events...)
			if err == nil {
				call.Succeeded()
				n.post(ctx, n.outcomesSent)
				return
			}
			if ctx.Err() == nil {
				retry.Pause(ctx, call.Failed(err))
			}
		}
	})
}

func (n *node) outcomesSent() error {
	o := &n.outbox
	for _, c := range o.sending {
		n.forget(c)
	}
	o.sending, o.sendingSince = nil, time.Time{}
	return nil
}

func outcomes(containers []*container) (events []schemas.Event) {
	for _, c := range containers {
		outcome := *c.Outcome
		outcome.Container, outcome.AllocatedAt = c.decision.Container, new(c.decision.Time)
		events = append(events, &outcome)
	}
	return events
}

// leave sends the last outcomes, and then says that the node is down. That frees
// whatever else allot holds for it, so the next start has nothing to remember.
func (n *node) leave(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, leaveTimeout)
	defer cancel()
	last := outcomes(slices.Concat(n.outbox.sending, n.outbox.queued))
	if err := n.outbox.sender.send(ctx, last...); err != nil {
		return fmt.Errorf("the next start will send the %d outcomes that the broker did not take: %w", len(last), err)
	}
	for _, c := range n.containers {
		n.forget(c)
	}
	if err := n.heart.beat(ctx, schemas.NodeDown); err != nil {
		return fmt.Errorf("cannot tell allot that the node is down: %w", err)
	}
	for len(n.steps.toRemove) > 0 {
		if err := n.removeNext(); err != nil {
			return err
		}
	}
	if err := n.state.clear(); err != nil {
		return err
	}
	n.logger.Info("stopped")
	return nil
}
