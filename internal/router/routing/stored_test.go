package routing_test

import (
	"bytes"
	"errors"
	"reflect"
	"slices"
	"testing"

	"example.com/allot/internal/router/routing"
	"example.com/allot/schemas"
)

// snapshotOf returns a whole snapshot, a record to a part.
func snapshotOf(r *routing.Router) (parts [][]byte) {
	snapshot := r.BeginSnapshot()
	for {
		part, last := snapshot.Next(1)
		parts = append(parts, part)
		if last {
			return parts
		}
	}
}

func restored(t testing.TB, parts [][]byte) *routing.Router {
	t.Helper()
	r := routing.New()
	for i, part := range parts {
		last, err := r.Restore(part)
		if err != nil || last != (i == len(parts)-1) {
			t.Fatalf("part %d of %d: last is %v, and the error %v", i+1, len(parts), last, err)
		}
	}
	return r
}

// expectSameState goes by the records of a snapshot, whose order of apps means nothing, and by the sums that are not in them.
func expectSameState(t testing.TB, got, want *routing.Router) {
	t.Helper()
	state := func(r *routing.Router) [][]byte {
		return slices.SortedFunc(slices.Values(snapshotOf(r)), bytes.Compare)
	}
	if a, b := state(got), state(want); !reflect.DeepEqual(a, b) {
		t.Fatalf("the state is\n%q\nand should be\n%q", a, b)
	}
	if a, b := got.Cells(), want.Cells(); !slices.Equal(a, b) || got.Waiting() != want.Waiting() {
		t.Fatalf("the cells are %+v, and should be %+v", a, b)
	}
}

// replay applies a round, and checks that it gives the same bytes again.
func replay(t testing.TB, r *routing.Router, round routing.Result) {
	t.Helper()
	again, err := r.Apply(round.Time, round.Effects)
	if err != nil {
		t.Fatal(err)
	}
	if !slices.Equal(outputOf(again.Forwards, again.Results), outputOf(round.Forwards, round.Results)) {
		t.Fatalf("a round gave %+v, and then %+v", round, again)
	}
}

func TestALaterVersionIsToldFromDamage(t *testing.T) {
	unknown := []byte{126}
	_, effectErr := routing.New().Apply(epoch, unknown)
	_, recordErr := routing.New().Restore(unknown)
	if !errors.Is(effectErr, schemas.ErrLaterVersion) || !errors.Is(recordErr, schemas.ErrLaterVersion) {
		t.Fatalf("got %v and %v", effectErr, recordErr)
	}

	f := started(t, "eu")
	f.send(request("a", "r"))
	f.run(1)
	if _, err := routing.New().Apply(epoch, f.last.Effects); err == nil || errors.Is(err, schemas.ErrLaterVersion) {
		t.Fatalf("a round without those before it gave %v", err)
	}
	whole := slices.Concat(snapshotOf(f.router)...)
	for size := range len(whole) {
		if last, _ := routing.New().Restore(whole[:size]); last {
			t.Fatalf("%d of a snapshot's %d bytes passed for all of it", size, len(whole))
		}
	}
}
