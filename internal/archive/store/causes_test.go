package store

import (
	"testing"

	"example.com/allot/internal/testkit/must"
	"example.com/allot/schemas"
)

func TestACauseIsKeptAndWhatIsSkippedDoesNotCountAgainstItsApp(t *testing.T) {
	at := func(seq uint64) schemas.Header { return schemas.Header{Seq: seq, Time: start} }
	s := add(t, open(t),
		&schemas.Accept{Header: at(1), App: "a", Request: "load", Count: 1, NewApp: true},
		&schemas.Accept{Header: at(2), App: "a", Request: "alert", Count: 1},
		&schemas.Done{Header: at(3), App: "a", Request: "load", Succeeded: 1},
		&schemas.Done{Header: at(4), App: "a", Request: "alert", Cancelled: 1, Cause: "no failure", Skipped: true},
	)
	view(t, s, start, func(v *View) {
		var id int64
		var state string
		v.one(`SELECT id, state FROM apps`, nil, &id, &state)
		page, err := v.Requests(id, Paging{Sort: "request", Limit: 1})
		must.OK(t, err)
		same(t, []any{state, page.Items[0].State, page.Items[0].Cause}, "[succeeded skipped no failure]")
	})
}
