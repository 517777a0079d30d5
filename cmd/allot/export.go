package main

import (
	"time"

	"github.com/spf13/cobra"

	"example.com/allot/internal/sim/export"
	"example.com/allot/internal/when"
	"example.com/allot/schemas"
)

func newExportCommand() *cobra.Command {
	var from, to string
	var options export.Options
	cmd := &cobra.Command{
		Use:   "export",
		Short: "Print a period of the topics as a trace for allot simulate",
		Long: `Print the nodes, and the work of a period with its real run times, as a trace for allot simulate.
What still waits gets a guessed time. Payloads and tags are left out.`,
		Example: `  allot export --from 24h > day.jsonl
  allot export --kafka localhost:9092 --from 2026-01-31T09:00:00Z --to 2026-01-31T17:00:00Z > day.jsonl
  allot simulate --trace day.jsonl --config now.yaml --config next.yaml`,
		Args: takes(),
	}
	brokers := addBrokerFlags(cmd)
	cmd.Flags().StringVar(&from, "from", "", "the period's start: a `TIME` in RFC 3339, a date in UTC, or how long ago, like 24h (default all that the topics hold)")
	cmd.Flags().StringVar(&to, "to", "", "the period's end, a `TIME` written likewise (default now)")
	cmd.Flags().StringSliceVar(&options.Sources, "source", nil, "also read the requests of the sources with these `NAMES`")
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		if options.From, err = parseMoment("--from", from, 0); err != nil {
			return err
		}
		if options.To, err = parseMoment("--to", to, schemas.MaxTime); err != nil {
			return err
		}
		switch {
		case options.From >= options.To:
			return usagef("--from must be before --to")
		case options.From > schemas.Time(time.Now().UnixMilli()):
			return usagef("--from is in the future")
		}
		link, err := brokers.dial(cmd)
		if err != nil {
			return err
		}
		defer link.Log.Close()
		tally, err := export.Write(cmd.Context(), link, options, cmd.OutOrStdout())
		printExportTally(cmd, tally)
		return err
	}
	return cmd
}

func parseMoment(flag, text string, unset schemas.Time) (schemas.Time, error) {
	if text == "" {
		return unset, nil
	}
	at, ok := when.ParseTime(text, time.Now())
	if !ok {
		return 0, usagef("%s is %q; want %s", flag, text, when.Forms)
	}
	return at, nil
}

func printExportTally(cmd *cobra.Command, tally export.Tally) {
	if tally.Requests > 0 {
		cmd.PrintErrf("Exported nodes: %d, requests: %d, containers: %d\n", tally.Nodes, tally.Requests, tally.Containers)
	}
	for _, gap := range []struct {
		count int
		what  string
	}{
		{tally.Unfinished, "Containers that still run, and have their time so far"},
		{tally.Backlog, "Containers that have not started, and have a guessed run time"},
		{tally.Withdrawn, "Containers left out because they were cancelled before they started, are held, or are not yet due"},
		{tally.Expired, "Containers left out because the topics no longer hold their request's accept"},
		{tally.Unseen, "Requests left out because they have expired or are on the topic of a --source that was not given"},
		{tally.Unreadable, "Decisions that could not be read"},
	} {
		if gap.count > 0 {
			cmd.PrintErrf("%s: %d\n", gap.what, gap.count)
		}
	}
}
