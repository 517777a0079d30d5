package recent

import (
	"cmp"
	"maps"
	"slices"
	"testing"

	"github.com/cespare/xxhash/v2"
	"pgregory.net/rapid"

	"example.com/allot/schemas"
)

const keyCount = 30

// keyNumbered gives many keys the same Hash.
func keyNumbered(number int) Key { return Key{uint64(number), uint64(number % 4)} }

// model is a Memory beside the plain lists that it must agree with. An entry's value is its key's number.
type model struct {
	memory  Memory[int]
	lists   map[string][]Entry[int]
	held    map[int]bool
	now     schemas.Time
	evicted int64
	// undropped has the values that were added and not yet handed to Dropped.
	undropped map[int]bool
}

func (m *model) add(t *rapid.T) {
	m.now += schemas.Time(rapid.IntRange(0, 2).Draw(t, "delay"))
	owner := rapid.SampledFrom([]string{"ana", "bo", "cy"}).Draw(t, "owner")
	for _, number := range rapid.SliceOfN(rapid.IntRange(0, keyCount-1), 1, 6).Draw(t, "keys") {
		e := Entry[int]{Key: keyNumbered(number), At: m.now, Value: number}
		added := m.memory.Add(owner, e)
		if added == m.held[number] {
			t.Fatalf("adding %d reports %v", number, added)
		}
		if added {
			m.lists[owner] = append(m.lists[owner], e)
			m.held[number], m.undropped[number] = true, true
		}
	}
}

func (m *model) dropOldest(owner string) {
	delete(m.held, m.lists[owner][0].Value)
	m.lists[owner] = m.lists[owner][1:]
	if len(m.lists[owner]) == 0 {
		delete(m.lists, owner)
	}
}

func (m *model) expire(t *rapid.T) {
	cutoff := m.now - schemas.Time(rapid.IntRange(0, 8).Draw(t, "age"))
	m.memory.Expire(cutoff)
	for owner := range m.lists {
		for len(m.lists[owner]) > 0 && m.lists[owner][0].At <= cutoff {
			m.dropOldest(owner)
		}
	}
}

// trim settles a tie by the owners' names alone, as a memory that was restored from a snapshot must.
func (m *model) trim(t *rapid.T) {
	keep := rapid.IntRange(0, keyCount).Draw(t, "keep")
	m.memory.Trim(int64(keep))
	for len(m.held) > keep {
		m.dropOldest(slices.MinFunc(slices.Collect(maps.Keys(m.lists)), func(a, b string) int {
			return cmp.Or(len(m.lists[b])-len(m.lists[a]), cmp.Compare(xxhash.Sum64String(a), xxhash.Sum64String(b)))
		}))
		m.evicted++
	}
}

func (m *model) check(t *rapid.T) {
	for number := range keyCount {
		if value, found := m.memory.Get(keyNumbered(number)); found != m.held[number] || found && value != number {
			t.Fatalf("key %d gives %d, %v", number, value, found)
		}
	}
	lists := map[string][]Entry[int]{}
	for _, block := range m.memory.Blocks() {
		lists[block.Owner] = append(lists[block.Owner], block.Entries...)
	}
	if !maps.EqualFunc(lists, m.lists, slices.Equal) {
		t.Fatalf("the blocks have %v, want %v", lists, m.lists)
	}
	if m.memory.Evicted() != m.evicted || !maps.Equal(m.undropped, m.held) {
		t.Fatalf("evicted %d, want %d; not dropped %v, want %v", m.memory.Evicted(), m.evicted, m.undropped, m.held)
	}
}

func TestMemoryAgreesWithLists(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m := model{lists: map[string][]Entry[int]{}, held: map[int]bool{}, undropped: map[int]bool{}}
		m.memory.Dropped = func(number int) { delete(m.undropped, number) }
		t.Repeat(map[string]func(*rapid.T){"add": m.add, "expire": m.expire, "trim": m.trim, "": m.check})
	})
}

func TestKeysTellNamesAndScopesApart(t *testing.T) {
	key := KeyOf("ab", "c")
	distinct := map[Key]bool{key: true, KeyOf("a", "bc"): true, KeyOf("abc", ""): true, key.Within("x"): true, key.Within("y"): true}
	if len(distinct) != 5 || key.Within("") != key {
		t.Errorf("got %v, and %v in the empty scope", distinct, key.Within(""))
	}
}
