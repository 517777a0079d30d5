package schemas

import (
	"encoding/base64"
	"errors"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"
)

const (
	plainRequest = `{"type":"request","app":"a","id":"r","user":"u","resources":{"vcores":1},"after":["p",{"id":"q"}],"payload":{"specversion":"1.0","x":[1, 2]}}`
	frame        = "\x00\x00\x00\x01\x0a"
)

func inCloudEvent(members string) string {
	return `{"specversion":"1.0","id":"7","source":"/ci","type":"com.example.job","team":1,` + members + `}`
}

// with adds members at the start of an object.
func with(members, object string) string { return "{" + members + "," + object[1:] }

func refusalBy(t *testing.T, decode func([]byte) (Event, error), text string) *EventError {
	t.Helper()
	event, err := decode([]byte(text))
	refusal, invalid := errors.AsType[*EventError](err)
	if !invalid || event != nil {
		t.Fatalf("%q gave %v and %v", text, event, err)
	}
	return refusal
}

func TestAWrappedEventIsTheSameEvent(t *testing.T) {
	want := plainEvent()
	for _, text := range []string{
		frame + plainRequest,
		inCloudEvent(`"data":` + plainRequest),
		frame + inCloudEvent(`"data":`+plainRequest),
		inCloudEvent(`"data":` + strconv.Quote(plainRequest)),
		inCloudEvent(`"data_base64":"` + base64.StdEncoding.EncodeToString([]byte(plainRequest)) + `"`),
		`{"type":"request","data":` + plainRequest + `,"specversion":"1.0"}`,
	} {
		if got, err := DecodeEventOn(TopicRequests, []byte(text)); !reflect.DeepEqual(got, want) {
			t.Errorf("%q gave %+v, %v", text, got, err)
		}
	}
}

func TestAWrongWrappingIsNamed(t *testing.T) {
	for text, want := range map[string]string{
		frame + "\x02a\x02r":                                           "neither Avro nor Protobuf",
		"\x00":                                                         "neither Avro nor Protobuf",
		inCloudEvent(`"subject":"s"`):                                  "data: is required",
		inCloudEvent(`"data":[]`):                                      "not a list",
		inCloudEvent(`"data":{"app":"a"}`):                             "type: is required",
		inCloudEvent(`"data_base64":"?"`):                              "must be Base64",
		inCloudEvent(`"data":{},"data":{}`):                            "data: is repeated",
		inCloudEvent(`"data":{},"data_base64":""`):                     "beside data",
		inCloudEvent(`"data":`+plainRequest) + "}":                     "invalid JSON",
		inCloudEvent(`"data":` + inCloudEvent(`"data":`+plainRequest)): "unknown type",
	} {
		if got := refusalBy(t, DecodeLiveEvent, text); !strings.Contains(got.Message, want) {
			t.Errorf("%q gave %q, want %q", text, got.Message, want)
		}
	}
}

func TestAWrappedEventIsSalvagedOnlyOnItsOwnTopic(t *testing.T) {
	for _, request := range []string{with(`"count":0`, plainRequest), with(`"region":"eu"`, plainRequest)} {
		text := frame + inCloudEvent(`"data":`+request)
		on := func(topic Topic) *EventError {
			return refusalBy(t, func(data []byte) (Event, error) { return DecodeEventOn(topic, data) }, text)
		}
		if own := on(TopicRequests); own.App != "a" || own.ID != "r" {
			t.Errorf("on its own topic: %+v", own)
		}
		if other := on(TopicOutcomes); other.App != "" || other.Lenient != nil || !strings.Contains(other.Message, "belongs on") {
			t.Errorf("on another topic: %+v", other)
		}
	}
}

func TestACloudEventLendsItsTimeAndTrace(t *testing.T) {
	const around = `"time":"1970-01-01T00:00:02Z","traceparent":"00-a-b-01","data":`
	for text, want := range map[string]Time{
		inCloudEvent(around + plainRequest):                        2000,
		inCloudEvent(around + with(`"time":5`, plainRequest)):      5,
		inCloudEvent(around + with(`"region":"eu"`, plainRequest)): 2000,
	} {
		event := Leniently(DecodeEvent([]byte(text)))
		if at, _ := event.At(); at != want || MetaOf(event)[MetaTraceparent] != "00-a-b-01" {
			t.Errorf("%s gave %+v", text, event)
		}
	}
}

