package main

import (
	"net/url"
	"strconv"

	"github.com/spf13/cobra"

	"example.com/allot/internal/cli/display"
)

// maxPageSize is the most that the API gives at once.
const maxPageSize = 1000

// queryFlags are the flags of the commands that list what the HTTP API knows.
type queryFlags struct {
	*apiFlag
	cmd  *cobra.Command
	json bool
	// limit is 0 for all.
	limit uint
	// filterNames has the flags that are passed on as parameters of the same names.
	filterNames []string
	// caughtUp says that history has been given its time to catch up.
	caughtUp bool
}

func addQueryFlags(cmd *cobra.Command) *queryFlags {
	q := &queryFlags{apiFlag: addAPIFlag(cmd), cmd: cmd}
	cmd.Flags().BoolVar(&q.json, "json", false, "print JSON")
	return q
}

// addFilter adds a flag that reads no variable, since one that is set for submit or the agent would hide rows unasked.
func (q *queryFlags) addFilter(name, usage string) {
	q.cmd.Flags().String(name, "", usage)
	withoutVariable(q.cmd, name)
	q.filterNames = append(q.filterNames, name)
}

func (q *queryFlags) addLimit(rows uint) {
	q.cmd.Flags().UintVar(&q.limit, "limit", rows, "print at most `N` rows; 0 for all")
}

func (q *queryFlags) filters() (url.Values, error) {
	query := url.Values{}
	for _, name := range q.filterNames {
		if value := q.cmd.Flag(name).Value.String(); value != "" {
			query.Set(name, value)
		}
	}
	return query, refuseEmpty(q.cmd, q.filterNames...)
}

func (q *queryFlags) isFull(rows int) bool { return q.limit > 0 && uint(rows) >= q.limit }

// limitPage makes a query ask for as many rows as the limit leaves after those that the caller has.
func (q *queryFlags) limitPage(query url.Values, have int) {
	wanted := uint(maxPageSize)
	if q.limit > 0 {
		wanted = min(wanted, q.limit-uint(have))
	}
	query.Set("limit", strconv.FormatUint(uint64(wanted), 10))
}

func (q *queryFlags) sayIfMore(more bool, things string) {
	if more {
		_ = display.Linef(q.cmd.ErrOrStderr(), "Only the first %d of the %s are shown. For all of them: --limit 0", q.limit, things)
	}
}
