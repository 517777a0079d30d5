package scheduler_test

import (
	"fmt"
	"slices"
	"testing"

	"example.com/allot/scheduler"
	"example.com/allot/schemas"
)

func TestUnknownFieldsFollowTheConfigurationAtEachEvent(t *testing.T) {
	const sources = `"sources":{"own":{"queues":["root"],"users":["*"],"unknown_fields":%q},"heir":{"queues":["root"],"users":["*"]}}`
	configure := func(cluster, own string) string {
		return fmt.Sprintf(`{"type":"config","config":{"unknown_fields":%q,`+sources+`}}`, cluster, own)
	}
	request := func(app, more string) string {
		return fmt.Sprintf(`{"type":"request","app":%q,"id":"r","user":"u","resources":{"vcores":1},%s}`, app, more)
	}
	// All are decoded before the first is taken, and all are in one round.
	steps := []struct{ source, event, want string }{
		{"", request("a", `"gnag":true`), "reject"},
		{"", configure("ignore", "strict"), "configured"},
		{"", request("a", `"trace":1`), "accept"},
		{"", request("a", `"trace":2,"region":"eu"`), "duplicate"},
		{"", request("b", `"trace":1,"count":0`), "reject"},
		{"heir", request("c", `"trace":1`), "accept"},
		{"own", request("d", `"trace":1`), "reject"},
		{"", `{"type":"config","config":{},"by":"ana"}`, "answer"},
		{"", configure("strict", "ignore"), "configured"},
		{"", request("e", `"trace":1`), "reject"},
		{"heir", request("f", `"trace":1`), "reject"},
		{"own", request("g", `"trace":1`), "accept"},
	}
	shards := scheduler.NewShards(2)
	defer shards.Close()
	var inputs []scheduler.Input
	var want, got []string
	for i, event := range shards.Decode(len(steps), func(i int) (_, value []byte) { return nil, []byte(steps[i].event) }) {
		inputs, want = append(inputs, scheduler.Input{Event: event, Source: steps[i].source}), append(want, steps[i].want)
	}
	s := scheduler.New(2)
	defer s.Close()
	result := s.Round(scheduler.Batch{Now: 1, Inputs: inputs})
	for _, decision := range result.Decisions {
		kind := decision.Type()
		if accept, is := decision.(*schemas.Accept); is && accept.Duplicate {
			kind = "duplicate"
		}
		got = append(got, kind)
	}
	if !slices.Equal(got, want) {
		t.Errorf("got  %v\nwant %v", got, want)
	}
	if lenient := []int{2, 3, 4, 5, 11}; !slices.Equal(result.Lenient, lenient) {
		t.Errorf("the lenient inputs are %v, want %v", result.Lenient, lenient)
	}
}
