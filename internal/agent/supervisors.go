package agent

import (
	"context"
	"fmt"

	"example.com/allot/internal/agent/supervisor"
	"example.com/allot/schemas"
)

// startSupervisor does nothing while this agent has one of its own.
func (n *node) startSupervisor(ctx context.Context) error {
	if n.own != nil {
		return nil
	}
	if err := n.state.openSlots(nil); err != nil {
		return err
	}
	own, err := supervisor.Start(n.state.folder, n.Supervisor, n.Handler)
	if err != nil {
		return fmt.Errorf("cannot start a supervisor: %w", err)
	}
	n.own = own
	n.listen(ctx, own)
	return nil
}

// listen passes on a supervisor's news, until it or ctx ends.
func (n *node) listen(ctx context.Context, s *supervisor.Client) {
	survivor := s != n.own
	cancelClose := context.AfterFunc(ctx, func() { s.Close() })
	go func() {
		defer cancelClose()
		for {
			news, err := s.Next()
			switch {
			case ctx.Err() != nil:
				return
			case err != nil:
				s.Close()
				n.post(ctx, func() error { return n.supervisorEnded(ctx, s) })
				return
			case !news.Greeting:
				n.post(ctx, func() error { return n.hear(ctx, news) })
			case survivor:
				n.post(ctx, func() error { return n.reclaim(ctx, s, news.Running) })
			}
		}
	}()
}

// entrust counts a container as running until its supervisor has done with it.
func (n *node) entrust(c *container, s *supervisor.Client) {
	n.setPhase(c, running)
	c.supervisor, n.entrusted[c.Handover.ID] = s, c
}

func (n *node) takeBack(c *container) {
	c.supervisor = nil
	delete(n.entrusted, c.Handover.ID)
}

func (n *node) hear(ctx context.Context, news supervisor.News) error {
	c := n.entrusted[news.ID]
	if c == nil {
		return nil
	}
	if news.Warning != "" {
		n.logger.Warn(news.Warning, "container", c.decision.Container)
	}
	if !news.Closed {
		return nil
	}
	n.takeBack(c)
	if news.DiskError != 0 {
		n.requeue(ctx, c)
		return fmt.Errorf("the supervisor cannot write in %s: %w", n.state.folder, news.DiskError)
	}
	return n.inspect(ctx, c)
}

// reclaim takes back a supervisor's containers, but for those whose tickets it has open.
func (n *node) reclaim(ctx context.Context, s *supervisor.Client, open []uint64) error {
	kept := map[uint64]bool{}
	for _, id := range open {
		kept[id] = true
	}
	for id, c := range n.entrusted {
		if c.supervisor != s || kept[id] {
			continue
		}
		n.takeBack(c)
		if err := n.inspect(ctx, c); err != nil {
			return err
		}
		// Supervisors that always end at once must not be started for ever.
		if c.phase == waiting && c.returned {
			n.endUnstarted(ctx, c, schemas.StatusFailed, "two supervisors ended before they started it")
		}
		c.returned = true
	}
	return nil
}

func (n *node) supervisorEnded(ctx context.Context, s *supervisor.Client) error {
	s.Discard()
	if s == n.own {
		n.logger.Error("the supervisor has ended; its containers are killed, and the next gets a new one")
		n.own = nil
	}
	return n.reclaim(ctx, s, nil)
}
