package routing_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"example.com/allot/internal/router/routing"
	"example.com/allot/internal/testkit/must"
	"example.com/allot/schemas"
)

var record = flag.Int("golden", 0, "record testdata/golden-N.json, which must not exist") //nolint:gochecknoglobals // It is a flag of the test binary.

// golden is a journal that every later version must read to the same bytes. It is never recorded again: a new effect takes a new file.
type golden struct {
	Rounds []goldenRound
	// Snapshot was taken before the round at SnapshotAt, when the cells had Unanswered.
	Snapshot   [][]byte
	SnapshotAt int
	Unanswered []string
}

type goldenRound struct {
	Time    schemas.Time
	Effects []byte
	Output  []string `json:",omitempty"`
}

func outputOf(forwards []routing.Forward, results []routing.Record) (lines []string) {
	for _, f := range forwards {
		var event struct{ App string }
		if err := json.Unmarshal(f.Value, &event); err != nil {
			panic(err)
		}
		lines = append(lines, fmt.Sprintf("to %s, source %q, admin %v, key %q, seq %d: %s", f.Cell, f.Source, f.Admin, event.App, f.Seq, f.Value))
	}
	for _, r := range results {
		lines = append(lines, fmt.Sprintf("result %d, source %q, key %q: %s", r.Seq, r.Source, r.Key, r.Value))
	}
	return lines
}

func unansweredOf(r *routing.Router) []string {
	return outputOf(slices.Concat(r.Unanswered("eu"), r.Unanswered("us")), nil)
}

func goldens(t *testing.T) (all []golden) {
	paths := must.Value(filepath.Glob("testdata/golden-*.json"))
	if len(paths) == 0 {
		t.Fatal("there is no golden journal")
	}
	for _, path := range paths {
		var g golden
		if err := json.Unmarshal(must.Value(os.ReadFile(path)), &g); err != nil {
			t.Fatal(err)
		}
		all = append(all, g)
	}
	return all
}

func TestGoldenJournalsGiveTheSameBytes(t *testing.T) {
	f := &fleet{t: t}
	for _, g := range goldens(t) {
		fromStart, fromSnapshot := routing.New(), restored(t, g.Snapshot)
		f.expect(unansweredOf(fromSnapshot), g.Unanswered...)
		for i, round := range g.Rounds {
			routers := []*routing.Router{fromStart}
			if i >= g.SnapshotAt {
				routers = append(routers, fromSnapshot)
			}
			for _, r := range routers {
				result := must.Value(r.Apply(round.Time, round.Effects))
				f.expect(outputOf(result.Forwards, result.Results), round.Output...)
			}
		}
		expectSameState(t, fromSnapshot, fromStart)
	}
}

// A repeat is known by its stored key and digest, so neither may change.
func TestAGoldenSnapshotKnowsItsRequestsAgain(t *testing.T) {
	g := goldens(t)[0]
	f := &fleet{t: t, now: g.Rounds[g.SnapshotAt].Time, router: restored(t, g.Snapshot)}
	result := f.router.Round(routing.Batch{Now: f.now, Inputs: []routing.Input{{Event: decode([]byte(goldenRepeat))}}})
	f.expectIn(fmt.Sprint(outputOf(nil, result.Results)), `"duplicate":true`)
}

func TestGoldenJournalsHoldEveryEffectAndRecord(t *testing.T) {
	effects, records := map[int]bool{}, map[byte]bool{}
	for _, g := range goldens(t) {
		r := routing.New()
		for _, round := range g.Rounds {
			must.Value(r.Apply(round.Time, nil))
			for _, number := range r.ApplyAndList(round.Effects) {
				effects[number] = true
			}
		}
		for _, part := range g.Snapshot {
			records[part[0]] = true
		}
	}
	for number := 1; number <= routing.EffectCount(); number++ {
		if !effects[number] {
			t.Errorf("no golden journal has effect %d", number)
		}
	}
	if len(records) != routing.RecordCount {
		t.Errorf("the golden snapshots have %d of %d kinds of record", len(records), routing.RecordCount)
	}
}

const goldenRepeat = `{"type":"request","app":"a","id":"first","user":"ana","queue":"etl","resources":{"vcores":1},"tags":{"k":"v"},"avoid_nodes":["x"],"retries":1}`

func TestRecordAGoldenJournal(t *testing.T) {
	if *record == 0 {
		t.Skip("only with -golden")
	}
	var g golden
	f := newFleet(t, "eu", "us")
	f.after = func(round routing.Result) {
		if len(round.Effects) > 0 {
			g.Rounds = append(g.Rounds, goldenRound{round.Time, round.Effects, outputOf(round.Forwards, round.Results)})
		}
	}
	f.run(12)
	f.sendTo("eu", goldenRepeat, request("a", "array", `"count":4`, takes(1, 30)), request("a", "child", `"after":["first","array"]`),
		event("cancel", "a", "array", `"indexes":[3]`), event("update", "a", "child", `"held":true,"priority":3,"max_run_seconds":60`),
		event("cancel", "a", "early"), event("finish", "a", ""), request("once", "r", `"max_losses":0`, takes(30)))
	f.sendFrom("team", request("waits", "r", needs("gpu"), `"max_wait_seconds":100`))
	f.run(4)
	f.send(event("update", "once", "", `"priority":1`))
	f.killAndEvacuate("eu")
	f.send(`{"type":"evacuate","cell":"us","meta":{"why":"tidy"}}`)
	f.run(1)
	g.Snapshot, g.SnapshotAt, g.Unanswered = snapshotOf(f.router), len(g.Rounds), unansweredOf(f.router)
	f.next.Gaps = []routing.Gap{{Cell: "eu", Results: true}}
	f.cell("eu").revive()
	f.run(80)
	f.now = f.now.Add(2 * schemas.Hour)
	f.run(3)

	file := must.Value(os.OpenFile(fmt.Sprintf("testdata/golden-%d.json", *record), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644))
	must.Value(file.Write(append(must.Value(json.MarshalIndent(g, "", " ")), '\n')))
	if err := file.Close(); err != nil {
		t.Fatal(err)
	}
}
