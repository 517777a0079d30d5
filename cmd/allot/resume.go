package main

import (
	"github.com/spf13/cobra"

	"example.com/allot/schemas"
)

func newResumeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "resume NODE...",
		Short: "Undo drains, and clear the nodes' records of faults",
		Long: `Give nodes work again: end their drains, withdraw those that are planned, and clear their records
of faults. Name up to 1,000 nodes, separated by spaces. It fails for a name that allot lacks.`,
		Example:           "  allot resume n1 n2",
		Args:              takesNodes,
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	flags := addClientFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, nodes []string) error {
		return flags.giveToNodes(cmd, nodes, func(node string) schemas.Event { return &schemas.Resume{Node: node} })
	}
	return cmd
}
