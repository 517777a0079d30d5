package main

import (
	"github.com/spf13/cobra"

	"example.com/allot/schemas"
)

func newResumeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:               "resume NODE",
		Short:             "Undo a drain, and clear a node's record of faults",
		Example:           "  allot resume n1",
		Args:              takes("NODE"),
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	flags := addClientFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		resume := &schemas.Resume{Node: args[0]}
		return flags.give(cmd, resume, func(c *client) (*schemas.Answer, error) { return c.order(resume.Node, resume) })
	}
	return cmd
}
