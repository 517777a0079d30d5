package engine

import (
	"errors"
	"testing"

	"example.com/allot/internal/journal"
	"example.com/allot/scheduler"
	"example.com/allot/scheduler/wire"
)

// A repair would cut the journal off at such a round, and all the work since would run again.
func TestWhatALaterVersionStoredIsNoDamage(t *testing.T) {
	var unknown, configured wire.Codec
	wire.Int(&unknown, new(1000))
	wire.Int(&configured, new(1))
	wire.String(&configured, new("its hash"))
	wire.Bytes(&configured, new([]byte(`{"budgets":{"of_a_later_version":1}}`)))
	for name, read := range map[string]func(*history) error{
		"an effect": func(h *history) error { return h.Apply(journal.Round{Number: 1, Time: 1, Effects: unknown.Data}) },
		"a setting": func(h *history) error { return h.Apply(journal.Round{Number: 1, Time: 1, Effects: configured.Data}) },
		"a record":  func(h *history) error { return h.Restore(journal.Snapshot{Pieces: [][]byte{unknown.Data}}) },
	} {
		h := &history{sched: scheduler.New(1), ledger: newLedger()}
		if err := read(h); !errors.Is(err, journal.ErrNewer) || isDamage(err) || Repairable(err) {
			t.Errorf("%s that is unknown gave %v", name, err)
		}
		h.close()
	}
}
