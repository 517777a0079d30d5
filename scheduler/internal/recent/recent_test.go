package recent

import (
	"strconv"
	"testing"

	"example.com/allot/schemas"
)

func add(m *Memory[int], owner string, number int) {
	m.Add(owner, Entry[int]{Key: KeyOf(owner, strconv.Itoa(number)), At: schemas.Time(number), Value: number})
}

// wantHeld checks that, of an owner's entries below end, exactly those from first on are remembered.
func wantHeld(t *testing.T, m *Memory[int], owner string, first, end int) {
	t.Helper()
	for number := range end {
		value, found := m.Get(KeyOf(owner, strconv.Itoa(number)))
		if found != (number >= first) || found && value != number {
			t.Fatalf("entry %d of %s gives %d, %v; want those from %d on", number, owner, value, found, first)
		}
	}
}

func TestOldEntriesExpireForEveryOwner(t *testing.T) {
	var m Memory[int]
	for number := range 3000 {
		add(&m, "ana", number)
		add(&m, "bo", number)
	}
	before := m.Blocks()
	dropped := 0
	m.Dropped = func(int) { dropped++ }
	m.Expire(1499)
	wantHeld(t, &m, "ana", 1500, 3000)
	wantHeld(t, &m, "bo", 1500, 3000)
	if dropped != 3000 || m.Evicted() != 0 || before[0].Entries[0].Value != 0 {
		t.Errorf("dropped %d and evicted %d, and the earlier blocks start with %v", dropped, m.Evicted(), before[0].Entries[0])
	}
	m.Expire(3000)
	add(&m, "bo", 3001)
	wantHeld(t, &m, "bo", 3001, 3002)
}

func TestOnlyTheHeaviestOwnerIsTrimmed(t *testing.T) {
	var m Memory[int]
	for number := range 10 {
		add(&m, "light", number)
	}
	for number := range 5000 {
		add(&m, "heavy", number)
		m.Trim(100)
	}
	wantHeld(t, &m, "light", 0, 10)
	wantHeld(t, &m, "heavy", 4910, 5000)
	if m.Evicted() != 4910 {
		t.Errorf("evicted %d", m.Evicted())
	}
}
