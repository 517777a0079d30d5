package main

import (
	"net/url"
	"strconv"

	"github.com/spf13/cobra"

	"example.com/allot/internal/cli/display"
	"example.com/allot/schemas"
)

// mostInPage is the most that the API gives at once.
const mostInPage = 1000

// queryFlags are the flags of the commands that list what the HTTP API knows.
type queryFlags struct {
	*apiFlag
	cmd  *cobra.Command
	json bool
	// limit is 0 for all.
	limit uint
	// filterNames has the flags that are passed on as parameters of the same names.
	filterNames []string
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

// getPage asks for as many rows as the limit leaves after some.
func (q *queryFlags) getPage(path string, query url.Values, have int, into any) error {
	wanted := uint(mostInPage)
	if q.limit > 0 {
		wanted = min(wanted, q.limit-uint(have))
	}
	query.Set("limit", strconv.FormatUint(uint64(wanted), 10))
	return q.get(q.cmd.Context(), path+"?"+query.Encode(), into)
}

func (q *queryFlags) sayIfMore(more bool, things string) {
	if more {
		_ = display.Linef(q.cmd.ErrOrStderr(), "Only the first %d of the %s are shown. For all of them: --limit 0", q.limit, things)
	}
}

// warnOfLag passes over a lag that is shorter than the time in which a user reads the answer.
func (q *queryFlags) warnOfLag(history schemas.HistoryStatus) {
	const noticeableMS = 2000
	switch stderr := q.cmd.ErrOrStderr(); {
	case history.Problem != "":
		_ = display.Linef(stderr, "Warning: history is %s behind, and is not advancing: %s", display.Span(history.LagMS), history.Problem)
	case history.LagMS >= noticeableMS:
		_ = display.Linef(stderr, "Warning: history is %s behind.", display.Span(history.LagMS))
	}
}

// awaitHistory lets history take in what has just happened, so that a script sees the job that it has waited for.
func (q *queryFlags) awaitHistory() error {
	return q.get(q.cmd.Context(), "history?catch_up=true", new(schemas.HistoryStatus))
}
