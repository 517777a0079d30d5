package hashed

import (
	"maps"
	"math"
	"testing"

	"pgregory.net/rapid"
)

// Few hashes are shared among many values, so that runs of slots overlap and wrap round the end.
func TestTableAgreesWithAMap(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		hashes := append(rapid.SliceOfN(rapid.Uint32(), 1, 12).Draw(t, "hashes"), 0, 1, math.MaxUint32)
		var table Table[int]
		held := map[int]uint32{}
		const values = 30
		hashOf := func(value int) uint32 { return hashes[value%len(hashes)] }
		for _, value := range rapid.SliceOfN(rapid.IntRange(0, values), 50, 200).Draw(t, "steps") {
			switch {
			case value == values:
				table.Reserve(rapid.IntRange(0, values).Draw(t, "count"), rapid.Uint64().Draw(t, "seed"))
			case held[value] != 0:
				table.Remove(hashOf(value), value)
				delete(held, value)
			default:
				table.Add(hashOf(value), value)
				held[value] = max(hashOf(value), 1)
			}
			for wanted := range values {
				got := table.Find(hashOf(wanted), func(value int) bool { return value == wanted })
				if (got != nil) != (held[wanted] != 0) || got != nil && *got != wanted {
					t.Fatalf("Find is wrong about %d, beside %v", wanted, held)
				}
			}
			all := map[int]uint32{}
			for hash, value := range table.All {
				all[value] = hash
			}
			if !maps.Equal(all, held) || table.Len() != len(held) {
				t.Fatalf("it counts %d and holds %v, want %v", table.Len(), all, held)
			}
		}
	})
}

func TestReservedRoomIsEnough(t *testing.T) {
	for count := range 200 {
		var table Table[int]
		table.Reserve(count, 0)
		slots := len(table.slots)
		for value := range count {
			table.Add(uint32(value), value)
		}
		if len(table.slots) != slots {
			t.Fatalf("with room for %d, it grew from %d slots to %d", count, slots, len(table.slots))
		}
	}
}

func TestHashesThatDifferInFewBitsStillSpread(t *testing.T) {
	const count = 10_000
	for _, shift := range []int{0, 16} {
		var table Table[uint32]
		for value := range uint32(count) {
			table.Add(value<<shift, value)
		}
		inFirstSlot := 0
		for value := range uint32(count) {
			if table.Guess(value<<shift) == value {
				inFirstSlot++
			}
		}
		if inFirstSlot < count/4 {
			t.Errorf("shifted by %d bits, only %d of %d are in their first slot", shift, inFirstSlot, count)
		}
	}
}

func TestRemovingAMissingValuePanics(t *testing.T) {
	var table Table[int]
	table.Add(7, 1)
	defer func() {
		if recover() == nil {
			t.Error("it did not panic")
		}
	}()
	table.Remove(7, 2)
}

func TestHashesThatCrowdUnderOneSeedDoNotUnderAnother(t *testing.T) {
	const count = 1000
	var foreseen, actual Table[int]
	foreseen.Reserve(count, 0)
	actual.Reserve(count, 12345)
	homes := map[int]bool{}
	for hash, chosen := uint32(1), 0; chosen < 100; hash++ {
		if foreseen.home(hash) == 0 {
			homes[actual.home(hash)] = true
			chosen++
		}
	}
	if len(homes) < 50 {
		t.Errorf("100 hashes that share a slot under one seed have only %d under another", len(homes))
	}
}
