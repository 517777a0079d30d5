package history

import (
	"testing"

	"pgregory.net/rapid"

	"example.com/allot/schemas"
)

func TestPostponeAddsEveryMillisecondOfOutageSince(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var list Outages
		var start, end schemas.Time
		away := map[schemas.Time]bool{}
		for range rapid.IntRange(0, 8).Draw(t, "outages") {
			start += schemas.Time(rapid.IntRange(0, 9).Draw(t, "gap"))
			until := start + schemas.Time(rapid.IntRange(1, 6).Draw(t, "length"))
			list.Add(start, until)
			for at := start; at < until; at++ {
				away[at] = true
			}
			end = max(end, until)
		}
		for since := range end + 2 {
			want := since
			for at := range away {
				if at >= since {
					want++
				}
			}
			if got := list.Postpone(since); got != want || list.End() != end {
				t.Fatalf("%v puts %d off until %d, want %d", list, since, got, want)
			}
		}
	})
}

func TestJoiningOldOutagesNeverBringsATimeoutForward(t *testing.T) {
	const count, period, length = mostOutages + 50, 10, 3
	var list Outages
	for i := range schemas.Time(count) {
		list.Add(i*period, i*period+length)
	}
	if len(list) != mostOutages {
		t.Errorf("%d outages are kept", len(list))
	}
	for i := range schemas.Time(count) {
		got, exact := list.Postpone(i*period), i*period+(count-i)*length
		if joined := i > 0 && i < count-mostOutages; got < exact || got > exact && !joined {
			t.Fatalf("the start of outage %d is put off until %d, and exactly until %d", i, got, exact)
		}
	}
}
