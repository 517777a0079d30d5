package agent

import (
	"context"

	"example.com/allot/internal/agent/supervisor"
)

// takeOver goes on with the containers that an earlier agent left, and starts this agent's supervisor.
func (n *node) takeOver(ctx context.Context, containers []*container) error {
	var tickets []supervisor.Ticket
	for _, c := range containers {
		n.add(c)
		if c.Handover != nil {
			tickets = append(tickets, c.Handover.Ticket)
		}
	}
	// Where there are tickets the file exists, so only without them can a full disk put this off.
	if err := n.attempt(func() error { return n.state.openSlots(tickets) }); err != nil {
		return err
	}
	survivors, err := supervisor.Survivors(n.state.folder)
	byName := map[string]*supervisor.Client{}
	for _, s := range survivors {
		byName[s.Name] = s
		n.listen(ctx, s)
	}
	if err != nil {
		return err
	}
	for _, c := range containers {
		if err := n.adopt(ctx, c, byName); err != nil {
			return err
		}
		if c.phase == ended {
			n.outbox.inherited[c] = true
		}
	}
	if err := n.attempt(n.checkRoom); err != nil {
		return err
	}
	return n.attempt(func() error { return n.startSupervisor(ctx) })
}

func (n *node) adopt(ctx context.Context, c *container, survivors map[string]*supervisor.Client) error {
	switch {
	case c.Outcome != nil:
		n.report(ctx, c)
		return nil
	case c.Handover != nil:
		return n.adoptHandedOver(ctx, c, survivors[c.Handover.Supervisor])
	case c.oldFolder != "":
		return n.adoptOld(ctx, c)
	}
	return n.inspect(ctx, c)
}

func (n *node) adoptHandedOver(ctx context.Context, c *container, s *supervisor.Client) error {
	progress, err := n.progress(c)
	if err != nil {
		return err
	}
	if s == nil || progress != nil && progress.Outcome != nil {
		return n.inspect(ctx, c)
	}
	// The supervisor's greeting corrects this if it has never heard of the container.
	n.logger.Info("still running", "container", c.decision.Container)
	n.entrust(c, s)
	return nil
}

func (n *node) adoptOld(ctx context.Context, c *container) error {
	supervised, err := c.oldFolder.supervised(false)
	if err != nil {
		return err
	}
	if !supervised {
		return n.inspect(ctx, c)
	}
	n.logger.Info("still running", "container", c.decision.Container)
	n.setPhase(c, running)
	go func() {
		_, err := c.oldFolder.supervised(true)
		n.post(ctx, func() error {
			if err != nil {
				return err
			}
			return n.inspect(ctx, c)
		})
	}()
	return nil
}
