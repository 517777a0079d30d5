package schemas

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"
)

// request returns a valid request with more fields.
func request(more string) string {
	return `{"type":"request","app":"a","id":"r","user":"u","resources":{"vcores":1}` + more + `}`
}

func refusalOf(t *testing.T, event Event, err error) *EventError {
	t.Helper()
	refusal, ok := errors.AsType[*EventError](err)
	if !ok || event != nil {
		t.Fatalf("got %+v and %v, want only an *EventError", event, err)
	}
	return refusal
}

func nested(levels int) string { return strings.Repeat("[", levels) + strings.Repeat("]", levels) }

func manyResources(n int) string {
	amounts := make([]string, n)
	for i := range amounts {
		amounts[i] = fmt.Sprintf(`"r%02d":1`, i)
	}
	return "{" + strings.Join(amounts, ",") + "}"
}

func TestEventsDecodeAndEncode(t *testing.T) {
	const same = ""
	long := strings.Repeat("x", MaxNameBytes)
	for _, c := range []struct{ in, want string }{
		{request(`,"queue":"q","count":2,"kind":"map","priority":-1,"partition":"p","require":{"m":["T4"]},"nodes":["n"],"racks":["r"],` +
			`"relax_locality":false,"avoid_nodes":["x"],"retries":1,"retry_delay_seconds":0,"max_losses":0,"max_run_seconds":5,"max_wait_seconds":6,"tags":{"a":"","b":"c"},"payload":1`), same},
		{request(`,"count":2e3,"priority":-20.0e-1,"retries":-0.0`), request(`,"count":2000,"priority":-2`)},
		{request(`,"time":null,"count":null,"queue":null,"payload":null,"tags":{"a":null},"require":{"a":null},"gang":false,"expected_seconds":null`), request("")},
		{request(`,"payload": {"z": 1e400, "a": [12345678901234567890123, 1.0, "\u00e9 \/<"]}`), request(`,"payload":{"z":1e400,"a":[12345678901234567890123,1.0,"\u00e9 \/<"]}`)},
		{request(`,"payload":` + nested(MaxNesting-1)), same},
		{request(`,"payload":"` + strings.Repeat("[", MaxPayloadBytes-2) + `"`), same},
		{`{"payload":{"type":"tick"},"app":"a","id":"r","user":"u","resources":{"vcores":1.0,"gpu":null},"type":"request"}`, request(`,"payload":{"type":"tick"}`)},
		{`{"app":"type","type":"finish"}`, `{"type":"finish","app":"type"}`},
		{" {\"\\u0074ype\" : \"t\\u0069ck\"}\r\n", `{"type":"tick"}`},
		{`{"type":"tick","time":1500}`, `{"type":"tick","time":"1970-01-01T00:00:01.500Z"}`},
		{`{"type":"tick","time":"2030-01-31t09:00:00.0459+02:00"}`, `{"type":"tick","time":"2030-01-31T07:00:00.045Z"}`},
		{`{"type":"tick","time":"9999-12-31T23:59:59.999Z"}`, same},
		{`{"type":"cancel","app":"a/b","id":"r","keep_running":true}`, same},
		{`{"type":"finish","app":"a","status":"killed"}`, same},
		{`{"type":"outcome","container":"` + long + "/" + long + `/999999.2000000","status":"slow","message":"a\nb"}`, same},
		{`{"type":"heartbeat","node":"n","capacity":{},"running":[]}`, same},
		{`{"type":"heartbeat","node":"n","capacity":{"gpu":1099511627776},"rack":"r","labels":{"a":""},"state":"down"}`, same},
		{`{"type":"heartbeat","node":"n","capacity":{},"running":[` + strings.Repeat(`"a/r/0.0",`, 30_000) + `"a/r/0.0"]}`, same},
		{`{"type":"drain","node":"n","deadline_seconds":0}`, same},
		{`{"type":"resume","node":"n"}`, same},
		{`{"type":"config","config":{}}`, `{"type":"config","config":` + string(DefaultConfig().JSON()) + `}`},
	} {
		data := []byte(c.in)
		event, err := DecodeEvent(data)
		if err != nil {
			t.Errorf("%.200s: %v", c.in, err)
			continue
		}
		clear(data) // The event must not point into it.
		if c.want == same {
			c.want = c.in
		}
		if got, err := AppendEvent([]byte("> "), event); err != nil || string(got) != "> "+c.want {
			t.Errorf("got  %.400s (%v)\nwant > %.400s", got, err, c.want)
		}
	}
}

