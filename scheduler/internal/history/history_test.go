package history

import (
	"testing"

	"example.com/allot/schemas"
)

func TestHistoryKeepsTheNewest(t *testing.T) {
	var h History
	for wait := range int64(250) {
		h.Add(Entry{At: schemas.Time(wait), WaitMS: wait + 1})
	}
	if entries := h.Entries(); len(entries) != Length || entries[0].WaitMS != 151 || entries[Length-1].WaitMS != 250 {
		t.Errorf("kept %v", entries)
	}
	if got, want := h.Summary(), (schemas.WaitSummary{Count: 100, P50: 200, P90: 240, P99: 249, Max: 250}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestHistogramIsCumulative(t *testing.T) {
	var h Histogram
	for _, wait := range []int64{0, 10, 11, 100_000_000} {
		h.Add(wait)
	}
	got := h.Cumulative()
	if b := got.Buckets; got.Count != 4 || got.SumMS != 100_000_021 || b[0].Count != 1 || b[1].Count != 2 || b[2].Count != 3 || b[len(b)-1].Count != 3 {
		t.Errorf("got %+v", got)
	}
}
