package consumers

import (
	"testing"

	"example.com/allot/schemas"
)

func TestAWatchForgetsAnEarlierAppOfTheName(t *testing.T) {
	for _, id := range []string{"", "report"} {
		w := &Watch{app: "etl", id: id, done: map[string]*schemas.Done{}, open: map[string]bool{}}
		w.follow(&schemas.Done{Header: schemas.Header{Seq: 1}, App: "etl", Request: "report", Succeeded: 1})
		if len(w.done) != 1 {
			t.Fatalf("watching %q: the done was not seen", id)
		}
		w.follow(&schemas.Accept{Header: schemas.Header{Seq: 2}, App: "etl", Request: "extract", NewApp: true})
		if len(w.done) != 0 {
			t.Errorf("watching %q: the earlier app's report counts for the new app", id)
		}
	}
}
