package export

import (
	"testing"

	"example.com/allot/internal/client/consumers"
	"example.com/allot/schemas"
)

func TestACancelOfSomeIndexesLeavesTheRestInTheBacklog(t *testing.T) {
	h := newHistory(Options{To: 1000})
	h.takeResult(&consumers.Record{Decision: &schemas.Accept{App: "a", Request: "r"}})
	h.takeResult(&consumers.Record{Decision: &schemas.Answer{Event: "cancel", App: "a", Request: "r", Result: schemas.AnswerApplied}})
	h.takeEvent(&consumers.Record{Event: &schemas.Request{App: "a", ID: "r", Count: 5}})
	h.takeEvent(&consumers.Record{Event: &schemas.Cancel{App: "a", ID: "r", Indexes: []int{1, 3}}})
	r := h.requests[requestKey{schemas.AppName{Name: "a"}, "r"}]
	h.applyUpdates(r)
	h.describe(r)
	if h.Backlog != 3 || h.Withdrawn != 2 {
		t.Errorf("%d containers are kept, and %d withdrawn", h.Backlog, h.Withdrawn)
	}
}
