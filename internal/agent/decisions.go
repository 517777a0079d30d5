package agent

import (
	"context"
	"maps"
	"slices"
	"time"

	"example.com/allot/internal/agent/supervisor"
	"example.com/allot/schemas"
)

// saveInterval is how often the bookmark is saved while no decision is for this node.
const saveInterval = 30 * time.Second

// take obeys decisions at once, and leaves to later steps whatever they need of the disk.
func (n *node) take(ctx context.Context, d delivery) error {
	for _, decision := range d.decisions {
		if err := n.obey(ctx, decision); err != nil {
			return err
		}
	}
	n.bookmark = d.bookmark
	if len(d.decisions) > 0 || time.Since(n.steps.savedAt) >= saveInterval {
		n.steps.saveDue = true
	}
	if d.readUntil.After(n.readUntil) {
		n.readUntil = d.readUntil
	}
	return nil
}

func (n *node) obey(ctx context.Context, decision received) error {
	switch d := decision.Decision.(type) {
	case *schemas.Allocate:
		n.accept(d, decision.raw)
	case *schemas.Stop:
		return n.stop(ctx, n.unended(d.Container), string(d.Reason), time.Duration(d.GraceSeconds)*time.Second)
	case *schemas.Lost:
		return n.lose(ctx, d)
	case *schemas.NodeChange:
		n.noteChange(d)
	}
	return nil
}

// isOwn reports whether a decision that names this worker is for this agent, and not for another with the node's name.
func (n *node) isOwn(worker string) bool { return worker == "" || worker == n.Node.Worker }

func (n *node) accept(d *schemas.Allocate, raw []byte) {
	if !n.isOwn(d.Worker) || n.containers[keyOf(d)] != nil {
		return
	}
	c := newContainer(d, string(raw))
	n.add(c)
	n.mustSave(c)
	n.steps.toStart = append(n.steps.toStart, c)
}

// unended returns the waiting and running containers of a name.
func (n *node) unended(name string) (found []*container) {
	for _, c := range n.containers {
		if c.decision.Container == name && c.phase != ended {
			found = append(found, c)
		}
	}
	return found
}

// stop ends running containers within grace, and keeps waiting ones from starting.
func (n *node) stop(ctx context.Context, containers []*container, reason string, grace time.Duration) error {
	for _, c := range containers {
		n.logger.Info("stopping", "container", c.decision.Container, "reason", reason, "grace", grace)
		c.Stopped = true
		n.mustSave(c)
		switch {
		case c.phase == waiting:
			n.endUnstarted(ctx, c, schemas.StatusKilled, supervisor.StoppedUnstarted)
		case c.supervisor != nil:
			c.supervisor.Stop(c.Handover.Ticket, grace)
		case c.oldFolder != "":
			if err := c.oldFolder.stop(grace); err != nil {
				return err
			}
		}
	}
	return nil
}

func (n *node) lose(ctx context.Context, d *schemas.Lost) error {
	containers := n.unended(d.Container)
	for _, c := range containers {
		n.logger.Warn("lost", "container", d.Container, "reason", d.Reason)
		c.lost = true
	}
	return n.stop(ctx, containers, "lost", 0)
}

// abort stops every container. They are lost with the node.
func (n *node) abort(ctx context.Context) error {
	n.draining, n.aborted = true, true
	unended := slices.DeleteFunc(slices.Collect(maps.Values(n.containers)), func(c *container) bool { return c.phase == ended })
	return n.stop(ctx, unended, "a second signal", abortGrace)
}

func (n *node) noteChange(d *schemas.NodeChange) {
	switch {
	case d.RefusedWorker == n.Node.Worker:
		n.logger.Error("this agent gets no work, because another agent has the node's name; give each a --node of its own. "+
			"If the other is gone, as after a restart of this machine, this one takes over within silent_after", "node", d.Node, "other_worker", d.Worker)
	case !n.isOwn(d.Worker):
	case d.RefusedWorker != "":
		n.logger.Warn("another agent has this node's name, and gets no work; give it a --node of its own", "other_worker", d.RefusedWorker)
	default:
		n.logger.Info("node", "state", d.State, "reason", d.Reason)
		n.announced = d.State
	}
}
