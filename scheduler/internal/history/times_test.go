package history_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"example.com/allot/scheduler/internal/history"
	"example.com/allot/schemas"
)

func TestTimesKnowsItsEarliest(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	var bag history.Times
	var plain []schemas.Time
	for range 5000 {
		if len(plain) > 0 && random.IntN(2) == 0 {
			at := random.IntN(len(plain))
			bag.Remove(plain[at])
			plain = slices.Delete(plain, at, at+1)
		} else {
			plain = append(plain, schemas.Time(random.IntN(40)))
			bag.Add(plain[len(plain)-1])
		}
		if got, found := bag.Earliest(); found != (len(plain) > 0) || found && got != slices.Min(plain) {
			t.Fatalf("got %d, %v of %v", got, found, plain)
		}
	}
}
