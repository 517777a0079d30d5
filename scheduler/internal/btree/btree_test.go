package btree

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"
)

type most int

func (m most) Join(other most) most { return max(m, other) }

// model is a tree beside the sorted slice that it must agree with.
type model struct {
	tree   Tree[most]
	sorted []Entry[most]
	random *rand.Rand
}

// summary is seldom large, so that the pages' summaries differ.
func (m *model) summary() most { return most(m.random.ExpFloat64() * 10) }

func (m *model) put(key Key) {
	at, found := slices.BinarySearchFunc(m.sorted, key, func(e Entry[most], key Key) int {
		return cmp.Or(cmp.Compare(e.Key.Major, key.Major), cmp.Compare(e.Key.Minor, key.Minor))
	})
	e := Entry[most]{Key: key, Summary: m.summary(), ID: m.random.Int32()}
	if found {
		m.tree.Replace(key, e.Summary)
		m.sorted[at].Summary = e.Summary
		return
	}
	m.tree.Put(e)
	m.sorted = slices.Insert(m.sorted, at, e)
}

func (m *model) remove(at int) {
	m.tree.Remove(m.sorted[at].Key)
	m.sorted = slices.Delete(m.sorted, at, at+1)
}

func (m *model) check(t *testing.T) {
	t.Helper()
	need, limit := m.summary(), 1+m.random.IntN(len(m.sorted)+1)
	want := slices.DeleteFunc(slices.Clone(m.sorted), func(e Entry[most]) bool { return e.Summary < need })
	for _, walk := range []func(func(*most) bool, func(*Entry[most]) bool) bool{m.tree.Walk, m.tree.WalkBackward} {
		var got []Entry[most]
		ended := walk(func(s *most) bool { return *s >= need }, func(e *Entry[most]) bool {
			got = append(got, *e)
			return len(got) < limit
		})
		if !slices.Equal(got, want[:min(limit, len(want))]) || ended != (len(want) < limit) {
			t.Fatalf("a walk of up to %d gave %d of %d entries, and reported %v", limit, len(got), len(want), ended)
		}
		slices.Reverse(want)
	}
	if m.tree.Empty() != (len(m.sorted) == 0) {
		t.Fatalf("Empty is %v with %d entries", m.tree.Empty(), len(m.sorted))
	}
	if m.tree.Empty() {
		return
	}
	if *m.tree.First() != m.sorted[0] || *m.tree.Summary() != exactSummary(t, &m.tree.root) {
		t.Fatalf("the first is %v and the summary %d", *m.tree.First(), *m.tree.Summary())
	}
}

// exactSummary also checks the summaries below a page. One that is too large changes no result, and only slows searches.
func exactSummary(t *testing.T, p *page[most]) (joined most) {
	for i, e := range p.entries {
		if p.children != nil && e.Summary != exactSummary(t, &p.children[i]) {
			t.Fatalf("the summary above key %v is stale", e.Key)
		}
		joined = max(joined, e.Summary)
	}
	return joined
}

// The tree grows to three levels and shrinks to nothing, so that inner pages split and merge too.
func TestTreeAgreesWithASortedSlice(t *testing.T) {
	const steps = 3000
	for name, major := range map[string]func(m *model, step int64) int64{
		"rising":  func(_ *model, step int64) int64 { return step / 3 },
		"falling": func(_ *model, step int64) int64 { return -step / 3 },
		"random":  func(m *model, _ int64) int64 { return m.random.Int64N(600) },
	} {
		t.Run(name, func(t *testing.T) {
			m := &model{random: rand.New(rand.NewPCG(1, 1))}
			for step := int64(0); step < steps || len(m.sorted) > 0; step++ {
				mostlyGrows := step < steps
				if len(m.sorted) == 0 || mostlyGrows == (m.random.IntN(6) > 0) {
					m.put(Key{major(m, step), m.random.Int64N(4)})
				} else {
					m.remove(m.random.IntN(len(m.sorted)))
				}
				m.check(t)
			}
		})
	}
}

func TestWalksLookAtFewOfManyEntries(t *testing.T) {
	const count, wanted = 100_000, 54_321
	var tree Tree[most]
	for i := range int64(count) {
		tree.Put(Entry[most]{Key: Key{Major: i}, ID: int32(i)})
	}
	tree.Replace(Key{Major: wanted}, 1)
	for _, walk := range []func(func(*most) bool, func(*Entry[most]) bool) bool{tree.Walk, tree.WalkBackward} {
		var found []int32
		looks := 0
		admits := func(m *most) bool {
			looks++
			return *m > 0
		}
		walk(admits, func(e *Entry[most]) bool {
			found = append(found, e.ID)
			return true
		})
		if !slices.Equal(found, []int32{wanted}) || looks > 4*pageEntries {
			t.Errorf("found %d entries after %d looks", len(found), looks)
		}
	}
}

func TestRemovingAMissingKeyPanics(t *testing.T) {
	var tree Tree[Plain]
	tree.Put(Entry[Plain]{Key: Key{Major: 1}})
	defer func() {
		if recover() == nil {
			t.Error("it did not panic")
		}
	}()
	tree.Remove(Key{Major: 2})
}
