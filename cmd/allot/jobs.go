package main

import (
	"github.com/spf13/cobra"

	"example.com/allot/internal/cli/display"
	"example.com/allot/schemas"
)

func newJobsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "jobs [TEXT]",
		Short: "List apps, running or ended",
		Long: `List apps from allot's history, running or ended, the newest first. With TEXT, list only those
whose names contain it, in any letter case. Times are shown in your own zone.`,
		Example: `  allot jobs --user ana --since 1h
  allot jobs --state failed,cancelled --queue etl nightly`,
		Args:              takes("[TEXT]"),
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	q := addQueryFlags(cmd)
	q.addFilter("user", "only those of the user `NAME`")
	q.addFilter("queue", "only those at or below the queue `PATH`")
	q.addFilter("source", "only those of the source `NAME`")
	q.addFilter("state", "only those in these `STATES`, separated by commas: waiting, running, succeeded, failed, cancelled or unknown")
	q.addFilter("node", "only those that have had a container on this `NODE`")
	q.addFilter("since", "only those that had not ended by this `TIME`, like 1h (ago), 2030-01-31 (UTC), or in RFC 3339")
	q.addLimit(50)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		filters, err := q.filters()
		if err != nil {
			return err
		}
		if len(args) > 0 {
			filters.Set("search", args[0])
		}
		apps, err := listHistory[schemas.HistoryApp](q, "apps", filters)
		if err != nil {
			return err
		}
		q.warnOfLag(apps.History)
		q.sayIfMore(apps.Next != "", "apps")
		if q.json {
			return display.JSON(cmd.OutOrStdout(), apps)
		}
		return display.Jobs(cmd.OutOrStdout(), apps.Items, apps.History.AsOf)
	}
	return cmd
}
