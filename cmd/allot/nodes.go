package main

import (
	"strconv"

	"github.com/spf13/cobra"

	"example.com/allot/internal/cli/display"
	"example.com/allot/schemas"
)

func newNodesCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "nodes [TEXT]",
		Short: "List the nodes, with their state and use",
		Long: `List the nodes, with their state and how much of each resource is used.
With TEXT, list only those whose names contain it.`,
		Example: `  allot nodes
  allot nodes --state faulty --json`,
		Args:              takes("[TEXT]"),
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	q := addQueryFlags(cmd)
	q.addFilter("state", "only those in this `STATE`: ready, silent, draining, faulty or lost")
	q.addLimit(maxPageSize)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		query, err := q.filters()
		if err != nil {
			return err
		}
		query.Set("sort", "name")
		if len(args) > 0 {
			query.Set("search", args[0])
		}
		nodes := schemas.Page[schemas.ListedNode]{Items: []schemas.ListedNode{}}
		for more := true; more; more = nodes.Next != 0 && !q.isFull(len(nodes.Items)) {
			var page schemas.Page[schemas.ListedNode]
			q.limitPage(query, len(nodes.Items))
			if err := q.get(cmd.Context(), "nodes?"+query.Encode(), &page); err != nil {
				return err
			}
			nodes.Items, nodes.Next = append(nodes.Items, page.Items...), page.Next
			query.Set("from", strconv.Itoa(page.Next))
		}
		q.sayIfMore(nodes.Next != 0, "nodes")
		if q.json {
			return display.JSON(cmd.OutOrStdout(), nodes)
		}
		return display.Nodes(cmd.OutOrStdout(), nodes.Items)
	}
	return cmd
}
