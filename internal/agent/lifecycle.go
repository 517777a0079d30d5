package agent

import (
	"context"
	"time"

	"example.com/allot/internal/agent/process"
	"example.com/allot/internal/agent/supervisor"
	"example.com/allot/internal/retry"
	"example.com/allot/schemas"
)

// The pause between searches for the processes of vanished containers doubles from the first to the last.
const (
	firstPurgePause = 5 * time.Millisecond
	lastPurgePause  = 5 * time.Second
)

// add lists a container until the broker has its outcome, so that allot does not miss it.
func (n *node) add(c *container) {
	n.containers[c.Key] = c
	n.heart.list(c)
}

func (n *node) setPhase(c *container, next phase) {
	if c.phase == running {
		n.running--
	}
	if next == running {
		n.running++
	}
	c.phase = next
}

// forget lets the log catch up later, since a crash before that only repeats an outcome.
func (n *node) forget(c *container) {
	n.setPhase(c, forgotten)
	delete(n.containers, c.Key)
	delete(n.outbox.inherited, c)
	n.heart.unlist(c)
	n.releaseSlot(c)
	n.steps.unsaved[c.Key] = c
	if c.oldFolder != "" {
		n.steps.toRemove = append(n.steps.toRemove, c.oldFolder)
	}
}

// releaseSlot sees to it that the write which gives the slot to another container also takes it from this one.
func (n *node) releaseSlot(c *container) {
	if c.Handover != nil {
		n.state.slots.Release(c.Handover.Ticket)
		c.Handover, n.steps.unsaved[c.Key] = nil, c
	}
}

// progress returns nil if the container has not been started.
func (n *node) progress(c *container) (*supervisor.Progress, error) {
	switch {
	case c.Handover != nil:
		return n.state.slots.Read(c.Handover.Ticket)
	case c.oldFolder != "":
		return c.oldFolder.progress()
	}
	return nil, nil
}

// inspect acts on how far a container has come, now that it has no supervisor.
func (n *node) inspect(ctx context.Context, c *container) error {
	progress, err := n.progress(c)
	switch {
	case err != nil:
		return err
	case progress != nil && progress.Outcome != nil:
		c.Outcome = progress.Outcome
		n.report(ctx, c)
	case !n.isOwn(c.decision.Worker) || c.Handover != nil && !n.isOwn(c.Handover.Worker):
		// If the folder is a copy, the agent of the original may be running the container.
		n.logger.Warn("dropping a container from before the machine restarted or the folder was copied", "container", c.decision.Container)
		n.forget(c)
	case progress != nil:
		n.logger.Warn("vanished with its supervisor", "container", c.decision.Container)
		n.setPhase(c, running)
		n.steps.toPurge[c] = *progress
	default:
		n.requeue(ctx, c)
	}
	return nil
}

// requeue is for a container that has not been started.
func (n *node) requeue(ctx context.Context, c *container) {
	n.releaseSlot(c)
	n.setPhase(c, waiting)
	if c.Stopped {
		n.endUnstarted(ctx, c, schemas.StatusKilled, supervisor.StoppedUnstarted)
		return
	}
	n.steps.toStart = append(n.steps.toStart, c)
}

// purge kills what is left of the containers that have vanished with their supervisor, and then forgets them.
// allot misses them in the heartbeats and counts them as lost, which unlike a failure costs a request none of its retries.
func (n *node) purge(ctx context.Context) {
	vanished := n.steps.toPurge
	if len(vanished) == 0 {
		return
	}
	n.steps.toPurge = map[*container]supervisor.Progress{}
	marks := map[uint64]bool{}
	var leaders []process.Identity
	for _, progress := range vanished {
		marks[progress.ID], leaders = progress.ID != 0, append(leaders, progress.Leader)
	}
	go func() {
		for pause := firstPurgePause; ctx.Err() == nil; pause = min(2*pause, lastPurgePause) {
			left := process.Find(marks, leaders)
			if len(left) == 0 {
				break
			}
			process.Kill(left)
			retry.Pause(ctx, pause)
		}
		n.post(ctx, func() error {
			for c := range vanished {
				n.forget(c)
			}
			return nil
		})
	}()
}

func (n *node) endUnstarted(ctx context.Context, c *container, status schemas.Status, message string) {
	c.Outcome = &schemas.Outcome{Status: status, Message: message, RunMS: new(int64(0))}
	n.mustSave(c)
	n.report(ctx, c)
}

// report queues a container's outcome for the broker, behind its output.
func (n *node) report(ctx context.Context, c *container) {
	n.setPhase(c, ended)
	n.logger.Info("ended", "container", c.decision.Container, "status", c.Outcome.Status, "message", c.Outcome.Message)
	// Of a lost container only a success matters, and by now its name may be that of a later request's container.
	lost := c.lost || n.aborted && c.Outcome.Status == schemas.StatusKilled
	if lost && c.Outcome.Status != schemas.StatusSucceeded {
		n.forget(c)
		return
	}
	n.outbox.behindOutput++
	n.shipper.After(c.decision, func() {
		// This may be called on the node's own goroutine.
		go n.post(ctx, func() error { return n.outputSent(c) })
	})
}
