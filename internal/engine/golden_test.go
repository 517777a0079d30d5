package engine_test

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"errors"
	"flag"
	"hash/crc32"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"
	"time"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/broker/connect"
	"example.com/allot/internal/engine"
	"example.com/allot/internal/journal"
	"example.com/allot/internal/replica"
	"example.com/allot/internal/retry"
	"example.com/allot/internal/testkit/brokertest"
	"example.com/allot/internal/testkit/must"
	"example.com/allot/scheduler"
	"example.com/allot/schemas"
)

//nolint:gochecknoglobals // a test's flags must exist before it starts
var newGolden = flag.String("golden", "", "record testdata/events.jsonl as the new golden journal `NAME`")

const goldenDir = "testdata/golden"

func readLines(t testing.TB, path ...string) [][]byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	if err != nil {
		t.Fatal(err)
	}
	return bytes.Split(bytes.TrimSpace(data), []byte("\n"))
}

// goldenJournal returns the records, and the offsets from which a reader may have to start.
func goldenJournal(t testing.TB, dir string) (records []broker.Record, starts []int64) {
	starts = []int64{0}
	var draft int64
	for i, line := range readLines(t, dir, "journal.base64") {
		value, err := base64.StdEncoding.AppendDecode(nil, line)
		if err != nil {
			t.Fatal(err)
		}
		records = append(records, broker.Record{Offset: int64(i), Value: value})
		switch firstPart := binary.BigEndian.Uint32(value[29:]) == 0; {
		case isKind(value, 3) && firstPart:
			draft = int64(i)
		case isKind(value, 5) && firstPart:
			starts = append(starts, draft)
		}
	}
	return records, starts
}

func replay(ctx context.Context, records []broker.Record, start int64) (*scheduler.Scheduler, []schemas.Decision, error) {
	log := brokertest.NewMemory()
	log.Partitions["p.journal"], log.Records["p.journal"], log.Start["p.journal"] = 1, records, start
	return engine.Replay(ctx, engine.Options{Link: connect.Link{Log: log, Prefix: "p", Retries: retry.NewMonitor(nil)}})
}

func allRollups(s *scheduler.Scheduler) (lines [][]byte) {
	for _, cluster := range s.Clusters() {
		lines = append(lines, schemas.AppendRollup(nil, cluster))
	}
	for _, queue := range s.Queues() {
		lines = append(lines, schemas.AppendRollup(nil, queue))
	}
	for _, member := range s.Members() {
		lines = append(lines, schemas.AppendRollup(nil, member))
	}
	return lines
}

// covers allows a later version to add fields to a rollup.
func covers(got, want any) bool {
	gotFields, _ := got.(map[string]any)
	wantFields, isObject := want.(map[string]any)
	for name, value := range wantFields {
		if !covers(gotFields[name], value) {
			return false
		}
	}
	return isObject || reflect.DeepEqual(got, want)
}

// Journals like these are on users' brokers. If this fails, change the code and not the files.
func TestGoldenJournalsOpenFromTheStartAndFromEachSnapshot(t *testing.T) {
	dirs, err := filepath.Glob(goldenDir + "/*")
	if err != nil || len(dirs) == 0 {
		t.Fatalf("there is no golden journal: %v", err)
	}
	for _, dir := range dirs {
		records, starts := goldenJournal(t, dir)
		if len(starts) < 2 {
			t.Fatalf("%s has no snapshot", dir)
		}
		decisions, rollups := readLines(t, dir, "decisions.jsonl"), readLines(t, dir, "rollups.jsonl")
		for _, start := range starts {
			s, decided, err := replay(t.Context(), records, start)
			if err != nil || len(decided) > len(decisions) || start == 0 && len(decided) < len(decisions) {
				t.Fatalf("%s from offset %d gives %d of %d decisions: %v", dir, start, len(decided), len(decisions), err)
			}
			for i, want := range decisions[len(decisions)-len(decided):] {
				if got := schemas.AppendDecision(nil, decided[i]); !bytes.Equal(got, want) {
					t.Fatalf("%s from offset %d:\n got %s\nwant %s", dir, start, got, want)
				}
			}
			lines := allRollups(s)
			if s.Close(); len(lines) != len(rollups) {
				t.Fatalf("%s from offset %d gives %d of %d rollups", dir, start, len(lines), len(rollups))
			}
			for i := range lines {
				var got, want any
				if err := errors.Join(json.Unmarshal(lines[i], &got), json.Unmarshal(rollups[i], &want)); err != nil || !covers(got, want) {
					t.Fatalf("%s from offset %d: %v\n got %s\nwant %s", dir, start, err, lines[i], rollups[i])
				}
			}
		}
	}
}

