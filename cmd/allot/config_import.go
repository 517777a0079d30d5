package main

import (
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"example.com/allot/internal/config/yarn"
)

func newConfigImportCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "import FILE",
		Short: "Turn YARN's scheduler XML into a configuration",
		Long: `Turn YARN's capacity-scheduler.xml or fair-scheduler.xml into a configuration, on standard output.
Standard error lists what was assumed, and each setting that was not carried over as it stands.`,
		Example: "  allot config import capacity-scheduler.xml > allot.yaml",
		Args:    takes("FILE"),
		RunE: func(cmd *cobra.Command, args []string) error {
			file, err := os.Open(args[0])
			if err != nil {
				return err
			}
			defer file.Close()
			data, err := io.ReadAll(io.LimitReader(file, yarn.MaxBytes+1))
			if err != nil {
				return err
			}
			yaml, notes, err := yarn.Import(args[0], data)
			if err != nil {
				return err
			}
			for _, note := range notes {
				fmt.Fprintf(cmd.ErrOrStderr(), "%s: %s\n", args[0], note)
			}
			_, err = cmd.OutOrStdout().Write(yaml)
			return err
		},
	}
}