func TestOnlyReplayNeedsAGoodTime(t *testing.T) {
	want := plainEvent()
	for _, wrong := range []string{`"2030-01-31 09:00:00"`, `1.5`, `-1`, `1893456000000000000`, `""`, `{"seconds":1}`, `[2030,1,31]`, `true`} {
		timed := with(`"time":`+wrong, plainRequest)
		for _, text := range []string{timed, inCloudEvent(`"data":` + timed), inCloudEvent(`"time":` + wrong + `,"data":` + plainRequest)} {
			if got, err := DecodeLiveEvent([]byte(text)); !reflect.DeepEqual(got, want) {
				t.Errorf("%s gave %+v, %v", text, got, err)
			}
			if got := refusalBy(t, DecodeEvent, text); !strings.HasPrefix(got.Message, "time: ") || got.ID != "r" {
				t.Errorf("for replay, %s gave %+v", text, got)
			}
		}
		if got := refusalBy(t, DecodeLiveEvent, with(`"not_before":`+wrong, timed)); !strings.HasPrefix(got.Message, "not_before: ") {
			t.Errorf("not_before %s gave %q", wrong, got.Message)
		}
	}
	_ = refusalBy(t, DecodeLiveEvent, with(`"time":"`+strings.Repeat("9", MaxEventBytes)+`"`, plainRequest))
}

func TestUnknownFieldsAreRefusedWithTheOtherReading(t *testing.T) {
	text := with(`"region":{"type":"x"},"time":"now","none":null,"specversion":"1.0"`, strings.Replace(plainRequest, `"id":"q"`, `"why":1,"id":"q","":[]`, 1))
	refusal := refusalBy(t, DecodeLiveEvent, text)
	if want := plainEvent(); !reflect.DeepEqual(refusal.Lenient, want) {
		t.Errorf("got %+v, want %+v", refusal.Lenient, want)
	}
	if want := []string{"region", "specversion", "after.why", "after."}; !slices.Equal(refusal.Unknown, want) {
		t.Errorf("got %q, want %q", refusal.Unknown, want)
	}
}

func TestIgnoringUnknownFieldsHidesNoOtherFault(t *testing.T) {
	for text, want := range map[string]string{
		with(`"x":1,"count":0`, plainRequest):    "count: ",
		with(`"x":1,"gang":"yes"`, plainRequest): "gang: ",
		with(`"x":1,"x":2`, plainRequest):        "x: is repeated",
		with(`"x":1`, plainRequest) + "{}":       "invalid JSON",
		with(`"x":1`, plainRequest)[:90]:         "ends too soon",
	} {
		refusal := refusalBy(t, DecodeLiveEvent, text)
		if other, invalid := refusal.Lenient.(*EventError); invalid {
			refusal = other
		}
		if !strings.Contains(refusal.Message, want) || refusal.ID != "r" || refusal.Lenient != nil {
			t.Errorf("%s gave %+v, want %q", text, refusal, want)
		}
	}
	for _, text := range []string{
		`{"type":"config","config":{},"x":1}`, `{"type":"config","config":{"x":1}}`,
		with(`"x":"`+strings.Repeat("x", MaxEventBytes)+`"`, plainRequest),
	} {
		if refusal := refusalBy(t, DecodeLiveEvent, text); refusal.Lenient != nil {
			t.Errorf("%.60s would be taken as %+v", text, refusal.Lenient)
		}
	}
}

func FuzzPruningKeepsAValidEventAsItIs(f *testing.F) {
	for _, text := range []string{
		plainRequest, `{"type":"outcome","container":"a/r/0.1","status":"failed","exit_code":3}`,
		`{"type":"heartbeat","node":"n","capacity":{"gpu":1},"devices":{"gpu":["0"]}}`, `{"type":"drain","node":"n"}`,
	} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		want, err := DecodeLiveEvent([]byte(text))
		if err != nil || want.Type() == "config" || text[0] != '{' || len(text) > MaxEventBytes/2 || strings.Contains(text, "stray") {
			return
		}
		if got := Leniently(DecodeLiveEvent([]byte(with(`"stray":1`, text)))); !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v, want %+v", got, want)
		}
	})
}

func plainEvent() Event {
	return &Request{
		App: "a", ID: "r", User: "u", Resources: Resources{VCores: 1}, After: []Parent{{ID: "p"}, {ID: "q"}},
		Payload: []byte(`{"specversion":"1.0","x":[1,2]}`),
	}
}
