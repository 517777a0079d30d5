package scheduler_test

import (
	"context"
	"encoding/base64"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/journal"
	"example.com/allot/internal/retry"
	"example.com/allot/scheduler"
)

// storedJournal is as much of a broker as a journal's reader needs.
type storedJournal struct {
	broker.Log
	records []broker.Record
}

func (j storedJournal) Fetch(_ context.Context, from []broker.Position, _ broker.FetchLimits) ([]broker.Batch, error) {
	end := int64(len(j.records))
	return []broker.Batch{{Records: j.records[from[0].Offset:], Next: end, End: end}}, nil
}

func readGolden(t *testing.T, path string) (j storedJournal) {
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	for offset, line := range strings.Fields(string(text)) {
		value, err := base64.StdEncoding.DecodeString(line)
		if err != nil {
			t.Fatal(err)
		}
		j.records = append(j.records, broker.Record{Offset: int64(offset), Value: value})
	}
	return j
}

// inventory notes the kinds of effect and of snapshot record that a journal holds.
type inventory struct {
	s                *scheduler.Scheduler
	effects, records map[int]bool
	restored         bool
}

func (x *inventory) Apply(round journal.Round) error {
	return x.s.ApplyNoting(round.Time, round.Effects, func(number int) { x.effects[number] = true })
}

func (x *inventory) Restore(snapshot journal.Snapshot) error {
	x.restored = true
	for _, piece := range snapshot.Pieces {
		if err := x.s.RestoreNoting(piece, func(number int) { x.records[number] = true }); err != nil {
			return err
		}
	}
	return nil
}

// What no golden journal holds could be broken without any test failing.
func TestGoldenJournalsHoldEveryEffectAndSnapshotRecord(t *testing.T) {
	paths, err := filepath.Glob("../internal/engine/testdata/golden/*/journal.base64")
	if err != nil {
		t.Fatal(err)
	}
	effects, records := map[int]bool{}, map[int]bool{}
	for _, path := range paths {
		stored := readGolden(t, path)
		for offset, record := range stored.records {
			const kindAt, snapshotStart = 4, 3
			if offset > 0 && record.Value[kindAt] != snapshotStart {
				continue
			}
			x := &inventory{s: scheduler.New(1), effects: effects, records: records}
			reader := journal.NewReader(stored, "journal", retry.NewMonitor(nil), x)
			reader.SkipTo(int64(offset))
			err := reader.Follow(t.Context(), 0)
			x.s.Close()
			// The last snapshot of a journal may be unfinished.
			if err != nil && (offset == 0 || x.restored) {
				t.Fatalf("%s from offset %d: %v", path, offset, err)
			}
		}
	}
	for number := 1; number <= scheduler.LastEffect; number++ {
		if !effects[number] {
			t.Errorf("no golden journal has effect %d", number)
		}
	}
	for number := 1; number <= scheduler.LastRecord; number++ {
		if !records[number] {
			t.Errorf("no golden journal has snapshot record %d", number)
		}
	}
}
