// Package agent is a worker: it states a node to allot, and has a supervisor run each container placed there.
//
// The supervisor is a process that outlives the agent. The agent appends to a log, and the supervisor
// overwrites a slot that the agent has made for the container. Each step is written before the next is taken:
//
//	log: decision, bookmark and slot -> slot: started -> (it runs) -> slot: outcome -> (the broker has it) -> log: forgotten
//
// So an agent that starts after a crash can tell from the two which step comes next.
// While the disk is full nothing starts, but a slot can still take its outcome.
package agent

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"time"

	"example.com/allot/internal/agent/process"
	"example.com/allot/internal/bridge"
	"example.com/allot/internal/broker/connect"
	"example.com/allot/schemas"
)

// Options configures an agent.
type Options struct {
	// Link reaches the topics. If Broker has a NodeNATS, decisions are read from there. Its Logger gets the log.
	Link   connect.Link
	Broker connect.Options
	// Node is stated at every Interval, with its worker, state and containers filled in.
	Node     schemas.Heartbeat
	Interval time.Duration
	// Folder keeps the agent's state.
	Folder string
	// Handler is run for each container. Without one, the payload's command is.
	Handler []string
	// Supervisor is a command that passes its further arguments to supervisor.Run.
	Supervisor []string
	// Enforce kills a container that uses more than its memory_mb.
	Enforce bool
	// Abort, once closed, cuts a drain short.
	Abort <-chan struct{}
}

// Run works until ctx ends, and then drains the node. After an error the
// containers go on, and the next Run on the same folder takes them over.
func Run(ctx context.Context, options Options) error {
	logger := cmp.Or(options.Broker.Logger, slog.New(slog.DiscardHandler))
	if err := process.Check(); err != nil {
		return err
	}
	state, err := openState(options.Folder)
	if err != nil {
		return err
	}
	defer state.close()
	options.Node.Worker, err = state.worker()
	if err != nil {
		return err
	}
	own := bookmark{Node: options.Node.Node, Prefix: options.Link.Prefix}
	f := &feed{link: options.Link, logger: logger, at: own}
	resumes, containers, err := state.load(&f.at)
	if err != nil {
		return err
	}
	if f.at.Node != own.Node || f.at.Prefix != own.Prefix {
		return fmt.Errorf("the state folder %s is that of the node %q under the prefix %q, which has not drained", state.folder, f.at.Node, f.at.Prefix)
	}
	if options.Broker.NodeNATS != "" {
		if f.subject, err = bridge.OpenReader(ctx, options.Broker, own.Prefix, own.Node); err != nil {
			return err
		}
		defer f.subject.Close()
	}
	if !resumes {
		if err := f.skipHistory(ctx); err != nil {
			return err
		}
		// If the disk is full, the node says so and saves the bookmark later.
		if err := state.log.replace(group{Bookmark: f.at}); err != nil && !isDiskFull(err) {
			return err
		}
	}
	logger.Info("agent started", "node", own.Node, "worker", options.Node.Worker, "capacity", options.Node.Capacity, "state", state.folder)
	return newNode(options, logger, state, f.at).run(ctx, f, containers)
}
