package main

import (
	"errors"
	"fmt"
	"net/url"
	"strconv"

	"github.com/spf13/cobra"

	"example.com/allot/internal/cli/display"
	"example.com/allot/schemas"
)

func newShowCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "show APP [ID]",
		Short: "Print an app's requests and containers, and how each ended",
		Long: `Print an app from allot's history, running or ended: its requests, and each attempt of its
containers with its node, times, exit code or signal, peak memory and message.
With ID, only that request's containers are listed.`,
		Example: `  allot show etl-42
  allot show etl-42 --status failed --json`,
		Args: takes("APP", "[ID]"),
	}
	q := addQueryFlags(cmd)
	q.addFilter("status", "only the containers with this `STATUS`, like failed")
	q.addSource(cmd)
	q.addLimit(maxPageSize)
	number := cmd.Flags().Int64("number", 0, "show an earlier app of that name, by the number `N` that show lists for it")
	cmd.ValidArgsFunction = q.completeApp
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		filters, err := q.filters()
		if err != nil {
			return err
		}
		found, err := q.findApp(args[0], *number)
		if err != nil {
			return err
		}
		if len(args) == 2 {
			filters.Set("request", args[1])
		}
		id := strconv.FormatInt(found.App.ID, 10)
		requests, err := listHistory[schemas.HistoryRequest](q, "requests", url.Values{"app_id": {id}, "order": {"asc"}})
		if err != nil {
			return err
		}
		filters.Set("app_id", id)
		filters.Set("order", "asc")
		containers, err := listHistory[schemas.HistoryContainer](q, "containers", filters)
		if err != nil {
			return err
		}
		q.warnOfLag(containers.History)
		q.sayIfMore(requests.Next != "", "requests")
		q.sayIfMore(containers.Next != "", "containers")
		job := display.Job{HistoryAppDetail: *found, Requests: requests.Items, Containers: containers.Items}
		if found.App.Waiting > 0 {
			_ = display.Linef(cmd.ErrOrStderr(), "To see why it waits: allot explain %s%s", shellWord(found.App.Name), flagWords("source", found.App.Source))
		}
		if q.json {
			return display.JSON(cmd.OutOrStdout(), job)
		}
		return job.Write(cmd.OutOrStdout())
	}
	return cmd
}

// findApp returns the latest app of a name, unless it is given the number of another.
func (q *queryFlags) findApp(name string, number int64) (*schemas.HistoryAppDetail, error) {
	if name == "" {
		return nil, usagef("APP is empty")
	}
	err := checkSources(q.cmd, "source")
	if err != nil {
		return nil, err
	}
	query := nameQuery(schemas.AppName{Source: q.source, Name: name})
	if number != 0 {
		query = url.Values{"id": {strconv.FormatInt(number, 10)}}
	}
	var found schemas.HistoryAppDetail
	err = q.getHistory("app", query, &found)
	switch {
	case errors.Is(err, errNotInAPI):
		return nil, fmt.Errorf("%w\nTo search by a part of the name: allot jobs TEXT%s", err, sourceHint(q.source, "--source"))
	case err == nil && number != 0 && found.App.Name != name:
		return nil, fmt.Errorf("app number %d is %q, and not %q", number, found.App.Name, name)
	}
	return &found, err
}
