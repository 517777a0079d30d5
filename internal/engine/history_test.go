package engine

import (
	"encoding/binary"
	"errors"
	"testing"

	"example.com/allot/internal/journal"
)

// A repair would cut the journal off at such a round, and all the work since would run again.
func TestWhatALaterVersionStoredIsNoDamage(t *testing.T) {
	// A stored record is a kind and then its fields. A number is a varint, and a text has its length in front.
	unknown := binary.AppendVarint(nil, 1000)
	configured := binary.AppendVarint(nil, 1)
	for _, text := range []string{"its hash", `{"budgets":{"of_a_later_version":1}}`} {
		configured = binary.AppendVarint(configured, int64(len(text)))
		configured = append(configured, text...)
	}
	for name, read := range map[string]func(*history) error{
		"an effect": func(h *history) error { return h.Apply(journal.Round{Number: 1, Time: 1, Effects: unknown}) },
		"a setting": func(h *history) error { return h.Apply(journal.Round{Number: 1, Time: 1, Effects: configured}) },
		"a record":  func(h *history) error { return h.Restore(journal.Snapshot{Pieces: [][]byte{unknown}}) },
	} {
		h := newHistory(Options{Shards: 1}.withDefaults())
		if err := read(h); !errors.Is(err, journal.ErrNewer) || isDamage(err) || Repairable(err) {
			t.Errorf("%s that is unknown gave %v", name, err)
		}
		h.close()
	}
}
