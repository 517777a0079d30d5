package ordered

import (
	"slices"
	"testing"

	"pgregory.net/rapid"
)

type item struct {
	key, id int
	room    most
	entry   Entry[*item, most]
}

func (a *item) Before(b *item) bool { return a.key < b.key || a.key == b.key && a.id < b.id }

type most int

func (m most) Join(other most) most { return max(m, other) }

func TestTreeAgreesWithASortedSlice(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var tree Tree[*item, most]
		items := make([]*item, 40)
		for i := range items {
			items[i] = &item{id: i}
		}
		for range rapid.IntRange(1, 300).Draw(t, "steps") {
			it := rapid.SampledFrom(items).Draw(t, "item")
			if rapid.IntRange(0, 3).Draw(t, "action") == 0 {
				tree.Remove(&it.entry)
			} else {
				it.key, it.room = rapid.IntRange(0, 20).Draw(t, "key"), most(rapid.IntRange(0, 9).Draw(t, "room"))
				tree.Put(&it.entry, it, it.room)
			}
			need := most(rapid.IntRange(0, 9).Draw(t, "need"))
			want := slices.DeleteFunc(slices.Clone(items), func(it *item) bool { return !it.entry.Linked() || it.room < need })
			slices.SortStableFunc(want, func(a, b *item) int { return a.key - b.key })
			var forward []*item
			admits := func(m *most) bool { return *m >= need }
			tree.Walk(admits, func(it *item) bool { forward = append(forward, it); return true })
			if !slices.Equal(forward, want) {
				t.Fatalf("walked %d items, want %d", len(forward), len(want))
			}
			if len(want) > 0 && tree.Summary() != slices.MaxFunc(want, func(a, b *item) int { return int(a.room - b.room) }).room {
				t.Fatalf("summary is %d", tree.Summary())
			}
		}
	})
}

func TestWalkLooksAtFewOfManyItems(t *testing.T) {
	const count = 100_000
	var tree Tree[*item, most]
	for i := range count {
		it := &item{key: i, room: most(i / (count - 1))}
		tree.Put(&it.entry, it, it.room)
	}
	looks, found := 0, -1
	tree.Walk(func(m *most) bool { looks++; return *m > 0 }, func(it *item) bool { found = it.key; return false })
	if found != count-1 || looks > 150 {
		t.Fatalf("found %d after %d looks", found, looks)
	}
}
