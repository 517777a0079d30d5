// Package agent is a worker: it states a node to allot, and runs a handler for each container placed there.
//
// A handler is the child of a supervisor, a small process that outlives the agent and leaves the
// outcome in the container's folder. Each step is on disk before the next is taken:
//
//	decision -> bookmark -> started -> (the handler runs) -> outcome -> (the broker has it) -> removed
//
// So an agent that starts after a crash can tell from the folder which step comes next.
// While the disk is full the steps wait, but a handler's outcome goes into room that was
// reserved before it started.
package agent

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"time"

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
	// Handler is the command for each container. Supervisor is one that passes its further arguments to Supervise.
	Handler, Supervisor []string
	// Abort, once closed, cuts a drain short.
	Abort <-chan struct{}
}

// Run works until ctx ends, and then drains the node. After an error the
// handlers go on, and the next Run on the same folder takes them over.
func Run(ctx context.Context, options Options) error {
	logger := cmp.Or(options.Broker.Logger, slog.New(slog.DiscardHandler))
	state, err := openState(options.Folder)
	if err != nil {
		return err
	}
	defer state.lock.Close()
	options.Node.Worker, err = state.worker()
	if err != nil {
		return err
	}
	own := bookmark{Node: options.Node.Node, Prefix: options.Link.Prefix}
	f := &feed{link: options.Link, logger: logger, at: own}
	resumes, err := readJSON(state.bookmarkPath(), &f.at)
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
		if err := writeJSON(state.bookmarkPath(), f.at); err != nil && !isDiskFull(err) {
			return err
		}
	}
	logger.Info("agent started", "node", own.Node, "worker", options.Node.Worker, "capacity", options.Node.Capacity, "state", state.folder)
	return newNode(options, logger, state, f.at).run(ctx, f)
}
