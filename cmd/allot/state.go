package main

import (
	"errors"
	"fmt"
	"path/filepath"

	"github.com/nats-io/nats.go"
	"github.com/spf13/cobra"

	"example.com/allot/internal/broker/connect"
	"example.com/allot/internal/cli/display"
	"example.com/allot/internal/engine"
	"example.com/allot/internal/service"
	"example.com/allot/internal/statefile"
)

func newStateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "state",
		Short:   "Back a cluster up, or move it to another broker",
		Example: "  allot state save monday.state\n  allot state restore monday.state --kafka localhost:9092",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			return usagef("state needs a subcommand: save or restore")
		},
	}
	cmd.AddCommand(newStateSaveCommand(), newStateRestoreCommand())
	return cmd
}

func newStateSaveCommand() *cobra.Command {
	options := service.Options{Listen: "127.0.0.1:0"}
	cmd := &cobra.Command{
		Use:   "save FILE",
		Short: "Write a cluster's state to a file",
		Long: `Write a cluster's state to a file that only you can read, since it holds payloads.
The cluster runs on undisturbed.

With --final the cluster first stops deciding, for good, and the events that it has not read go
into the file. That is for moving it to another broker. If it fails, run it again.`,
		Example: `  allot state save monday.state --kafka localhost:9092
  allot state save monday.state --data ./allot-data
  allot state save --final move.state`,
		Args: takes("FILE"),
	}
	brokers := addBrokerFlags(cmd)
	cmd.Flags().StringVar(&options.DataDir, "data", "", "`DIR` of an embedded broker that is not running")
	final := cmd.Flags().Bool("final", false, "first stop the cluster for good, and take its unread events along")
	// ALLOT_DATA names the folder of a serve that may be running, and a running one is dialled.
	withoutVariable(cmd, "data", "final")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		options.Broker, err = brokers.options(cmd)
		if err != nil {
			return err
		}
		if cmd.Flags().Changed("data") {
			if err := checkEmbeddedFlags(cmd, options); err != nil {
				return err
			}
		}
		saved, err := service.Save(cmd.Context(), options, args[0], *final)
		if err != nil {
			return explainSave(err, options)
		}
		cmd.PrintErrf("Saved the state up to seq %d.\n", saved.Seq)
		if *final {
			cmd.PrintErrf("The cluster has stopped for good. Unread events in the file: %d.\n", countEvents(&saved.State))
		}
		for _, note := range saved.Notes {
			cmd.PrintErrln(display.EscapeLines(note))
		}
		return nil
	}
	return cmd
}

func explainSave(err error, options service.Options) error {
	switch {
	case engine.Repairable(err) && !errors.Is(err, engine.ErrStopped):
		return fmt.Errorf("%w\nRun `allot repair` first", err)
	case options.Embeds() && options.DataDir == "" && (errors.Is(err, connect.ErrNoToken) || errors.Is(err, nats.ErrNoServers) || errors.Is(err, engine.ErrStopped)):
		return fmt.Errorf("%w\nIf `allot serve` is not running, name its folder with --data", err)
	}
	return err
}

func countEvents(state *statefile.State) (count int) {
	for _, input := range state.Unread {
		count += len(input.Events)
	}
	return count
}

func newStateRestoreCommand() *cobra.Command {
	options := service.Options{Listen: "127.0.0.1:0"}
	cmd := &cobra.Command{
		Use:   "restore FILE",
		Short: "Start an empty broker from a saved state",
		Long: `Start an empty broker, or a new --data folder, from a file that allot state save wrote.
Then run allot serve on it.

It refuses a damaged file, and a broker that has a journal. If it is interrupted, run it again.
Unless the file was saved with --final, stop the old cluster first: what that decided after the
save is forgotten.`,
		Example: `  allot state restore move.state --kafka localhost:9092
  allot state restore monday.state --data ./allot-data`,
		Args: takes("FILE"),
	}
	brokers := addBrokerFlags(cmd)
	addDataFlag(cmd, &options)
	addPartitionsFlag(cmd, &options.Partitions)
	flags := cmd.Flags()
	again := flags.Bool("again", false, "give this if a cluster has already run from this --final file, so that seq and attempts go on above those that it used")
	withoutVariable(cmd, "again")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		options.Broker, err = brokers.options(cmd)
		if err != nil {
			return err
		}
		if err := checkPartitionsFlag(cmd, options.Partitions, options.Broker); err != nil {
			return err
		}
		if err := checkEmbeddedFlags(cmd, options); err != nil {
			return err
		}
		state, err := statefile.Read(args[0])
		if err != nil {
			return err
		}
		if state.Prefix != brokers.prefix && !flags.Changed("topic-prefix") {
			return usagef("the cluster had the prefix %q, and its agents' folders keep to that; give --topic-prefix", state.Prefix)
		}
		stale := *again || !state.Final
		seq, err := service.Restore(cmd.Context(), options, state, stale)
		if err != nil {
			return err
		}
		cmd.PrintErrf("Restored. seq goes on from %d.\n", seq+1)
		if stale {
			cmd.PrintErrln("Whatever was decided or sent after the save is forgotten, so work may run twice.")
		}
		if state.Prefix != brokers.prefix {
			cmd.PrintErrf("The prefix was %q. An agent cannot take its running containers along to another.\n", state.Prefix)
		}
		cmd.PrintErrln(display.EscapeLines(afterRestore(options, brokers.prefix)))
		return nil
	}
	return cmd
}

// afterRestore names a new folder, since a bare `allot serve` would open another.
func afterRestore(options service.Options, prefix string) string {
	if !options.Embeds() {
		return "Start `allot serve` on this broker, and then the agents."
	}
	flags := flagWords("data", options.DataDir)
	if prefix != connect.DefaultPrefix {
		flags += flagWords("topic-prefix", prefix)
	}
	return fmt.Sprintf("Start `allot serve%s`, and then the agents.\nIt makes new logins, so give agents and tenants their new lines from %s.",
		flags, filepath.Join(options.DataDir, "logins"))
}