func TestInvalidEventsSayWhy(t *testing.T) {
	resources := func(amounts string) string {
		return `{"type":"request","app":"a","id":"r","user":"u","resources":` + amounts + `}`
	}
	for _, c := range []struct{ in, want string }{
		{``, "the record is empty"},
		{`null`, "an event is one JSON object, not null"},
		{`[{"type":"tick"}]`, "an event is one JSON object, not a list"},
		{`hello`, "invalid JSON at byte 1"},
		{`{"type":"tick"`, "invalid JSON: it ends too soon"},
		{`{"type":"tick"}{"type":"tick"}`, "invalid JSON at byte 16"},
		{`{}`, "type: is required"},
		{`{"type":null,"tick":1}`, "type: is required"},
		{`{"type":3}`, "type: must be a string, not 3"},
		{`{"type":"reqest"}`, `type: unknown type "reqest"; the nearest known is "request"`},
		{`{"type":"tick","type":"finish"}`, "type: is repeated"},
		{`{"type":"tick","time":-1}`, "time: must be in the years 1970 to 9999"},
		{`{"type":"tick","time":253402300800000}`, "time: must be in the years 1970 to 9999"},
		{`{"type":"tick","time":"2030-01-31 09:00"}`, "time: must be RFC 3339"},
		{request(`,"app":"a"`), "app: is repeated"},
		{request(`,"cuont":1`), `cuont: unknown field; the nearest known is "count"`},
		{request(`,"Queue":"q"`), `Queue: unknown field; the nearest known is "queue"`},
		{request(`,"max_run":1`), `max_run: unknown field; the nearest known is "max_run_seconds"`},
		{request(`,"a\u001b":1`), `"a\x1b": unknown field`},
		{request(`,"gang":true,"count":20001`), `count: a gang may have at most 20000 containers`},
		{request(`,"expected_seconds":0`), `expected_seconds: must be from 1 to`},
		{request(`,"count":0`), "count: must be from 1 to 1000000, not 0"},
		{request(`,"count":1000001`), "count: must be from 1 to 1000000"},
		{request(`,"count":"2"`), `count: must be a whole number, not "2"`},
		{request(`,"count":2.00000000000000000001`), "count: must be a whole number"},
		{request(`,"count":1e99999999999999999999`), "count: 1e99999999999999999999 is out of range"},
		{request(`,"count":1e-99999999999999999999`), "count: must be a whole number"},
		{request(`,"priority":2147483648`), "priority: must be from -2147483648 to 2147483647"},
		{request(`,"retry_delay_seconds":-1`), "retry_delay_seconds: must be from 0"},
		{request(`,"retries":-1`), "retries: must be from 0"},
		{request(`,"max_run_seconds":0`), "max_run_seconds: must be from 1"},
		{request(`,"max_wait_seconds":1e18`), "max_wait_seconds: must be from 1"},
		{request(`,"kind":""`), "kind: must not be empty"},
		{request(`,"kind":7`), "kind: must be a string, not a number"},
		{request(`,"kind":"a\nb"`), `kind: "a\nb" holds a control character`},
		{request(`,"kind":"` + strings.Repeat("é", 129) + `"`), "kind: is 258 bytes long; the limit is 256"},
		{request(",\"kind\":\"\xff\""), "kind: invalid JSON at byte"},
		{request(`,"queue":"` + strings.Repeat("q.", 16) + `q"`), "queue: passes the limit of 16 levels"},
		{request(`,"nodes":"n"`), "nodes: must be a list, not a string"},
		{request(`,"nodes":["n",null]`), "nodes.1: must not be empty"},
		{request(`,"require":{"m":[]}`), "require.m: must list a value"},
		{request(`,"require":{"m":"T4"}`), "require.m: must be a list"},
		{request(`,"tags":{"a":1}`), "tags.a: must be a string"},
		{request(`,"within":"rack"`), "within: is only for a gang, so it needs gang too"},
		{request(`,"relax_locality":false`), "relax_locality: false needs nodes or racks"},
		{request(`,"relax_locality":"no"`), "relax_locality: must be true or false"},
		{request(`,"payload":{"a":1,"a":2}`), "payload.a: is repeated"},
		{request(`,"payload":` + nested(MaxNesting)), "payload: passes the limit of 32 levels of nesting"},
		{request(`,"payload":` + nested(20_000)), "payload: passes the limit of 32 levels of nesting"},
		{request(`,"payload":"` + strings.Repeat("x", MaxPayloadBytes-1) + `"`), "payload: is 16385 bytes long; the limit is 16 KiB"},
		{request(strings.Repeat(" ", MaxEventBytes)), "the event is 262217 bytes long; the limit is 256 KiB"},
		{resources(`null`), "resources: is required"},
		{resources(`[]`), "resources: must be an object, not a list"},
		{resources(`{"vcores":0,"gpu":null}`), "resources: some resource must be above 0"},
		{resources(`{"z":-1,"gpu":1099511627777,"y":-1}`), "resources.gpu: must be from 0 to 1099511627776"},
		{resources(`{"gpu":0.5}`), "resources.gpu: must be a whole number, not 0.5"},
		{resources(`{"gpu":null,"gpu":1}`), "resources.gpu: is repeated"},
		{resources(`{"":1}`), `resources."": must not be empty`},
		{resources(manyResources(17)), "resources: names 17 resources; the limit is 16"},
		{`{"type":"request","app":"a","id":"r"}`, "user: is required"},
		{`{"type":"cancel","app":"a","id":"r/s"}`, `id: must not hold a "/"`},
		{`{"type":"cancel","app":"a","id":"r","keep":true}`, `keep: unknown field; the nearest known is "keep_running"`},
		{`{"type":"finish","app":"a","status":""}`, `status: must be succeeded, failed or killed, not ""`},
		{`{"type":"outcome","container":"c"}`, "status: is required"},
		{`{"type":"outcome","container":"c","status":"lost"}`, "status: must be succeeded, "},
		{`{"type":"heartbeat","node":"n"}`, "capacity: is required"},
		{`{"type":"heartbeat","node":"n","capacity":{},"state":"silent"}`, "state: must be ready, draining or down"},
		{`{"type":"drain","node":"n","at":"2030-01-31 09:00"}`, "at: must be RFC 3339"},
		{`{"type":"drain","node":"n","at":5,"until":5}`, "until: must be later than at"},
		{`{"type":"drain","node":"n","reason":"\u001b[2J"}`, "reason: "},
		{`{"type":"drain","node":"n","reason":"` + strings.Repeat("x", 257) + `"}`, "reason: is 257 bytes long; the limit is 256"},
		{`{"type":"drain","node":"n","deadline_seconds":-1}`, "deadline_seconds: must be from 0"},
		{`{"type":"resume"}`, "node: is required"},
		{`{"type":"config","config":null}`, "config: is required"},
		{`{"type":"config","config":{"root":{}}}`, "config.root: needs queues"},
	} {
		event, err := DecodeEvent([]byte(c.in))
		if got := refusalOf(t, event, err).Message; !strings.HasPrefix(got, c.want) {
			t.Errorf("%.200s\ngot  %s\nwant %s", c.in, got, c.want)
		}
	}
}

