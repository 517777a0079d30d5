package share

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"example.com/allot/scheduler/internal/resource"
	"example.com/allot/schemas"
)

func TestDivideFindsTheLeastR(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		total := rapid.Int64Range(0, 60).Draw(t, "total")
		claims := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) Claim {
			return Claim{rapid.Int64Range(0, 6).Draw(t, "weight"), rapid.Int64Range(0, 15).Draw(t, "min"), rapid.Int64Range(0, 70).Draw(t, "max")}
		}), 0, 5).Draw(t, "claims")
		// Every weight divides 60, so shares change only at multiples of 1/60.
		want := make([]int64, len(claims))
		for sixtieths, sum := int64(0), int64(-1); sum < total && sixtieths <= 60*70; sixtieths++ {
			sum = 0
			for i, c := range claims {
				want[i] = min(max(c.Weight*sixtieths/60, c.Min), c.Max)
				sum += want[i]
			}
		}
		if got := Divide(total, claims); !slices.Equal(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}

func TestDivideLargeTotalsExactly(t *testing.T) {
	got := Divide(3<<58, []Claim{{Weight: 2_000_000, Max: resource.Unbounded}, {Weight: 1_000_000, Max: resource.Unbounded}})
	if want := []int64{2 << 58, 1 << 58}; !slices.Equal(got, want) {
		t.Fatalf("got %v, want %v", got, want)
	}
}

func TestNestedPercentagesAreRoundedOnce(t *testing.T) {
	bound := Everything()
	for _, percent := range []schemas.Percent{35_000_000, 60_000_000} {
		bound, _ = bound.Child(&schemas.Share{Percent: &percent}, schemas.VCores, 1)
	}
	if got := bound.Of(5); got != 1 {
		t.Fatalf("60%% of 35%% of 5 is %d, want 1", got)
	}
}
