package main

import (
	"cmp"
	"time"

	"github.com/spf13/cobra"

	"example.com/allot/internal/cli/display"
	"example.com/allot/schemas"
)

func newUsageCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "usage",
		Short: "Sum the resources that containers held in a period",
		Long: `Sum, for every resource, the amount that containers held times the hours for which they held it.
Only the part of a container's time that lies in the period counts, whether or not it has ended.

A TIME is how long ago, like 7d, or the start of a date in UTC, like 2030-01-31, or in RFC 3339.`,
		Example: `  allot usage --from 7d
  allot usage --from 2030-01-01 --to 2030-02-01 --by queue,tag:team --csv > january.csv`,
		Args: takes(),
	}
	q := addQueryFlags(cmd)
	q.addFilter("from", "the `TIME` at which the period begins (default all that history keeps)")
	q.addFilter("to", "the `TIME` at which it ends (default now)")
	q.addFilter("by", "a row for each of these `GROUPS`: user, queue, partition, source or tag:KEY (default user)")
	q.addFilter("user", "only the user `NAME`")
	q.addFilter("queue", "only at or below the queue `PATH`")
	q.addFilter("source", "only the source `NAME`")
	asCSV := cmd.Flags().Bool("csv", false, "print CSV, with an apostrophe before a name that a spreadsheet would take for a formula")
	cmd.Flag("json").Usage = "print JSON, with seconds in place of hours"
	cmd.MarkFlagsMutuallyExclusive("csv", "json")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		query, err := q.filters()
		if err != nil {
			return err
		}
		query.Set("by", cmp.Or(query.Get("by"), "user"))
		var report schemas.UsageReport
		if err := q.getHistory("usage", query, &report); err != nil {
			return err
		}
		q.warnOfLag(report.History)
		if from := report.History.CompleteFrom; from != 0 && report.From <= from {
			_ = display.Linef(cmd.ErrOrStderr(), "Warning: history is complete only from %s.", time.UnixMilli(int64(from)).UTC().Format(time.RFC3339))
		}
		switch {
		case q.json:
			return display.JSON(cmd.OutOrStdout(), report)
		case *asCSV:
			return display.UsageCSV(cmd.OutOrStdout(), &report)
		}
		return display.Usage(cmd.OutOrStdout(), &report)
	}
	return cmd
}
