package main

import (
	"github.com/spf13/cobra"

	"example.com/allot/schemas"
)

func newDrainCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "drain NODE...",
		Short: "Give nodes no new work, now or for a planned window",
		Long: `Give nodes no new work, until --until or allot resume. What runs there goes on, unless there is a
deadline. What the deadline stops waits again, at no cost in retries. Before --at, a node takes
only work whose time limit ends by then.

Name up to 1,000 nodes, separated by spaces. allot answers for each with applied, refused or kept.
A drain is kept if no node has that name, and holds for one that registers later.`,
		Example: `  allot drain n1 --deadline 10m
  allot drain n1 n2 --at 2030-01-31T09:00Z --until 2030-01-31T13:00Z --reason "new firmware"
  allot drain n1 --until +2h`,
		Args:              takesNodes,
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	flags := addClientFlags(cmd)
	var drain schemas.Drain
	var deadline int64
	cmd.Flags().Var(timeFlag{&drain.From}, "at", "begin at this `TIME`, like 2030-01-31T09:00Z or +2h (default now)")
	cmd.Flags().Var(timeFlag{&drain.Until}, "until", "resume at this `TIME`, written likewise")
	cmd.Flags().StringVar(&drain.Reason, "reason", "", "show this `TEXT` with the nodes, and to those who wait for them")
	cmd.Flags().Var((*secondsFlag)(&deadline), "deadline", "stop what still runs this `TIME` after the drain begins, like 10m; 0s for at once")
	cmd.RunE = func(cmd *cobra.Command, nodes []string) error {
		if cmd.Flags().Changed("deadline") {
			drain.DeadlineSeconds = &deadline
		}
		return flags.giveToNodes(cmd, nodes, func(node string) schemas.Event {
			order := drain
			order.Node = node
			return &order
		})
	}
	return cmd
}
