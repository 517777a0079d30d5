package stream

import (
	"bytes"
	"testing"

	"github.com/cespare/xxhash/v2"

	"example.com/allot/bench/core"
	"example.com/allot/internal/sim/replay"
)

func TestARecordingDecidesAsItsLoadHoweverItIsPlayed(t *testing.T) {
	var file bytes.Buffer
	recorder := NewRecorder(&file)
	load, err := core.Trial{Load: "mixed", Nodes: 60}.Run(core.Options{Watch: recorder.Watch})
	if err != nil {
		t.Fatal(err)
	}
	if err := recorder.Flush(); err != nil {
		t.Fatal(err)
	}
	recording, err := Read(file.Bytes())
	if err != nil {
		t.Fatal(err)
	}
	for _, stages := range []Stages{{1, false}, {2, false}, {1, true}, {2, true}} {
		if got := recording.Play(stages).Digests.Bytes; got != load.Digests.Bytes {
			t.Errorf("%+v gave %s, and the load %s", stages, got, load.Digests.Bytes)
		}
	}

	printed := xxhash.New()
	invalid, err := replay.Run(t.Context(), replay.Options{Events: &file, Decisions: printed})
	if got := core.FormatDigest(printed); invalid > 0 || err != nil || got != load.Digests.Bytes {
		t.Errorf("replay gave %s with %d invalid events (%v), and the load %s", got, invalid, err, load.Digests.Bytes)
	}
}
