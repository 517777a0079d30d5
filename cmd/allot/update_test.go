package main

import (
	"fmt"
	"path/filepath"
	"testing"

	"example.com/allot/internal/testkit/brokertest"
)

func TestWhatWaitsCanBeHeldChangedAndPartlyCancelled(t *testing.T) {
	t.Parallel()
	e := everyday{t, []string{"--nats", brokertest.NATS(t)}}
	server := inBackground(t, nil, e.line("serve --http 127.0.0.1:0", "--history-file", filepath.Join(t.TempDir(), "history.db"))...)
	page := server.await(`url=(http\S+)`)
	server.await("recovered")
	e.want("is accepted", "submit --app etl --id maps -n 5", "--", "true")
	e.want("is accepted", "submit --app team/x --id r --vcores 9", "--", "true")

	e.want("^etl/maps: applied: 5 waiting containers are held", "hold etl/maps")
	e.want("^team/x: applied: 1 waiting container is held", "hold team/x")
	e.send(`{"type":"heartbeat","node":"n1","capacity":{"vcores":1,"memory_mb":4096}}`)
	e.want("^etl/maps: applied", "cancel etl/maps --indexes 0,2-4")
	e.want("^etl/maps: applied: 1 waiting container is changed", "update etl maps --priority 0 --max-run 1s")
	wantOutput(t, toEnd(t, "", 0, "", "explain", "etl", "--http", page), "held")
	untilPrinted(t, "1 waiting, 4 cancelled", "jobs", "etl", "--http", page)
	e.want("^etl: applied: 1 waiting container is released", "release etl")
	waiting := inBackground(t, nil, e.line("tail decisions")...)
	waiting.await(`"type":"stop".*"container":"etl/maps/1.0".*"deadline"`)

	toEnd(t, "", exitFailure, "no open app", e.line("hold nothing")...)
	toEnd(t, "", exitFailure, "no index 7", e.line("cancel team/x r --indexes 7")...)
	toEnd(t, "", exitUsage, "--priority or --max-run", e.line("update etl")...)
	toEnd(t, "", exitUsage, "ID is empty", e.line("hold etl", "")...)
	toEnd(t, "", exitUsage, "--indexes needs", e.line("cancel etl --indexes 1")...)
}

func TestIndexesAreNumbersAndRanges(t *testing.T) {
	for text, want := range map[string]string{"3, 10-12": "[3 10 11 12]", "0": "[0]", "": "", "2-1": "", "-1": "", "0-10000": "", "0-9223372036854775807": ""} {
		var indexes indexesFlag
		err := indexes.Set(text)
		if (err != nil) != (want == "") || err == nil && fmt.Sprint([]int(indexes)) != want {
			t.Errorf("%q gives %.40v and %v, want %q", text, []int(indexes), err, want)
		}
	}
}
