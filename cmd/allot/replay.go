package main

import (
	"errors"
	"fmt"
	"os"
	"runtime"

	"github.com/spf13/cobra"

	"example.com/allot/internal/config"
	"example.com/allot/internal/sim/replay"
	"example.com/allot/schemas"
)

func newReplayCommand() *cobra.Command {
	var configPath, metricsPath string
	var shards int
	cmd := &cobra.Command{
		Use:   "replay FILE|-",
		Short: "Schedule a file of events and print the decisions, with no broker",
		Long: `Schedule a file of events, or standard input, and print the decisions. It needs no broker.

The file has one JSON event on each line, and the events' times are the clock.
Invalid events go to standard error, and make the exit status 1.`,
		Example: `  allot replay events.jsonl
  allot replay - --config allot.yaml --metrics rollups.jsonl < events.jsonl`,
		Args: takes("FILE"),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if shards < 1 || shards > maxShards {
				return usagef("--shards must be from 1 to %d", maxShards)
			}
			options := replay.Options{
				Events: cmd.InOrStdin(), Name: "stdin", Shards: shards,
				Decisions: cmd.OutOrStdout(), Invalid: cmd.ErrOrStderr(),
			}
			if options.Config, err = loadConfigOrDefault(configPath); err != nil {
				return err
			}
			if args[0] != "-" {
				file, err := os.Open(args[0])
				if err != nil {
					return err
				}
				defer file.Close()
				options.Events, options.Name = file, args[0]
			}
			files := outputFiles{}
			defer func() { err = errors.Join(err, files.close()) }()
			files.protect(configPath)
			files.protectStreams(options.Events, options.Decisions)
			if options.Rollups, err = files.create("--metrics", metricsPath); err != nil {
				return err
			}
			invalid, err := replay.Run(cmd.Context(), options)
			if err == nil && invalid > 0 {
				err = fmt.Errorf("invalid events: %d", invalid)
			}
			return err
		},
	}
	cmd.Flags().StringVar(&configPath, "config", "", "configuration `FILE` that is in force from the start")
	cmd.Flags().IntVar(&shards, "shards", runtime.GOMAXPROCS(0), "prepare the events of a large round on `N` goroutines; the output is the same for any number")
	cmd.Flags().StringVar(&metricsPath, "metrics", "", "write the rollups to this `FILE`")
	return cmd
}

func loadConfigOrDefault(path string) (*schemas.Config, error) {
	if path == "" {
		return schemas.DefaultConfig(), nil
	}
	return config.Load(path)
}
