package rows

import (
	"maps"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestColumnAgreesWithAMapAndNeverMovesARow(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var column Column[int32, int]
		values, addresses := map[int32]int{}, map[int32]*int{}
		ids := rapid.SliceOfN(rapid.Int32Range(0, 20*chunkRows), 1, 20).Draw(t, "ids")
		ids = append(ids, chunkRows/2-1, chunkRows-1, chunkRows)
		anyID := rapid.SampledFrom(ids)
		t.Repeat(map[string]func(*rapid.T){
			"set": func(t *rapid.T) {
				id := anyID.Draw(t, "id")
				values[id], addresses[id] = rapid.Int().Draw(t, "value"), column.At(id)
				*addresses[id] = values[id]
			},
			"clear": func(t *rapid.T) {
				id := anyID.Draw(t, "id")
				column.Clear(id)
				delete(values, id)
			},
			"": func(t *rapid.T) {
				for _, id := range ids {
					row := column.Peek(id)
					if addresses[id] != nil && row != addresses[id] {
						t.Fatalf("row %d has moved", id)
					}
					if row != nil && *row != values[id] {
						t.Fatalf("row %d is %d, want %d", id, *row, values[id])
					}
				}
			},
		})
	})
}

func TestPeekAndClearTakeNoMemory(t *testing.T) {
	var column Column[int32, int]
	column.At(3 * chunkRows)
	for _, id := range []int32{0, 100 * chunkRows} {
		column.Clear(id)
		if column.Peek(id) != nil {
			t.Errorf("row %d has memory", id)
		}
	}
}

// registryModel is a Registry beside the plain maps that it must agree with.
type registryModel struct {
	registry       Registry[int32, int]
	inUse, retired map[int32]*int
}

func (m *registryModel) isFree(id int32) bool { return m.inUse[id] == nil && m.retired[id] == nil }

func (m *registryModel) put(id int32) {
	m.inUse[id] = new(int)
	m.registry.Put(id, m.inUse[id])
}

func (m *registryModel) putNext(t *rapid.T) {
	id := m.registry.Next()
	if !m.isFree(id) {
		t.Fatalf("id %d is handed out twice", id)
	}
	if taken := len(m.inUse) + len(m.retired); int(id) == m.registry.Len() && taken < m.registry.Len() {
		t.Fatalf("new id %d is handed out while only %d are taken", id, taken)
	}
	m.put(id)
}

// putAny takes an id of its own choice, as a journal from another release may.
func (m *registryModel) putAny(t *rapid.T) {
	id := rapid.Int32Range(0, int32(m.registry.Len())).Draw(t, "id")
	if m.isFree(id) {
		m.put(id)
	}
}

func (m *registryModel) retire(t *rapid.T) {
	if len(m.inUse) == 0 {
		return
	}
	id := rapid.SampledFrom(slices.Sorted(maps.Keys(m.inUse))).Draw(t, "id")
	m.registry.Retire(id)
	m.retired[id] = m.inUse[id]
	delete(m.inUse, id)
}

func (m *registryModel) recycle(*rapid.T) {
	m.registry.Recycle()
	clear(m.retired)
}

func (m *registryModel) check(t *rapid.T) {
	r := &m.registry
	var items []*int
	for id := range int32(r.Len() + 1) {
		item, retired := m.inUse[id], m.retired[id] != nil
		if r.Find(id) != item || r.IsRetired(id) != retired || r.IsFree(id) != m.isFree(id) {
			t.Fatalf("id %d is in the wrong state", id)
		}
		if item != nil {
			items = append(items, item)
		} else if r.Get(id) != m.retired[id] {
			t.Fatalf("id %d must have an item exactly until it is recycled", id)
		}
	}
	if !slices.Equal(slices.Collect(r.All), items) {
		t.Fatal("All does not yield the items in use, by id")
	}
	if r.IsFree(-1) || r.IsFree(int32(r.Len()+1)) {
		t.Fatal("an id that Take cannot be given counts as free")
	}
}

func TestRegistryAgreesWithMaps(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m := registryModel{inUse: map[int32]*int{}, retired: map[int32]*int{}}
		// It starts as a snapshot leaves it, with gaps.
		m.registry.Reserve(rapid.IntRange(0, 6).Draw(t, "reserved"))
		for range m.registry.Len() {
			m.putAny(t)
		}
		m.registry.ListFree()
		t.Repeat(map[string]func(*rapid.T){"next": m.putNext, "any": m.putAny, "retire": m.retire, "recycle": m.recycle, "": m.check})
	})
}

func TestTextsKeepsOneCopyOfEachTextInUse(t *testing.T) {
	words := []string{"", "map", "reduce", "master"}
	rapid.Check(t, func(t *rapid.T) {
		var texts Texts
		ids, users := map[string]TextID{}, map[string]int{}
		t.Repeat(map[string]func(*rapid.T){
			"use": func(t *rapid.T) {
				word := rapid.SampledFrom(words).Draw(t, "word")
				id := texts.Use(word)
				if users[word] > 0 && id != ids[word] || int(id) >= len(words) {
					t.Fatalf("%q got id %d beside %v", word, id, ids)
				}
				ids[word] = id
				users[word]++
			},
			"release": func(t *rapid.T) {
				word := rapid.SampledFrom(words).Draw(t, "word")
				if users[word] > 0 {
					texts.Release(ids[word])
					users[word]--
				}
			},
			"": func(t *rapid.T) {
				copied := texts.Copy()
				for word, id := range ids {
					if users[word] > 0 && (texts.Get(id) != word || copied[id] != word) {
						t.Fatalf("%q reads %q", word, texts.Get(id))
					}
					if users[word] == 0 && word != "" && slices.Contains(copied, word) {
						t.Fatalf("%q is kept without a user", word)
					}
				}
			},
		})
	})
}
