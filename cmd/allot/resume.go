package main

import (
	"github.com/spf13/cobra"

	"example.com/allot/schemas"
)

func newResumeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:               "resume NODE...",
		Short:             "Undo drains, and clear the nodes' records of faults",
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
