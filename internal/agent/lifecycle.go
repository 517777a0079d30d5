package agent

import (
	"context"

	"example.com/allot/schemas"
)

const stoppedUnstarted = "stopped before it started"

// takeOver goes on with what an earlier agent left.
func (n *node) takeOver(ctx context.Context) error {
	containers, err := n.state.containers()
	if err != nil {
		return err
	}
	for _, c := range containers {
		if err := n.adopt(ctx, c); err != nil {
			return err
		}
	}
	return n.attempt(n.checkRoom)
}

func (n *node) adopt(ctx context.Context, c *container) error {
	n.add(c)
	supervised, err := c.supervised(false)
	if err != nil {
		return err
	}
	if supervised {
		n.logger.Info("still running", "container", c.decision.Container)
		n.watch(ctx, c, func() error {
			_, err := c.supervised(true)
			return err
		})
		return nil
	}
	if err := n.inspect(c); err != nil {
		return err
	}
	if c.phase == waiting {
		n.steps.toStart = append(n.steps.toStart, c)
	}
	return nil
}

// add lists a container until the broker has its outcome, so that allot does not miss it.
func (n *node) add(c *container) {
	n.containers[c.folder] = c
	n.heart.list(c)
}

func (n *node) forget(c *container) {
	c.phase = forgotten
	delete(n.containers, c.folder)
	n.heart.unlist(c)
	n.steps.toRemove = append(n.steps.toRemove, c)
}

// watch counts a container as running until awaitSupervisor returns.
func (n *node) watch(ctx context.Context, c *container, awaitSupervisor func() error) {
	c.phase = running
	n.running++
	go func() {
		err := awaitSupervisor()
		n.post(ctx, func() error {
			if err != nil {
				return err
			}
			return n.supervisorEnded(c)
		})
	}()
}

func (n *node) supervisorEnded(c *container) error {
	c.phase = waiting
	n.running--
	if err := n.inspect(c); err != nil || c.phase != waiting {
		return err
	}
	if c.stopped {
		n.endUnstarted(c, schemas.StatusKilled, stoppedUnstarted)
		return nil
	}
	// A supervisor that found the disk full is no failure of the container, which can start later.
	if err := n.checkRoom(); err != nil {
		n.steps.toStart = append(n.steps.toStart, c)
		return err
	}
	n.endUnstarted(c, schemas.StatusFailed, "the supervisor ended before it started the handler")
	return c.save()
}

// inspect acts on what a container's folder says, now that it has no supervisor.
// The container stays waiting if it is this agent's and its handler never started.
func (n *node) inspect(c *container) error {
	hasOutcome, handler, err := c.inspect()
	switch {
	case err != nil:
		return err
	case hasOutcome:
		n.report(c)
	case !n.isOwn(c.decision.Worker):
		// If the folder is a copy, the agent of the original may be running the container.
		n.logger.Warn("dropping a container from before the machine restarted or the folder was copied", "container", c.decision.Container)
		n.forget(c)
	case handler != nil:
		// allot misses it in the heartbeats and counts it as lost, which unlike a failure costs the request none of its retries.
		n.logger.Warn("vanished with its supervisor", "container", c.decision.Container)
		handler.killIfSame()
		n.forget(c)
	}
	return nil
}

func (n *node) endUnstarted(c *container, status schemas.Status, message string) {
	c.end(status, message, 0)
	n.steps.toSave = append(n.steps.toSave, c)
	n.report(c)
}

// report queues a container's outcome for the broker.
func (n *node) report(c *container) {
	c.phase = ended
	n.logger.Info("ended", "container", c.decision.Container, "status", c.outcome.Status, "message", c.outcome.Message)
	// Of a lost container only a success matters, and by now its name may be that of a later request's container.
	lost := c.lost || n.aborted && c.outcome.Status == schemas.StatusKilled
	if lost && c.outcome.Status != schemas.StatusSucceeded {
		n.forget(c)
		return
	}
	n.outbox.queued = append(n.outbox.queued, c)
}
