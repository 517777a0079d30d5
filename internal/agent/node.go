package agent

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"example.com/allot/internal/agent/capture"
	"example.com/allot/internal/agent/supervisor"
	"example.com/allot/schemas"
)

const (
	// settleTime is how long a drain waits for allot to confirm it, after which no allocation is on its way.
	settleTime = 2 * time.Second
	abortGrace = 10 * time.Second
	// maxLag is how far behind a node may be with its decisions or its outcomes, and still ask for work.
	maxLag = 10 * time.Second
)

// node is a running agent. Only the goroutine of run touches it, and that never waits for the broker.
type node struct {
	Options
	logger  *slog.Logger
	state   *state
	heart   *heart
	shipper *capture.Shipper
	// events has what other goroutines want done.
	events chan func() error
	calls  sync.WaitGroup // to the broker

	// containers has those that heartbeats list, by their keys.
	containers map[string]*container
	// entrusted has those that a supervisor has, by the ids of their tickets.
	entrusted map[uint64]*container
	// own is the supervisor that starts containers, and nil while there is none.
	own     *supervisor.Client
	running int
	steps   steps
	outbox  outbox

	bookmark bookmark
	// readUntil is a time such that all decisions published before it have been obeyed.
	readUntil time.Time
	// announced is the node's state according to allot.
	announced                  schemas.NodeState
	draining, settled, aborted bool
}

func newNode(options Options, logger *slog.Logger, state *state, at bookmark) *node {
	return &node{
		Options: options, logger: logger, state: state, bookmark: at,
		heart: newHeart(options, logger), outbox: outbox{sender: sender{link: options.Link}, inherited: map[*container]bool{}},
		shipper: capture.NewShipper(supervisor.OutputFolder(state.folder), options.Link, logger),
		steps:   steps{toPurge: map[*container]supervisor.Progress{}, unsaved: map[string]*container{}},
		events:  make(chan func() error), containers: map[string]*container{}, entrusted: map[uint64]*container{},
	}
}

func (n *node) run(drain context.Context, f *feed, inherited []*container) error {
	ctx, cancel := context.WithCancel(context.WithoutCancel(drain))
	err := n.takeOver(ctx, inherited)
	if err == nil {
		err = n.work(ctx, drain.Done(), f)
	}
	cancel()
	n.calls.Wait()
	if err != nil {
		return err
	}
	if n.own != nil {
		n.own.Discard()
	}
	return n.leave(context.WithoutCancel(drain))
}

// work returns nil once a drain has left nothing to run.
func (n *node) work(ctx context.Context, drain <-chan struct{}, f *feed) error {
	deliveries := make(chan delivery)
	n.call(ctx, func() error { return f.run(ctx, deliveries) })
	n.call(ctx, func() error { return n.heart.run(ctx) })
	n.calls.Go(func() { n.shipper.Run(ctx) })
	ticks := time.NewTicker(n.Interval)
	defer ticks.Stop()
	always := make(chan struct{})
	close(always)
	abort := n.Abort
	var settle <-chan time.Time
	var err error
	for err == nil && !n.drained() {
		n.sendOutcomes(ctx)
		n.purge(ctx)
		n.heart.update(n.readyUntil(), n.caughtUp())
		var stepDue <-chan struct{}
		step := n.nextStep(ctx)
		if step != nil {
			stepDue = always
		}
		select {
		case <-stepDue:
			err = n.attempt(step)
		case d := <-deliveries:
			err = n.take(ctx, d)
		case event := <-n.events:
			err = n.attempt(event)
		case <-n.outbox.gathering:
			n.outbox.gathering = nil
		case <-ticks.C:
			n.steps.tick()
		case <-drain:
			n.logger.Info("draining; a second signal stops the containers", "running", n.running)
			n.draining, drain, settle = true, nil, time.After(settleTime)
		case <-settle:
			n.settled = true
		case <-abort:
			n.logger.Info("stopping the containers; a third signal exits at once")
			abort = nil
			err = n.abort(ctx)
		}
	}
	return err
}

// readyUntil is when the node stops asking for work, unless it catches up meanwhile.
// A node that is late with outcomes stops too, or it could be given again what it has finished.
func (n *node) readyUntil() time.Time {
	if n.draining || n.steps.full {
		return time.Time{}
	}
	owed := n.outbox.sendingSince
	if !owed.IsZero() && owed.Before(n.readUntil) {
		return owed.Add(maxLag)
	}
	return n.readUntil.Add(maxLag)
}

// caughtUp reports whether the first heartbeat may go. An earlier one would lack what was
// placed while the agent was away, and could bring a second run of what ended meanwhile.
func (n *node) caughtUp() bool {
	return n.draining || !n.readUntil.IsZero() && len(n.outbox.inherited) == 0
}

// mayStart is false for a node that is behind, since allot may have stopped or moved its containers.
func (n *node) mayStart() bool {
	return !n.aborted && !n.steps.full && time.Since(n.readUntil) <= maxLag
}

func (n *node) drained() bool {
	confirmed := n.settled || n.aborted || n.announced == schemas.NodeDraining
	willStart := len(n.steps.toStart) > 0 && n.mayStart()
	return n.draining && confirmed && n.running == 0 && n.outbox.behindOutput == 0 && !willStart
}

// call runs something that talks to the broker. Its error ends the agent.
func (n *node) call(ctx context.Context, talk func() error) {
	n.calls.Go(func() {
		if err := talk(); err != nil {
			n.post(ctx, func() error { return err })
		}
	})
}

func (n *node) post(ctx context.Context, event func() error) {
	select {
	case n.events <- event:
	case <-ctx.Done():
	}
}
