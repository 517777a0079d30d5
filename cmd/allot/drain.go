package main

import (
	"github.com/spf13/cobra"

	"example.com/allot/schemas"
)

func newDrainCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "drain NODE",
		Short: "Give a node no new work",
		Long: `Give a node no new work, until allot resume. What runs there goes on, unless there is a deadline.
What the deadline stops waits again, at no cost in retries.`,
		Example: `  allot drain n1
  allot drain n1 --deadline 10m`,
		Args:              takes("NODE"),
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	flags := addClientFlags(cmd)
	var deadline int64
	cmd.Flags().Var((*secondsFlag)(&deadline), "deadline", "stop what still runs after this `TIME`; 0s for at once")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		drain := &schemas.Drain{Node: args[0]}
		if cmd.Flags().Changed("deadline") {
			drain.DeadlineSeconds = &deadline
		}
		return flags.give(cmd, drain, func(c *client) (*schemas.Answer, error) { return c.order(drain.Node, drain) })
	}
	return cmd
}
