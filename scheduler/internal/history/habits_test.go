package history

import (
	"testing"

	"example.com/allot/schemas"
)

func TestHandicapGrowsWithTheSquareRootOfTheEstimateUpToADay(t *testing.T) {
	var unlearned *Habits
	for expected, hours := range map[schemas.Duration]schemas.Duration{schemas.Hour: 10, 4 * schemas.Hour: 20, 0: 48, 30 * schemas.Day: 48} {
		if got := unlearned.Handicap("ana", expected) / schemas.Hour; got != hours {
			t.Errorf("an estimate of %v gives %d hours, want %d", expected, got, hours)
		}
	}
}

func TestHabitsFollowEachUsersLatestRuns(t *testing.T) {
	var h Habits
	wantHours := func(user string, want schemas.Duration) {
		t.Helper()
		if got := h.Handicap(user, 16*schemas.Hour) / schemas.Hour; got != want {
			t.Errorf("%s has %d hours, want %d", user, got, want)
		}
	}
	// Two runs that take no time leave a quarter of the estimate.
	h.Learn("ana", schemas.Hour, 0)
	h.Learn("ana", schemas.Hour, 0)
	wantHours("ana", 20)
	wantHours("bo", 40)
	for range 16 {
		h.Learn("ana", schemas.Hour, schemas.Day)
	}
	wantHours("ana", 40)
}
