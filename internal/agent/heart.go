package agent

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"example.com/allot/internal/broker"
	"example.com/allot/schemas"
)

// heart sends the node's heartbeats. It has a goroutine of its own, so they wait for neither launches nor the disk.
type heart struct {
	node     schemas.Heartbeat
	interval time.Duration
	logger   *slog.Logger
	sender   sender
	// unlisted is set while the list of containers is too large for the topic.
	unlisted bool
	// changed calls for a heartbeat before the next is due.
	changed chan struct{}

	mu sync.Mutex
	// containers says of each whether it has been reported as started.
	containers map[*container]bool
	readyUntil time.Time
	// stated is the state in the latest heartbeat, and empty before the first.
	stated schemas.NodeState
}

func newHeart(options Options, logger *slog.Logger) *heart {
	return &heart{
		node: options.Node, interval: options.Interval, logger: logger, sender: sender{link: options.Link},
		changed: make(chan struct{}, 1), containers: map[*container]bool{},
	}
}

func (h *heart) list(c *container) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.containers[c] = false
}

func (h *heart) unlist(c *container) {
	h.mu.Lock()
	defer h.mu.Unlock()
	delete(h.containers, c)
}

// update says until when the node is ready. The first heartbeat waits for an update that is caught up, or for maxLag.
func (h *heart) update(readyUntil time.Time, caughtUp bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.readyUntil = readyUntil
	if h.stated == stateNow(readyUntil) || h.stated == "" && !caughtUp {
		return
	}
	select {
	case h.changed <- struct{}{}:
	default:
	}
}

func stateNow(readyUntil time.Time) schemas.NodeState {
	if time.Now().Before(readyUntil) {
		return schemas.NodeReady
	}
	return schemas.NodeDraining
}

// nextState returns the state for a heartbeat that is about to be sent.
func (h *heart) nextState() schemas.NodeState {
	h.mu.Lock()
	defer h.mu.Unlock()
	select {
	case <-h.changed:
	default:
	}
	h.stated = stateNow(h.readyUntil)
	return h.stated
}

// run beats until ctx ends. It fails only if the broker refuses the first heartbeat.
func (h *heart) run(ctx context.Context) error {
	call := h.sender.link.Retries.Call()
	defer call.Abandon()
	due := time.After(maxLag)
	for first := true; ; first = false {
		select {
		case <-due:
		case <-h.changed:
		case <-ctx.Done():
			return nil
		}
		due = time.After(h.interval)
		err := h.beat(ctx, h.nextState())
		switch {
		case err == nil:
			call.Succeeded()
		case !broker.Permanent(err): // It has timed out, and the outage is in the log.
		case first:
			return err
		default:
			call.Failed(err)
		}
	}
}

// beat sends one heartbeat. If that is too large it goes without the list of containers,
// since allot takes those that a list lacks for lost, but doubts none if there is no list.
func (h *heart) beat(ctx context.Context, state schemas.NodeState) error {
	if state == schemas.NodeReady {
		// By the end of a long outage, the node is no longer ready.
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, maxLag)
		defer cancel()
	}
	heartbeat := h.node
	heartbeat.State, heartbeat.Running = state, h.names()
	err := h.sender.send(ctx, &heartbeat)
	if !errors.Is(err, broker.ErrTooLarge) {
		h.unlisted = h.unlisted && err != nil
		return err
	}
	if !h.unlisted {
		h.logger.Warn("heartbeats go without the list of containers while it is too large for the topic", "containers", len(heartbeat.Running), "error", err)
	}
	h.unlisted, heartbeat.Running = true, nil
	if err := h.sender.send(ctx, &heartbeat); err != nil {
		return err
	}
	return h.reportStarts(ctx)
}

// reportStarts stands in for the list, without which start_timeout would free the room of containers that run.
func (h *heart) reportStarts(ctx context.Context) error {
	unreported := h.unreported()
	var outcomes []schemas.Event
	for _, c := range unreported {
		outcomes = append(outcomes, &schemas.Outcome{Container: c.decision.Container, Status: schemas.StatusStarted, AllocatedAt: new(c.decision.Time)})
	}
	if err := h.sender.send(ctx, outcomes...); err != nil {
		return err
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, c := range unreported {
		if _, listed := h.containers[c]; listed {
			h.containers[c] = true
		}
	}
	return nil
}

func (h *heart) unreported() (containers []*container) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for c, reported := range h.containers {
		if !reported {
			containers = append(containers, c)
		}
	}
	return containers
}

func (h *heart) names() []string {
	h.mu.Lock()
	defer h.mu.Unlock()
	names := make([]string, 0, len(h.containers))
	for c := range h.containers {
		names = append(names, c.decision.Container)
	}
	return names
}
