package resource

import (
	"maps"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"example.com/allot/internal/wire"
	"example.com/allot/schemas"
)

// array is what a Vector must behave as, whether or not its amounts all lie inline.
type array [schemas.MaxResources]int64

func arrayOf(v Vector) (a array) {
	for i := range a {
		a[i] = v.At(i)
	}
	return a
}

// drawArray gives a few small amounts at any positions, so that two arrays often fit or cancel.
func drawArray(t *rapid.T, least int64) (a array) {
	positions := rapid.SampledFrom([]int{0, 1, inline - 1, inline, inline + 1, len(a) - 1})
	for _, i := range rapid.SliceOfN(positions, 0, 5).Draw(t, "positions") {
		a[i] = rapid.Int64Range(least, 6).Draw(t, "amount")
	}
	return a
}

func TestVectorArithmeticAgreesWithArrays(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		a, b := drawArray(t, 0), drawArray(t, 0)
		v, w := Of(a[:]...), Of(b[:]...)
		var sum, difference, larger, thrice array
		for i := range a {
			sum[i], difference[i], larger[i], thrice[i] = a[i]+b[i], a[i]-b[i], max(a[i], b[i]), a[i]+3*b[i]
		}
		added, changed, withLast := v, v, a
		added.Add(w, 3)
		changed.Set(len(a)-1, 99)
		withLast[len(a)-1] = 99
		for name, c := range map[string]struct {
			got  Vector
			want array
		}{
			"Plus": {v.Plus(w), sum}, "Minus": {v.Minus(w), difference}, "Max": {v.Max(w), larger},
			"Add": {added, thrice}, "Set": {changed, withLast}, "there and back": {v.Plus(w).Minus(w), a},
			"the original of those copies": {v, a}, "their operand": {w, b},
		} {
			if arrayOf(c.got) != c.want || !c.got.Equal(Of(c.want[:]...)) || c.got.Equal(v) != (c.want == a) {
				t.Fatalf("%s is %v, want %v", name, arrayOf(c.got), c.want)
			}
			if isInline := (array{c.want[0], c.want[1], c.want[2]}) == c.want; isInline != (c.got.Len() == inline) {
				t.Fatalf("%s, which is %v, has length %d", name, c.want, c.got.Len())
			}
		}
	})
}

func TestFittingAgreesWithArrays(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		// Room is negative on a node that has shrunk.
		size, room := drawArray(t, 0), drawArray(t, -2)
		copies := rapid.Int64Range(0, 3).Draw(t, "copies")
		lacking, times, named := -1, int64(1<<30), uint16(0)
		for i, amount := range slices.Backward(size[:]) {
			room[i] += copies * amount
			if amount == 0 {
				continue
			}
			named |= 1 << i
			times = min(times, max(room[i]/amount, 0))
			if amount > room[i] {
				lacking = i
			}
		}
		v, w := Of(size[:]...), Of(room[:]...)
		if v.Lacking(w) != lacking || v.Fits(w) != (lacking < 0) || v.Times(w) != int(times) {
			t.Fatalf("%v in %v: lacking %d, fits %v, %d times", size, room, v.Lacking(w), v.Fits(w), v.Times(w))
		}
		if v.Named() != named || v.IsZero() != (named == 0) {
			t.Fatalf("%v: named %b, zero %v", size, v.Named(), v.IsZero())
		}
	})
}

func TestLaterResourcesCountInSharesAndProportions(t *testing.T) {
	v := Of(12, 6, 0, 30, 18)
	if position, share := v.Dominant(Of(100, 100, 100, 0, 20)); position != 4 || share != (Ratio{18, 20}) {
		t.Errorf("the dominant share is %v, at %d", share, position)
	}
	if got := arrayOf(v.Proportions()); got != (array{2, 1, 0, 5, 3}) {
		t.Errorf("the proportions are %v", got)
	}
}

func TestBacklogSumsLaterResources(t *testing.T) {
	var b Backlog
	b.Add(Of(1, 2), 1)
	b.Add(Of(1, 1, 0, 0, 5), 10)
	b.Add(Of(1, 1, 0, 0, 5), -3)
	if got := arrayOf(b.Vector()); got != (array{8, 9, 0, 0, 35}) {
		t.Errorf("got %v", got)
	}
}

func TestMeterKeepsTheSumsOfLaterResourcesWhenStored(t *testing.T) {
	names := append(NewNames(), "gpu", "fpga", "disk")
	size := names.Vector(schemas.Resources{schemas.VCores: 1, "disk": 5})
	var m, restored Meter
	m.Change(1000, size, 2)
	m.Change(4000, size, -2)
	var c wire.Codec
	m.CodeSum(&c, nil)
	restored.CodeSum(&wire.Codec{Data: c.Data, Reading: true}, nil)
	restored.Change(5000, size, 1)

	got := schemas.ResourceSeconds{}
	restored.AddSeconds(got, names, 6000)
	if want := (schemas.ResourceSeconds{schemas.VCores: 7, "disk": 35}); !maps.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestThreeResourcesNeedNoAllocation(t *testing.T) {
	v, size := Of(8, 8, 8), Of(1, 2, 3)
	if count := testing.AllocsPerRun(10, func() { v = v.Plus(size).Max(size).Minus(size) }); count > 0 {
		t.Errorf("%v allocations", count)
	}
}