func TestWhatRemainsOfAnInvalidEvent(t *testing.T) {
	for in, want := range map[string]EventError{
		`{"count":"x","time":5,"app":"a","id":"r","type":"request"}`:    {App: "a", ID: "r", Timed: Timed{new(Time(5))}},
		request(`,"time":"soon"`):                                       {App: "a", ID: "r"},
		request(`,"payload":` + nested(MaxEventBytes)):                  {App: "a", ID: "r"},
		request(`,"app":"b"`):                                           {},
		request(`,"app":"b","app":"a"`):                                 {},
		"{\"type\":\"request\",\"app\":\"\xff\",\"id\":\"r\"}":          {},
		`{"type":"request","app":"a","id":7}`:                           {},
		`{"type":"cancel","app":"a","id":"r","x":1}`:                    {Order: "cancel", App: "a", ID: "r"},
		`{"type":"heartbeat","capacity":{"a":1,"a":2},"node":"n"}`:      {Node: "n"},
		`{"type":"heartbeat","node":"n","capacity":{},"running":["a/r/`: {Node: "n"},
		`{"type":"drain","node":"n","x":1,"meta":{"k":"v"}}`:            {Order: "drain", Node: "n", Meta: Meta{"k": "v"}},
	} {
		event, err := DecodeEvent([]byte(in))
		got := *refusalOf(t, event, err)
		got.Message, got.Lenient, got.Unknown = "", nil, nil
		if !reflect.DeepEqual(got, want) {
			t.Errorf("%.100s: got %#v, want %#v", in, got, want)
		}
	}
}

