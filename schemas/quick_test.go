package schemas

import (
	"bytes"
	"reflect"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
)

const (
	usualRequest   = `{"type":"request","app":"etl-42","id":"maps","user":"ana","queue":"etl","count":2,"resources":{"memory_mb":2048,"vcores":1}}`
	usualOutcome   = `{"type":"outcome","container":"etl-42/maps/0.0","status":"succeeded"}`
	usualHeartbeat = `{"type":"heartbeat","node":"n1","capacity":{"memory_mb":65536,"vcores":16},"running":["a/b/0.0","a/b/1.0"]}`
)

func plainEvents() []string {
	return []string{
		usualRequest, usualOutcome, usualHeartbeat,
		`{ "app": "a", "id": "r", "user": "u", "resources": {"gpu": 1}, "kind": "map", "priority": 3, "retries": 0, "type": "request" }` + "\r\n",
		`{"type":"request","time":"2030-01-31T09:00:00Z","app":"a","id":"r","user":"u","resources":{"gpu":1},"nodes":["n"],"expected_seconds":5}`,
		`{"type":"request","app":"a","id":"r","user":"u","resources":{"gpu":1},"payload": {"a": ["}\"", 1.0, "é"]} ,"time":7}`,
		`{"type":"heartbeat","node":"n","capacity":{"gpu":0},"rack":"r","partition":"","running":[],"worker":"w"}`,
		`{"type":"outcome","container":"a/r/0.0","status":"failed","run_ms":30,"meta":{"a":"b","c":""}}`,
	}
}

func TestPlainEventsAreReadQuickly(t *testing.T) {
	for _, event := range plainEvents() {
		if readQuickly(guessType([]byte(event)), []byte(event)) == nil {
			t.Errorf("left to the library: %s", event)
		}
	}
}

func FuzzQuickDecodingMatchesTheLibrary(f *testing.F) {
	for _, event := range plainEvents() {
		f.Add([]byte(event))
		for i := range event {
			f.Add([]byte(event[:i] + event[i+1:]))
		}
	}
	for _, field := range []string{
		`"count":2`, `"count":02`, `"retries":1.0`, `"retries":-1`, `"kind":""`, `"kind":null`, `"kind":"\u0061"`, `"type":"request"`, `"time":null`,
		`"time":"2030-01-31T09:00:00.123Z"`, `"time":"1969-12-31T23:59:59.999Z"`, `"time":"2030-02-30T09:00:00.000Z"`, `"time":"2030-01-31T09:00:00.123Z"1`,
		`"payload":null`, `"payload":{"a":1,"a":2}`, "\"payload\":\"\xff\"", `"payload":1 2`, `"nodes":[]`, `"nodes":["a",]`, `"priority":99999999999`,
	} {
		f.Add([]byte(strings.Replace(usualRequest, "{", "{"+field+",", 1)))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		got := decodeQuickly(data)
		want, err := decodeByLibrary(data)
		if got != nil && !reflect.DeepEqual(got, want) {
			t.Fatalf("%s\n got %+v\nwant %+v, %v", data, got, want, err)
		}
	})
}

// fill gives every field a value, so that one which is added to a decision and not to appendQuickly shows.
func fill(v reflect.Value, text string, number int64) {
	switch v.Kind() {
	case reflect.Struct:
		for i := range v.NumField() {
			fill(v.Field(i), text+strings.Repeat("x", i*min(len(text), 1)), number*int64(i+1))
		}
	case reflect.String:
		v.SetString(text)
	case reflect.Bool:
		v.SetBool(number != 0)
	case reflect.Uint64:
		v.SetUint(uint64(number))
	case reflect.Map:
		v.Set(reflect.MakeMap(v.Type()))
		value := reflect.New(v.Type().Elem()).Elem()
		fill(value, text, number)
		for _, key := range strings.Fields(strings.ToValidUTF8(text, "")) {
			v.SetMapIndex(reflect.ValueOf(key), value)
		}
	case reflect.Pointer:
		if number != 0 {
			v.Set(reflect.New(v.Type().Elem()))
			fill(v.Elem(), text, number)
		}
	case reflect.Slice:
		if payload := jsontext.Value(text); payload.IsValid() {
			v.SetBytes(payload)
		}
	default:
		v.SetInt(number)
	}
}

func FuzzQuickEncodingMatchesTheLibrary(f *testing.F) {
	for i, text := range []string{"", "b a c", `{ "a": "\u00e9" }`, "\"\\\n\x7f<é\u2028\xff", "\U0001F600 \uFFFD z"} {
		f.Add(text, int32(i*12345))
	}
	f.Fuzz(func(t *testing.T, text string, number int32) {
		for _, d := range []Decision{new(Allocate), new(Accept), new(End), new(Done)} {
			fill(reflect.ValueOf(d).Elem(), text, int64(number))
			if allocate, ok := d.(*Allocate); ok && jsontext.Value(text).IsValid() {
				allocate.Payload = jsontext.Value(text)
			}
			// Without these two, a record is one of the shorter ones that the first release stored.
			switch d := d.(type) {
			case *End:
				d.Kind += "k"
			case *Done:
				d.Queue += "q"
			}
			if got, want := appendQuickly(nil, d), appendAnyDecision(nil, d); !bytes.Equal(got, want) {
				t.Fatalf("\n got %s\nwant %s", got, want)
			}
		}
	})
}

func TestPlainBytesArePrintableAndNeedNoEscape(t *testing.T) {
	for c := range 256 {
		want := c >= ' ' && c <= '~' && c != '"' && c != '\\'
		if isPlain([]byte{byte(c)}) != want {
			t.Errorf("byte %#x: want %v", c, want)
		}
	}
}

func TestUsualResourcesAreWrittenAsTheLibraryWritesThem(t *testing.T) {
	for _, amounts := range []Resources{{MemoryMB: 2048, VCores: 0}, {MemoryMB: 1, "gpu": 2}, {MemoryMB: 1, VCores: 2, "gpu": 3}} {
		d := &Allocate{Resources: amounts}
		if got, want := appendQuickly(nil, d), appendAnyDecision(nil, d); !bytes.Equal(got, want) {
			t.Errorf("\n got %s\nwant %s", got, want)
		}
	}
}

func BenchmarkDecodeEvent(b *testing.B) {
	for name, event := range map[string]string{"request": usualRequest, "outcome": usualOutcome, "heartbeat": usualHeartbeat} {
		for way, decode := range map[string]func([]byte) (Event, error){"quick": DecodeEvent, "library": decodeByLibrary} {
			b.Run(name+"/"+way, func(b *testing.B) {
				for data := []byte(event); b.Loop(); {
					if _, err := decode(data); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}

func BenchmarkAppendAllocate(b *testing.B) {
	d := &Allocate{
		Header: Header{Seq: 1234567, Time: 1.9e12}, Container: "etl-42/maps/0.0", App: "etl-42", Request: "maps", Queue: "root.etl",
		User: "ana", Kind: DefaultKind, Node: "n1234", Resources: Resources{MemoryMB: 2048, VCores: 1}, Locality: LocalityAny,
	}
	for way, encode := range map[string]func([]byte, Decision) []byte{"quick": AppendDecision, "library": appendAnyDecision} {
		b.Run(way, func(b *testing.B) {
			for buffer := make([]byte, 0, 1024); b.Loop(); {
				encode(buffer, d)
			}
		})
	}
}

func decodeByLibrary(data []byte) (Event, error) {
	event, found, fault := decodeAnyEvent(data)
	if fault != nil {
		return nil, found.refuse(fault)
	}
	return event, nil
}
