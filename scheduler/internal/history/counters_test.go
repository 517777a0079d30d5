package history

import (
	"reflect"
	"slices"
	"testing"

	"example.com/allot/internal/wire"
	"example.com/allot/scheduler/internal/resource"
	"example.com/allot/schemas"
)

func TestCountersSortEndsByTheirStatus(t *testing.T) {
	var x Counters
	for _, status := range []schemas.Status{
		schemas.StatusSucceeded, schemas.StatusFailed, schemas.StatusLost, schemas.StopPreempted, schemas.StopPreempted,
		schemas.StatusKilled, schemas.StopCancelled, schemas.StopDrained, schemas.StopGang, schemas.StopOverran,
	} {
		x.CountEnd(status, resource.Of(3, 1, 0, 2), 10)
	}
	if want := (schemas.QueueTotals{Succeeded: 1, Failed: 1, Lost: 1, Preempted: 2, Killed: 5}); x.Containers != want {
		t.Errorf("got %+v, want %+v", x.Containers, want)
	}
	if !slices.Equal(x.PreemptedMS[:4], []float64{60, 20, 0, 40}) {
		t.Errorf("preempted %v", x.PreemptedMS)
	}
}

func TestEveryCounterIsStored(t *testing.T) {
	x := Counters{PreemptedMS: []float64{1.5, 2}}
	for wait := range int64(Length + 7) {
		x.Latest.Add(Entry{At: schemas.Time(3 * wait), WaitMS: wait})
		x.Waits.Add(wait * wait)
	}
	// Reflection gives a number of its own also to a total that is added later.
	number := int64(0)
	for _, totals := range []any{&x.Containers, &x.Locality, &x.Apps, &x.FirstWaits} {
		for _, total := range reflect.ValueOf(totals).Elem().Fields() {
			number++
			total.SetInt(number)
		}
	}
	var c wire.Codec
	x.Code(&c, nil, true)
	var back Counters
	back.Code(&wire.Codec{Data: c.Data, Reading: true}, nil, true)
	if !reflect.DeepEqual(back, x) {
		t.Errorf("read %+v, want %+v", back, x)
	}
}
