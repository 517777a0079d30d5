package agent

import (
	"context"
	"time"

	"example.com/allot/schemas"
)

// steps is the work that needs the disk, each kind oldest first.
type steps struct {
	toRemove, toSave, toStart []*container
	checkDue, bookmarkDue     bool
	bookmarkSavedAt           time.Time
	// full is set from a write that found no room until all that was put off has been written.
	full bool
	// blocked is set from such a write until it is time to try again.
	blocked bool
}

// nextStep returns nil if there is nothing to do. The order keeps the agent's promises through a crash:
// the bookmark passes a decision only once the folders show it, or it would be forgotten,
// and a container starts only once the bookmark has passed it, or it could start again.
func (n *node) nextStep(ctx context.Context) func() error {
	switch s := &n.steps; {
	case s.blocked:
		return nil
	case len(s.toRemove) > 0:
		return n.removeNext
	case s.checkDue:
		return n.checkRoom
	case len(s.toSave) > 0:
		return n.saveNext
	case s.bookmarkDue:
		return n.saveBookmark
	case s.full:
		return n.resume
	case len(s.toStart) > 0 && n.mayStart():
		return func() error { return n.startNext(ctx) }
	}
	return nil
}

// attempt returns any error but that of a full disk. A step that fails for that stays due.
func (n *node) attempt(step func() error) error {
	err := step()
	if !isDiskFull(err) {
		return err
	}
	if !n.steps.full {
		n.logger.Error("the disk of the state folder is full; the node takes no work until there is room", "state", n.state.folder, "error", err)
	}
	n.steps.full, n.steps.blocked = true, true
	return nil
}

func (n *node) resume() error {
	n.logger.Info("the disk of the state folder has room again", "state", n.state.folder)
	n.steps.full = false
	return nil
}

func (n *node) checkRoom() error {
	n.steps.checkDue = false
	return n.state.checkRoom()
}

func (n *node) removeNext() error {
	if err := n.steps.toRemove[0].remove(); err != nil {
		return err
	}
	n.steps.toRemove = n.steps.toRemove[1:]
	return nil
}

func (n *node) saveNext() error {
	if c := n.steps.toSave[0]; c.phase != forgotten {
		if err := c.save(); err != nil {
			return err
		}
	}
	n.steps.toSave = n.steps.toSave[1:]
	return nil
}

func (n *node) saveBookmark() error {
	if err := writeJSON(n.state.bookmarkPath(), n.bookmark); err != nil {
		return err
	}
	n.steps.bookmarkDue, n.steps.bookmarkSavedAt = false, time.Now()
	return nil
}

func (n *node) startNext(ctx context.Context) error {
	c := n.steps.toStart[0]
	if c.phase != waiting {
		n.steps.toStart = n.steps.toStart[1:]
		return nil
	}
	supervisor, err := c.launch(n.Supervisor, n.Handler)
	if isDiskFull(err) {
		return err
	}
	n.steps.toStart = n.steps.toStart[1:]
	if err != nil {
		n.endUnstarted(c, schemas.StatusFailed, "cannot start a supervisor: "+err.Error())
		return c.save()
	}
	n.logger.Info("started", "container", c.decision.Container)
	n.watch(ctx, c, func() error {
		_ = supervisor.Wait() // Its files say how it ended.
		return nil
	})
	return nil
}
