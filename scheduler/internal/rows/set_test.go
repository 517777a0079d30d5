package rows

import (
	"slices"
	"testing"
)

func TestASetGoesOnFromWhereTakeStopped(t *testing.T) {
	var s Set[int32]
	for _, id := range []int32{200, 3, 64, 63} {
		s.Add(id)
	}
	if !s.Remove(64) || s.Remove(64) || s.Remove(1000) {
		t.Error("Remove does not say what was in the set")
	}
	first, _ := s.Take()
	s.Add(1)
	second, _ := s.Take()
	if rest := slices.Collect(s.Drain); first != 3 || second != 63 || !slices.Equal(rest, []int32{1, 200}) {
		t.Errorf("got %d, %d and %v; want 3, 63 and [1 200]", first, second, rest)
	}
}
