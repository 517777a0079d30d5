package replay_test

import (
	"strings"
	"testing"

	"example.com/allot/internal/sim/replay"
)

func TestARequestInAFileMayNameItsSource(t *testing.T) {
	const request = `{"type":"request","app":"etl","id":"r","user":"ana","resources":{"vcores":1},`
	events := strings.Join([]string{
		`{"type":"config","config":{"sources":{"a":{"queues":["root"],"users":["ana"]}}}}`,
		`{"type":"heartbeat","node":"n1","capacity":{"vcores":2}}`,
		request + `"source":"a","payload":{"z":"\u00e9","a":1.0}}`,
		request + `"count":1}`,
		request + `"source":"a","count":0}`,
		request + `"source":"no such name"}`,
		`{"type":"cancel","app":"etl","id":"r","source":"a"}`,
	}, "\n")
	var decisions strings.Builder
	invalid, err := replay.Run(t.Context(), replay.Options{Events: strings.NewReader(events), Decisions: &decisions})
	if err != nil || invalid != 2 {
		t.Fatalf("%d were invalid: %v", invalid, err)
	}
	for _, want := range []string{
		`"container":"etl/r/0.0"`, `"payload":{"z":"\u00e9","a":1.0}`, `"source":"a","request":"r","reason":"invalid"`,
		`"container":"etl/r/0.0@a","app":"etl","source":"a","request":"r","node":"n1","reason":"cancelled"`,
	} {
		if !strings.Contains(decisions.String(), want) {
			t.Errorf("no decision has %s:\n%s", want, &decisions)
		}
	}
}
