package timer

import (
	"cmp"
	"maps"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"example.com/allot/schemas"
)

const idCount = 40

// tieOf runs against the ids, so that an order by id does not pass.
func tieOf(id int32) uint64 { return uint64(idCount - id) }

// model is a heap beside the map that it must agree with.
type model struct {
	heap  Heap[int32]
	times map[int32]schemas.Time
}

func drawID(t *rapid.T) int32 { return rapid.Int32Range(0, idCount-1).Draw(t, "id") }

func drawTime(t *rapid.T) schemas.Time { return schemas.Time(rapid.IntRange(0, 20).Draw(t, "time")) }

func (m *model) sorted() []int32 {
	return slices.SortedFunc(maps.Keys(m.times), func(a, b int32) int {
		return cmp.Or(cmp.Compare(m.times[a], m.times[b]), cmp.Compare(tieOf(a), tieOf(b)))
	})
}

func (m *model) set(t *rapid.T) {
	id := drawID(t)
	m.times[id] = drawTime(t)
	m.heap.Set(id, m.times[id], tieOf(id))
}

func (m *model) setNoLater(t *rapid.T) {
	id, at := drawID(t), drawTime(t)
	m.heap.SetNoLaterThan(id, at, tieOf(id))
	if earlier, set := m.times[id]; set {
		at = min(at, earlier)
	}
	m.times[id] = at
}

func (m *model) clear(t *rapid.T) {
	id := drawID(t)
	m.heap.Clear(id)
	delete(m.times, id)
}

// takeDue may stop early, which must leave the other timers set.
func (m *model) takeDue(t *rapid.T) {
	const delay = 3
	now, limit := drawTime(t), rapid.IntRange(1, idCount).Draw(t, "limit")
	want := slices.DeleteFunc(m.sorted(), func(id int32) bool { return m.times[id]+delay > now })
	var got []int32
	for id := range m.heap.Due(delay, now) {
		got = append(got, id)
		delete(m.times, id)
		if len(got) == limit {
			break
		}
	}
	if !slices.Equal(got, want[:min(limit, len(want))]) {
		t.Fatalf("%v came due, want up to %d of %v", got, limit, want)
	}
}

func (m *model) check(t *rapid.T) {
	for id := range int32(idCount) {
		want, wantSet := m.times[id]
		if got, set := m.heap.At(id); got != want || set != wantSet {
			t.Fatalf("timer %d is %d, %v; want %d, %v", id, got, set, want, wantSet)
		}
	}
	next := Never
	if len(m.times) > 0 {
		next = m.times[m.sorted()[0]] + 5
	}
	if m.heap.Next(5) != next || m.heap.Len() != len(m.times) {
		t.Fatalf("the next of %d timers is at %d, want %d", m.heap.Len(), m.heap.Next(5), next)
	}
}

func TestHeapAgreesWithAMap(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m := model{times: map[int32]schemas.Time{}}
		for range rapid.IntRange(0, 2*idCount).Draw(t, "timers") {
			m.set(t)
		}
		t.Repeat(map[string]func(*rapid.T){"set": m.set, "no later": m.setNoLater, "clear": m.clear, "due": m.takeDue, "": m.check})
	})
}
