package main

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/cli/display"
	"example.com/allot/internal/client/consumers"
	"example.com/allot/schemas"
)

// evacuateTimeout outlasts the default lease several times, since a takeover starts the wait again.
const evacuateTimeout = 5 * time.Minute

// evacuation is what evacuate prints with --json.
type evacuation struct {
	orderReport
	Cell   string `json:"cell"`
	Moved  int    `json:"moved"`
	Stayed int    `json:"stayed"`
}

func newEvacuateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "evacuate CELL",
		Short: "Move a cell's unfinished apps to the other cells",
		Long: `Move a cell's unfinished apps to the other cells. The broker flags are for the front.

The router first waits out the cell's lease, after which the cell starts nothing more of theirs.
Containers that are running there may run twice, as after a lost node. So an app with
max_losses: 0 stays, and so does one that no other cell could run.`,
		Example:           "  allot route evacuate eu",
		Args:              takes("CELL"),
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	flags := addClientFlags(cmd)
	flags.timeout, cmd.Flag("timeout").DefValue = evacuateTimeout, evacuateTimeout.String()
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		order := &schemas.Evacuate{Cell: args[0]}
		if err := checkEvent(order); err != nil {
			return err
		}
		return flags.withClient(cmd, func(c *client) error { return c.evacuate(order) })
	}
	return cmd
}

func (c *client) evacuate(order *schemas.Evacuate) error {
	cmd, cell := c.cmd, order.Cell
	cmd.PrintErrf("Evacuating %s. The router first waits out that cell's lease, which is a minute by default.\n", cell)
	// It reads every key, since a cell that gets the order by mistake refuses it under none.
	answer, err := c.order("", order)
	if errors.Is(err, broker.ErrNoTopic) {
		return fmt.Errorf("nothing was sent: the front's topics are missing (has `allot route` run on this broker, with the prefix %q?)", c.link.Prefix)
	}
	if refused, ok := errors.AsType[consumers.RefusedError](err); ok {
		answer = refused.Answer
	}
	if errors.Is(err, consumers.ErrNoAnswer) {
		err = fmt.Errorf("%w: either the lease is longer than --timeout, or `allot route` is not running. The order is on the broker, and still takes effect", consumers.ErrNoAnswer)
	}
	report := evacuation{Cell: cell}
	if answer != nil {
		report = evacuation{orderReport{Confirmed: err == nil, Result: answer.Result, Message: answer.Message}, cell, answer.Moved, answer.Stayed}
	}
	switch {
	case c.json && (answer != nil || errors.Is(err, consumers.ErrNoAnswer)):
		return errors.Join(err, display.JSON(cmd.OutOrStdout(), report))
	case err != nil:
		return err
	}
	return display.Linef(cmd.OutOrStdout(), "%s: %s: %s", cell, answer.Result, answer.Message)
}