func TestEachEventIsValidOnlyOnItsTopic(t *testing.T) {
	for _, c := range []struct {
		in    string
		topic Topic
		key   string
	}{
		{request(`,"queue":"q"`), TopicRequests, "q"},
		{`{"type":"cancel","app":"a","id":"r"}`, TopicRequests, "a"},
		{`{"type":"finish","app":"a"}`, TopicRequests, "a"},
		{`{"type":"outcome","container":"c","status":"slow"}`, TopicOutcomes, "c"},
		{`{"type":"heartbeat","node":"n","capacity":{}}`, TopicHeartbeats, "n"},
		{`{"type":"config","config":{}}`, TopicAdmin, ""},
		{`{"type":"drain","node":"n"}`, TopicAdmin, ""},
		{`{"type":"resume","node":"n"}`, TopicAdmin, ""},
		{`{"type":"tick"}`, "", ""},
	} {
		sent, _ := DecodeEvent([]byte(c.in))
		if topic, key := RouteEvent(sent); topic != c.topic || key != c.key {
			t.Errorf("%s is routed to %q with key %q", c.in, topic, key)
		}
		for _, topic := range []Topic{TopicRequests, TopicOutcomes, TopicHeartbeats, TopicAdmin} {
			event, err := DecodeEventOn(topic, []byte(c.in))
			if topic == c.topic {
				if !reflect.DeepEqual(event, sent) {
					t.Errorf("%s on %s: %v", c.in, topic, err)
				}
			} else if got := refusalOf(t, event, err); !strings.Contains(got.Message, "belongs on") || got.App+got.Node != "" {
				t.Errorf("%s on %s: %#v", c.in, topic, got)
			}
		}
	}
}

func TestAnInvalidRequestIsAnsweredOnlyOnItsTopic(t *testing.T) {
	for topic, app := range map[Topic]string{TopicRequests: "a", TopicOutcomes: ""} {
		event, err := DecodeEventOn(topic, []byte(request(`,"count":0`)))
		if got := refusalOf(t, event, err).App; got != app {
			t.Errorf("on %s the app is %q, want %q", topic, got, app)
		}
	}
}

func FuzzDecodeEvent(f *testing.F) {
	f.Add(request(`,"count":2e1,"time":"2030-01-31T09:00:00Z","tags":{"a":null},"require":{"a":["b"]},"payload":{"type":"\u0041"}`))
	f.Add(`{"type":"heartbeat","node":"n","capacity":{"a":1.0},"running":[],"state":"down"}`)
	f.Add(`{"type":"outcome","container":"a/r/0.0","status":"slow","time":5}`)
	f.Add(`{"type":"config","config":{"stop_grace":"1.5d","root":{"queues":{"a":{"min":"5%","max":{"b":2},"weight":1.5},"b":null}}}}`)
	f.Fuzz(func(t *testing.T, in string) {
		event, err := DecodeEvent([]byte(in))
		if err != nil {
			if message := refusalOf(t, event, err).Message; message == "" || strings.ContainsAny(message, "\n\x1b") {
				t.Fatalf("bad message %q", message)
			}
			return
		}
		first, err := AppendEvent(nil, event)
		if err != nil {
			t.Fatal(err)
		}
		if event, err = DecodeEvent(first); err != nil {
			t.Fatalf("%s: %v", first, err)
		}
		if second, _ := AppendEvent(nil, event); string(first) != string(second) {
			t.Fatalf("%s became %s", first, second)
		}
	})
}
