package agent

import (
	"context"
	"time"

	"example.com/allot/internal/agent/supervisor"
	"example.com/allot/internal/wholefile"
	"example.com/allot/schemas"
)

// startBatch is how many containers one step starts, so that a stop does not wait for thousands of launches.
const startBatch = 64

// steps is the work that the node has yet to do.
type steps struct {
	toRemove []oldFolder
	toStart  []*container
	toPurge  map[*container]supervisor.Progress
	// unsaved has the containers whose entries in the log are out of date, by their keys.
	unsaved           map[string]*container
	checkDue, saveDue bool
	savedAt           time.Time
	// full is set from a write that found no room until all that was put off has been written.
	full bool
	// blocked is set from such a write until it is time to try again.
	blocked bool
}

// nextStep returns nil if there is nothing to do that needs the disk. An old folder is removed
// before the log forgets its container, or the next agent would find the container again, unstarted.
func (n *node) nextStep(ctx context.Context) func() error {
	switch s := &n.steps; {
	case s.blocked:
		return nil
	case len(s.toRemove) > 0:
		return n.removeNext
	case s.checkDue:
		return n.checkRoom
	case len(s.toStart) > 0 && n.mayStart():
		return func() error { return n.startNext(ctx) }
	case s.saveDue:
		return n.save
	case s.full:
		return n.resume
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

// tick is when to try a full disk again, and to save what could wait.
func (s *steps) tick() {
	s.blocked, s.checkDue = false, true
	s.saveDue = s.saveDue || len(s.unsaved) > 0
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

func (n *node) mustSave(c *container) {
	n.steps.unsaved[c.Key], n.steps.saveDue = c, true
}

// save writes the bookmark together with what its decisions changed, so a crash can neither forget a decision nor repeat it.
func (n *node) save() error {
	log := &n.state.log
	write, containers := log.append, n.steps.unsaved
	if !log.appendable() {
		write, containers = log.replace, n.containers
	}
	g := group{Bookmark: n.bookmark}
	for _, c := range containers {
		// Only an old folder tells whether its container has started, so the log must not outlast it.
		leftToFolder := c.oldFolder != "" && c.Handover == nil && c.Outcome == nil
		if c.phase == forgotten || leftToFolder {
			g.Entries = append(g.Entries, entry{Key: c.Key})
		} else {
			g.Entries = append(g.Entries, c.entry)
		}
	}
	if err := write(g); err != nil {
		n.steps.saveDue = true
		return err
	}
	first := n.steps.savedAt.IsZero()
	n.steps.unsaved, n.steps.saveDue, n.steps.savedAt = map[string]*container{}, false, time.Now()
	if first {
		return wholefile.Remove(n.state.path(oldBookmarkFile))
	}
	return nil
}

// startNext gives some containers to the supervisor, once one write has put them all in the log.
func (n *node) startNext(ctx context.Context) error {
	count := min(len(n.steps.toStart), startBatch)
	var batch []*container
	for _, c := range n.steps.toStart[:count] {
		if c.phase == waiting {
			batch = append(batch, c)
		}
	}
	err := n.startSupervisor(ctx)
	if err != nil && !isDiskFull(err) {
		n.steps.toStart = n.steps.toStart[count:]
		for _, c := range batch {
			n.endUnstarted(ctx, c, schemas.StatusFailed, err.Error())
		}
		return nil
	}
	if err == nil {
		err = n.recordHandovers(batch)
	}
	if err != nil {
		for _, c := range batch {
			n.releaseSlot(c)
		}
		return err
	}
	n.steps.toStart = n.steps.toStart[count:]
	n.outbox.launchedAt = time.Now()
	for _, c := range batch {
		n.own.Launch(c.Handover.Ticket, c.Decision, n.limitMB(c))
		n.entrust(c, n.own)
		n.logger.Info("started", "container", c.decision.Container)
	}
	return nil
}

func (n *node) recordHandovers(batch []*container) error {
	for _, c := range batch {
		ticket, err := n.state.slots.Take()
		if err != nil {
			return err
		}
		c.Handover = &handover{Ticket: ticket, Supervisor: n.own.Name, Worker: n.Node.Worker}
		n.mustSave(c)
	}
	return n.save()
}

func (n *node) limitMB(c *container) int64 {
	if !n.Enforce {
		return 0
	}
	return c.decision.Resources["memory_mb"]
}
