package consumers

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"example.com/allot/schemas"
)

func TestAWatchForgetsAnEarlierAppOfTheName(t *testing.T) {
	for _, id := range []string{"", "report"} {
		w := &Watch{app: schemas.AppName{Name: "etl"}, id: id, done: map[string]*schemas.Done{}, open: map[string]bool{}}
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

func TestAWatchSeesOnlyItsSourcesAppOrOneThatItInherited(t *testing.T) {
	for source, want := range map[string]string{"": "[main old]", "red": "[old red]", "blue": "[]"} {
		w := &Watch{app: schemas.AppName{Source: source, Name: "etl"}, done: map[string]*schemas.Done{}, open: map[string]bool{}}
		w.follow(&schemas.Done{Header: schemas.Header{Seq: 1}, App: "etl", Request: "main"})
		w.follow(&schemas.Done{Header: schemas.Header{Seq: 2}, App: "etl", Source: "red", Request: "red"})
		w.follow(&schemas.Done{Header: schemas.Header{Seq: 3}, App: "etl", Source: "red", Inherited: true, Request: "old"})
		got := fmt.Sprint(slices.Sorted(maps.Keys(w.done)))
		if got != want {
			t.Errorf("the source %q sees %s, want %s", source, got, want)
		}
	}
}
