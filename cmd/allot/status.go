package main

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"example.com/allot/aggregator"
	"example.com/allot/internal/cli/display"
	"example.com/allot/internal/cli/overview"
	"example.com/allot/schemas"
)

const (
	// statusPatience is how long a running allot may take to publish rollups that show a decision.
	statusPatience = 2 * time.Duration(aggregator.MaxDelay) * time.Millisecond
	// overdueRollups is how late the rollups may be before status doubts that allot runs.
	overdueRollups = 20 * schemas.Second
)

func newStatusCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show the nodes and queues",
		Long: `Show each partition's nodes and queues, from the rollups on the broker.

  USED, FAIR, MIN, MAX  use, fair share and limits, each as its largest share of a resource
  RECENT                recent use, as a share of the partition
  APPS                  unfinished apps
  RUNNING, WAITING      containers
  OLDEST                the longest present wait
  WAIT P50, WAIT P99    percentiles of the last 100 waits

It waits for rollups that include all that allot had answered when the command began: up to about
5 seconds on a busy cluster. If none come in 10 seconds, it prints the old figures, and fails.

With --source, show that source's open apps and its own queues, as of its latest rollups.`,
		Example: `  allot status
  allot status --source team-a
  allot status --kafka localhost:9092 --json`,
		Args:              takes(),
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	flags := addClientFlags(cmd)
	flags.addSource(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if flags.source != "" {
			return flags.withClient(cmd, (*client).sourceStatus)
		}
		return flags.withClient(cmd, (*client).status)
	}
	return cmd
}

func (c *client) status() error {
	ctx, cancel := context.WithTimeout(c.cmd.Context(), c.timeout)
	defer cancel()
	rollups, err := overview.Open(ctx, c.link)
	if err != nil {
		return err
	}
	defer rollups.Close()
	ctx, cancel = context.WithTimeout(ctx, statusPatience)
	defer cancel()
	decided, err := overview.LastDecided(ctx, c.link)
	if err != nil {
		// NATS does not refuse a client that lacks a right, but leaves it without an answer.
		_ = display.Linef(c.cmd.ErrOrStderr(), "The latest decisions cannot be read, so these figures may not show them: %v", err)
	}
	err = rollups.Await(ctx, decided)
	if errors.Is(err, context.DeadlineExceeded) {
		err = errors.New("these figures are older than allot's latest decision, and no newer ones came: is `allot serve` running?")
	}
	return errors.Join(c.showOverview(rollups.Latest()), err)
}

func (c *client) showOverview(latest *overview.Overview) error {
	now, out := schemas.Time(time.Now().UnixMilli()), c.cmd.OutOrStdout()
	age := display.Span(int64(now - latest.Time))
	if now > latest.NextTime().Add(overdueRollups) {
		c.cmd.PrintErrf("The latest rollups are %s old: is `allot serve` running?\n", age)
	}
	if c.json {
		return display.JSON(out, latest)
	}
	if err := display.Linef(out, "As of %v, %s ago", latest.Time, age); err != nil {
		return err
	}
	return display.Cluster(out, latest.Partitions, latest.Queues)
}
