package resource

import (
	"math/big"
	"testing"

	"pgregory.net/rapid"
)

func TestRatiosAgreeWithBigNumbers(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		draw := func(least int64) int64 { return rapid.Int64Range(least, Unbounded).Draw(t, "number") }
		a, b, weightA, weightB, amount := Ratio{draw(0), draw(1)}, Ratio{draw(0), draw(1)}, draw(1), draw(1), draw(0)
		over := func(r Ratio, weight int64) *big.Rat {
			return new(big.Rat).Quo(big.NewRat(r.Part, r.Of), big.NewRat(weight, 1))
		}
		if got, want := a.CompareWeighted(weightA, b, weightB), over(a, weightA).Cmp(over(b, weightB)); got != want {
			t.Fatalf("CompareWeighted is %d, want %d", got, want)
		}
		floor := new(big.Int).Mul(big.NewInt(amount), big.NewInt(a.Part))
		if floor.Div(floor, big.NewInt(a.Of)); !floor.IsInt64() {
			floor.SetInt64(Unbounded)
		}
		if got := a.Floor(amount); got != floor.Int64() {
			t.Fatalf("Floor is %d, want %v", got, floor)
		}
	})
}

func TestBacklogComesBackExactlyFromBeyond64Bits(t *testing.T) {
	var b Backlog
	b.Add(Of(7), 1)
	for range 100 {
		b.Add(Of(1<<40), 1_000_000)
	}
	if got := b.At(0); got != mostBacklog {
		t.Fatalf("a huge backlog reads %d", got)
	}
	b.Add(Of(1<<40), -100_000_000)
	if got := b.At(0); got != 7 {
		t.Fatalf("got %d, want 7", got)
	}
}
