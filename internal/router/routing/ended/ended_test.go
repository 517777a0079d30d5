package ended_test

import (
	"slices"
	"strconv"
	"testing"

	"example.com/allot/internal/router/routing/ended"
	"example.com/allot/schemas"
)

func TestAFrozenMemoryOutlivesWhatIsForgottenAndAdded(t *testing.T) {
	var m ended.Memory
	add := func(from, to int) {
		for i := from; i < to; i++ {
			m.Add(ended.Record{Key: ended.KeyOf("app", strconv.Itoa(i)), At: schemas.Time(i)})
		}
	}
	add(0, 3000)
	m.Forget(m.CountUntil(1499, 5000))
	frozen := m.Freeze()
	m.Forget(1500)
	add(3000, 5000)

	records := slices.Concat(frozen...)
	if len(records) != 1500 || records[0].At != 1500 || records[1499].At != 2999 {
		t.Fatalf("%d records are frozen, from %d", len(records), records[0].At)
	}
	if m.Len() != 2000 || m.Find("app", "2999") != nil || m.Find("app", "4999").At != 4999 || m.Find("app4", "999") != nil {
		t.Fatalf("of %d records, the wrong ones are found", m.Len())
	}
}

func TestForgettingAnOldRecordKeepsItsNamesake(t *testing.T) {
	var m ended.Memory
	m.Add(ended.Record{Key: ended.KeyOf("app", "r"), At: 1})
	m.Add(ended.Record{Key: ended.KeyOf("app", "r"), At: 2})
	m.Forget(1)
	if found := m.Find("app", "r"); found == nil || found.At != 2 {
		t.Fatalf("found %+v", found)
	}
}
