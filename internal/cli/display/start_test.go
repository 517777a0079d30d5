package display

import (
	"strings"
	"testing"

	"example.com/allot/schemas"
)

func TestEachRequestOfAnExplanationHasItsOwnStart(t *testing.T) {
	first, last := schemas.Time(90_000), schemas.Time(150_000)
	array := schemas.Wait{Request: "a", Reason: schemas.WaitRetryDelay, Because: "it pauses", Start: &schemas.Start{At: &first, InMS: new(int64(90_000)), AllAt: &last, Note: "if so"}}
	behind := array
	behind.Start = &schemas.Start{Unknown: schemas.StartNoEstimate, Note: "x\x1b runs"}
	var out strings.Builder
	if err := Explanation(&out, &schemas.Explanation{Waiting: []schemas.Wait{array, behind}}); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{"it pauses", "Starts  in 1m30s, at " + moment(first) + ", and the last at " + moment(last) + ", if so\n", `Starts  no time: x\x1b runs [no_estimate]`} {
		if !strings.Contains(out.String(), want) {
			t.Errorf("no %q in\n%s", want, &out)
		}
	}
}
