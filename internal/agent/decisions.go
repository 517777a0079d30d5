package agent

import (
	"maps"
	"slices"
	"time"

	"example.com/allot/schemas"
)

// saveInterval is how often the bookmark is saved while no decision is for this node.
const saveInterval = 30 * time.Second

// take obeys decisions at once, and leaves to later steps whatever they need of the disk.
func (n *node) take(d delivery) error {
	for _, decision := range d.decisions {
		if err := n.obey(decision); err != nil {
			return err
		}
	}
	n.bookmark = d.bookmark
	if len(d.decisions) > 0 || time.Since(n.steps.bookmarkSavedAt) >= saveInterval {
		n.steps.bookmarkDue = true
	}
	if d.readUntil.After(n.readUntil) {
		n.readUntil = d.readUntil
	}
	return nil
}

func (n *node) obey(decision received) error {
	switch d := decision.Decision.(type) {
	case *schemas.Allocate:
		n.accept(d, decision.raw)
	case *schemas.Stop:
		return n.stop(n.unended(d.Container), string(d.Reason), time.Duration(d.GraceSeconds)*time.Second)
	case *schemas.Lost:
		return n.lose(d)
	case *schemas.NodeChange:
		n.noteChange(d)
	}
	return nil
}

// isOwn reports whether a decision that names this worker is for this agent, and not for another with the node's name.
func (n *node) isOwn(worker string) bool { return worker == "" || worker == n.Node.Worker }

func (n *node) accept(d *schemas.Allocate, raw []byte) {
	folder := containerFolder(n.state.containersPath(), d)
	if !n.isOwn(d.Worker) || n.containers[folder] != nil {
		return
	}
	c := &container{folder: folder, decision: d, unsaved: raw}
	n.add(c)
	n.steps.toSave = append(n.steps.toSave, c)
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

// stop ends running handlers within grace, and keeps waiting ones from starting.
func (n *node) stop(containers []*container, reason string, grace time.Duration) error {
	for _, c := range containers {
		n.logger.Info("stopping", "container", c.decision.Container, "reason", reason, "grace", grace)
		if c.phase == waiting {
			n.endUnstarted(c, schemas.StatusKilled, stoppedUnstarted)
			continue
		}
		if err := c.stop(grace); err != nil {
			return err
		}
	}
	return nil
}

func (n *node) lose(d *schemas.Lost) error {
	containers := n.unended(d.Container)
	for _, c := range containers {
		n.logger.Warn("lost", "container", d.Container, "reason", d.Reason)
		c.lost = true
	}
	return n.stop(containers, "lost", 0)
}

// abort stops every container. They are lost with the node.
func (n *node) abort() error {
	n.draining, n.aborted = true, true
	unended := slices.DeleteFunc(slices.Collect(maps.Values(n.containers)), func(c *container) bool { return c.phase == ended })
	return n.stop(unended, "a second signal", abortGrace)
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
