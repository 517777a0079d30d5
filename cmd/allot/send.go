package main

import (
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"example.com/allot/internal/cli/lines"
	"example.com/allot/internal/client/producers"
	"example.com/allot/schemas"
)

func newSendCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "send [FILE|-]",
		Short: "Write events to their topics",
		Long: `Read events as JSON Lines, from FILE or standard input, and write each to its topic with its key.
It sends as it reads, so it can sit at the end of a pipe. Events with one key keep their order.
A config, drain or resume is written after the lines above it and before those below.

An invalid line is reported and skipped, the others are sent, and the exit status is 1.
Of an invalid outcome, the container and status are still sent if they can be read.
If a write fails for 30 seconds, it stops, and names the line up to which everything was sent.`,
		Example: `  allot send events.jsonl
  echo '{"type":"drain","node":"n1"}' | allot send --kafka localhost:9092`,
		Args: takes("[FILE]"),
	}
	brokers := addBrokerFlags(cmd)
	source := cmd.Flags().String("source", "", "send requests, cancels, updates and finishes to the topic of the source `NAME`")
	unknown := cmd.Flags().String("unknown-fields", string(schemas.UnknownFieldsStrict), "`RULE` for a line with an unknown field: strict skips it, and ignore sends it for serve to judge")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := refuseEmpty(cmd, "source"); err != nil {
			return err
		}
		rule := schemas.UnknownFields(strings.ToLower(*unknown))
		if rule != schemas.UnknownFieldsStrict && rule != schemas.UnknownFieldsIgnore {
			return usagef("--unknown-fields must be strict or ignore")
		}
		name, in := "standard input", cmd.InOrStdin()
		if len(args) == 1 && args[0] != "-" {
			file, err := os.Open(args[0])
			if err != nil {
				return err
			}
			defer file.Close()
			name, in = args[0], file
		}
		link, err := brokers.dial(cmd)
		if err != nil {
			return err
		}
		defer link.Log.Close()
		producer := producers.New(link)
		producer.Source = *source
		advice := ""
		sent, err := lines.Send(cmd.Context(), producer, in, rule, func(line int, err error) {
			if schemas.Leniently(nil, err) != nil {
				advice = "\nIf the configuration has unknown_fields: ignore, give --unknown-fields ignore"
			}
			cmd.PrintErrf("%s: line %d: %v\n", name, line, err)
		})
		switch {
		case err != nil && sent.Events > 0:
			return fmt.Errorf("sent %s through line %d, then: %w", name, sent.Through, err)
		case err != nil:
			return err
		case sent.Invalid > 0:
			return fmt.Errorf("events sent: %d; invalid lines skipped: %d%s", sent.Events, sent.Invalid, advice)
		}
		cmd.PrintErrf("events sent: %d\n", sent.Events)
		return nil
	}
	return cmd
}
