package main

import (
	"net/url"

	"example.com/allot/internal/cli/display"
	"example.com/allot/schemas"
)

// getHistory decodes the answer to a path below /api/v1/history. Before a command's first question it lets
// history take in what has just happened, so that a script sees the job that it has waited for.
func (q *queryFlags) getHistory(path string, query url.Values, into any) error {
	if !q.caughtUp {
		if err := q.get(q.cmd.Context(), "history?catch_up=true", new(schemas.HistoryStatus)); err != nil {
			return err
		}
		q.caughtUp = true
	}
	return q.get(q.cmd.Context(), "history/"+path+"?"+query.Encode(), into)
}

// listHistory joins the pages of a list, up to the limit.
func listHistory[T any](q *queryFlags, list string, query url.Values) (all schemas.HistoryPage[T], _ error) {
	all.Items = []T{}
	for {
		var page schemas.HistoryPage[T]
		q.limitPage(query, len(all.Items))
		if err := q.getHistory(list, query, &page); err != nil {
			return all, err
		}
		all.Items, all.Next, all.History = append(all.Items, page.Items...), page.Next, page.History
		if page.Next == "" || q.isFull(len(all.Items)) {
			return all, nil
		}
		query.Set("after", page.Next)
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
