package scheduler_test

import (
	"fmt"
	"slices"

	"example.com/allot/scheduler"
	"example.com/allot/schemas"
)

// twinStarts is what the twin keeps for start_timeout.
type twinStarts struct {
	// The timeout counts from timedFrom at the earliest, which a restart and a new value both move.
	startTimeout schemas.Duration
	timedFrom    schemas.Time
	// seen has the containers of which a word has come, and freed those that this round has lost for the lack of one.
	seen  map[*twinContainer]bool
	freed []*twinContainer
	// awaited has those that were placed under a start_timeout.
	awaited map[*twinContainer]bool
}

func (t *twin) seeListed(e *schemas.Heartbeat) {
	for _, c := range t.containers {
		if c.node.Node == e.Node && slices.Contains(e.Running, c.name) {
			t.seen[c] = true
		}
	}
}

// noteAwaited comes after a round's placement.
func (t *twin) noteAwaited(decisions []schemas.Decision) {
	for _, d := range decisions {
		if a, ok := d.(*schemas.Allocate); ok && t.startTimeout != schemas.Never {
			t.awaited[t.container(a.Container)] = true
		}
	}
}

// judgeUnseen checks that the round has freed only containers whose time was up, and all of those that were awaited.
func (t *twin) judgeUnseen(b scheduler.Batch) error {
	if b.Relisten || t.config.StartsWithin() != t.startTimeout {
		t.startTimeout, t.timedFrom = t.config.StartsWithin(), t.now
	}
	timeIsUp := func(c *twinContainer) bool {
		waited := t.waitedUntil(max(c.started, t.timedFrom), min(b.HeardUntil, t.now))
		return !t.seen[c] && schemas.Duration(waited) >= t.startTimeout
	}
	if c := find(t.freed, func(c *twinContainer) bool { return !timeIsUp(c) }); c != nil {
		return fmt.Errorf("%s is lost as unseen, but it was seen or still has time", c.name)
	}
	t.freed = nil
	if c := find(t.containers, func(c *twinContainer) bool { return t.awaited[c] && timeIsUp(c) }); c != nil {
		return fmt.Errorf("%s holds its room past start_timeout, though no word of it has come", c.name)
	}
	return nil
}