// TestRecordGoldenJournal runs a leader on the events, whose times count from its start, and keeps what that wrote.
// A tick with "away" in its meta stops the leader for that long. An event with "via" there is sent on that source's topic.
func TestRecordGoldenJournal(t *testing.T) {
	if *newGolden == "" {
		t.Skip("this makes files, and only with -golden NAME")
	}
	inVirtualTime(t, func(c *cell, _ *brokertest.Memory) {
		dir := filepath.Join(goldenDir, *newGolden)
		if err := os.Mkdir(dir, 0o750); err != nil {
			c.Fatalf("a golden journal is never overwritten: %v", err)
		}
		// So that the journal begins with a repair, which raises seq.
		c.sendRaw(schemas.TopicResults, `{"seq":100,"time":"2000-01-01T00:00:00Z","type":"configured","hash":"lost"}`)
		c.repair(false)
		must.OK(c, engine.SkipAttempts(c.ctx, c.options()))
		round := withInheritedApp(c)
		start := func() *process {
			return c.start(withFile("first", schemas.DefaultConfig()), func(o *engine.Options) {
				o.Sizes, o.Link.Trimmer = replica.Sizes{SnapshotAge: 20 * time.Second, PieceBytes: 500, PartBytes: 800}, nil
				o.Round = round
			})
		}
		p := start()
		began := time.Now()
		for _, line := range readLines(t, "testdata/events.jsonl") {
			var at struct{ Time int64 }
			must.OK(c, json.Unmarshal(line, &at))
			elapse(time.Until(began.Add(time.Duration(at.Time) * time.Millisecond)))
			if event, err := schemas.DecodeEvent(line); err != nil {
				c.sendRaw(schemas.TopicRequests, string(line))
			} else if source := schemas.MetaOf(event)["via"]; source != "" {
				c.sendRaw(schemas.SourceTopic(source), string(line))
			} else if event.Type() != "tick" {
				c.send(event)
			} else if away, err := time.ParseDuration(schemas.MetaOf(event)["away"]); err == nil {
				p.stop()
				elapse(away)
				p = start()
			}
		}
		elapse(time.Millisecond)
		var rollups, decisions, records [][]byte
		must.OK(c, p.Inspect(c.ctx, func(s *scheduler.Scheduler) { rollups = allRollups(s) }))
		p.stop()
		c.catchUp()
		bySeq := func(a, b schemas.Decision) int { return cmp.Compare(a.Head().Seq, b.Head().Seq) }
		for _, decision := range slices.SortedFunc(slices.Values(seen[schemas.Decision](c)), bySeq)[1:] {
			decisions = append(decisions, schemas.AppendDecision(nil, decision))
		}
		for _, record := range c.stored(schemas.TopicJournal) {
			records = append(records, base64.StdEncoding.AppendEncode(nil, record.Value))
		}
		for name, lines := range map[string][][]byte{"journal.base64": records, "decisions.jsonl": decisions, "rollups.jsonl": rollups} {
			must.OK(c, os.WriteFile(filepath.Join(dir, name), append(bytes.Join(lines, []byte("\n")), '\n'), 0o600))
		}
	})
}

// withInheritedApp puts before the very first round the effects with which an earlier version accepted a request.
func withInheritedApp(c *cell) func(*scheduler.Scheduler, scheduler.Batch) scheduler.Result {
	var done bool
	return func(s *scheduler.Scheduler, b scheduler.Batch) scheduler.Result {
		if done {
			return s.Round(b)
		}
		done = true
		earlier := scheduler.New(1)
		defer earlier.Close()
		// This round takes the one effect that such a version lacks.
		earlier.Round(scheduler.Batch{Inputs: []scheduler.Input{{Event: &schemas.Tick{}}}})
		request := &schemas.Request{App: "heirloom", ID: "r", User: "eve", Resources: schemas.Resources{"unheard": 1}}
		effects := earlier.Round(scheduler.Batch{Now: b.Now, Inputs: []scheduler.Input{{Event: request}}}).Effects
		applied, err := s.Apply(b.Now, effects)
		must.OK(c, err)
		result := s.Round(b)
		result.Effects, result.Decisions = slices.Concat(effects, result.Effects), slices.Concat(applied.Decisions, result.Decisions)
		return result
	}
}

// FuzzJournal replaces one record of a golden journal, with a right checksum so that the
// damage reaches the scheduler. Reading must end, in a state or in one of the journal's errors.
func FuzzJournal(f *testing.F) {
	golden, starts := goldenJournal(f, goldenDir+"/1")
	for i := 0; i < len(golden); i += 3 {
		f.Add(uint16(i), uint8(i%2), golden[i].Value[:len(golden[i].Value)-4])
	}
	f.Fuzz(func(t *testing.T, index uint16, startsBack uint8, value []byte) {
		records, at := slices.Clone(golden), int(index)%len(golden)
		records[at].Value = binary.BigEndian.AppendUint32(slices.Clone(value), crc32.Checksum(value, crc32.MakeTable(crc32.Castagnoli)))
		nearest, _ := slices.BinarySearch(starts, int64(at)+1)
		s, _, err := replay(t.Context(), records, starts[max(nearest-1-int(startsBack), 0)])
		if s.Close(); err != nil && !errors.Is(err, journal.ErrCorrupt) && !errors.Is(err, journal.ErrMovedBack) && !errors.Is(err, journal.ErrNewer) {
			t.Fatal(err)
		}
	})
}
