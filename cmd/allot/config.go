package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"example.com/allot/internal/cli/display"
	"example.com/allot/internal/config"
)

func newConfigCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "config",
		Short: "Check, apply or import a configuration",
		Example: `  allot config check allot.yaml
  allot config apply allot.yaml
  allot config import capacity-scheduler.xml > allot.yaml`,
		// Without Args and RunE, cobra answers an unknown subcommand with help and status 0.
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			return usagef("config needs a subcommand: check, apply or import")
		},
	}
	cmd.AddCommand(newConfigCheckCommand(), newConfigApplyCommand(), newConfigImportCommand())
	return cmd
}

func newConfigCheckCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "check FILE",
		Short: "Check a configuration file, and list its leaf queues",
		Long: `Check a configuration file as serve would, and list its leaf queues. It needs no broker.
A mistake is named with its line, and makes the exit status 1.`,
		Example: `  allot config check allot.yaml
  allot config check allot.yaml --json`,
		Args: takes("FILE"),
		RunE: func(cmd *cobra.Command, args []string) error {
			loaded, err := config.Load(args[0])
			if err != nil {
				return err
			}
			leaves := loaded.Leaves()
			if asJSON {
				return display.JSON(cmd.OutOrStdout(), map[string][]string{"leaves": leaves})
			}
			if len(leaves) == 0 {
				leaves = []string{"none until they are created on first use"}
			}
			_, err = fmt.Fprintf(cmd.OutOrStdout(), "%s is valid (hash %s). Leaf queues:\n  %s\n",
				args[0], loaded.Hash(), strings.Join(leaves, "\n  "))
			return err
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, `print {"leaves":[full paths]}`)
	return cmd
}
