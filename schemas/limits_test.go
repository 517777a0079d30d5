package schemas

import (
	"fmt"
	"strings"
	"testing"
)

func listOf(count int) string { return `["n"` + strings.Repeat(`,"n"`, count-1) + `]` }

func stringsOf(size int) string { return `{"k":"` + strings.Repeat("x", size-len(`{"k":""}`)) + `"}` }

func TestWhatARequestCanMultiplyHasALimit(t *testing.T) {
	payload := `"payload":"` + strings.Repeat("x", MaxPayloadBytes-2) + `"`
	for _, c := range []struct{ within, past, want string }{
		{`"nodes":` + listOf(1000), `"nodes":` + listOf(1001), "nodes: lists 1001 names; the limit is 1000"},
		{`"racks":` + listOf(1000), `"racks":` + listOf(38_000), "racks: lists 38000 names"},
		{`"avoid_nodes":` + listOf(1000), `"avoid_nodes":` + listOf(1001), "avoid_nodes: lists 1001 names"},
		{`"require":{"a":` + listOf(1000) + `}`, `"require":{"a":` + listOf(1000) + `,"b":["n"]}`, "require: lists 1001 values"},
		{`"tags":` + stringsOf(4096), `"tags":` + stringsOf(4097), "tags: is 4097 bytes long as JSON; the limit is 4 KiB"},
		{`"meta":` + stringsOf(4096), `"meta":{"k":"` + strings.Repeat(`\u0000`, 700) + `"}`, "meta: is 4208 bytes long"},
		{`"gang":true,"count":2048,` + payload, `"gang":true,"count":20000,` + payload, "count: 20000 members with 16384 bytes"},
	} {
		if _, err := DecodeEvent([]byte(request("," + c.within))); err != nil {
			t.Errorf("%.40s: %v", c.within, err)
		}
		if _, err := DecodeEvent([]byte(request("," + c.past))); err == nil || !strings.HasPrefix(err.Error(), c.want) {
			t.Errorf("%.40s: got %v, want %s", c.past, err, c.want)
		}
	}
}

func TestTheLargestEndIsWithinMaxDecisionBytes(t *testing.T) {
	name := strings.Repeat(`"`, MaxNameBytes)
	full := map[string]string{"k": strings.Repeat("x", MaxStringsBytes-len(`{"k":""}`))}
	end := &End{
		Container: name + name + "/999999.999999", App: name, Request: name, Queue: strings.Repeat(name+".", MaxQueueLevels), User: name, Node: name,
		Resources: Resources{}, Status: StatusConnectionError, Partition: name, Kind: name, Tags: full, Meta: full,
	}
	for i := range MaxResources {
		end.Resources[fmt.Sprint(name[2:], i)] = MaxAmount
	}
	for _, text := range []string{"x", "\x00", "é", "xxxxxxx\n"} {
		end.Message = cutMessage(strings.Repeat(text, 100_000))
		size := len(AppendDecision(nil, end))
		if size > MaxDecisionBytes || size < MaxMessageBytes || !strings.HasSuffix(end.Message, " [cut]") {
			t.Errorf("with a message of %q it has %d bytes", text, size)
		}
	}
}

func TestAnOutcomeStandsWhateverElseItHolds(t *testing.T) {
	const known = `"container":"a/r/0.0","status":"succeeded"`
	for in, stands := range map[string]bool{
		`{"type":"outcome",` + known + `,"node":"n1"}`:                                            true,
		`{"type":"outcome",` + known + `,"meta":{"n":1}}`:                                         true,
		`{"type":"outcome",` + known + `,"message":"cut sh`:                                       true,
		`{"type":"outcome","message":"` + "\xff" + `",` + known + `}`:                             true,
		`{"type":"outcome","message":"` + strings.Repeat("x", MaxEventBytes) + `",` + known + `}`: true,
		`{` + known + `}`: true,
		`{"type":"outcome",` + known + `,"status":"failed"}`: false,
		`{"type":"outcome","container":"a/r/0.0"}`:           false,
	} {
		event, err := DecodeEventOn(TopicOutcomes, []byte(in))
		got := refusalOf(t, event, err).Outcome
		if (got != nil) != stands || stands && (got.Container != "a/r/0.0" || got.Status != StatusSucceeded) {
			t.Errorf("%.100s gives %+v", in, got)
		}
		// Whoever may write only requests must not be able to end containers.
		event, err = DecodeEventOn(TopicRequests, []byte(in))
		if got := refusalOf(t, event, err).Outcome; got != nil {
			t.Errorf("%.100s stands on the requests topic", in)
		}
	}
}

func TestAddMetaKeepsWhatTheSenderWrote(t *testing.T) {
	shared := Meta{"a": "sender's"}
	e := &Cancel{Meta: shared}
	if AddMeta(e, "a", "other") || AddMeta(e, "b", strings.Repeat("x", MaxStringsBytes)) || !AddMeta(e, "c", "new") {
		t.Error("a key was replaced, passed the limit, or was not added")
	}
	if got := fmt.Sprint(MetaOf(e), shared); got != "map[a:sender's c:new] map[a:sender's]" {
		t.Errorf("got %s", got)
	}
}
