package schemas

import (
	"bytes"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"example.com/allot/schemas/internal/quick"
)

const (
	usualRequest   = `{"type":"request","app":"etl-42","id":"maps","user":"ana","queue":"etl","count":2,"resources":{"memory_mb":2048,"vcores":1}}`
	usualOutcome   = `{"type":"outcome","container":"etl-42/maps/0.0","status":"succeeded"}`
	usualHeartbeat = `{"type":"heartbeat","node":"n1","capacity":{"memory_mb":65536,"vcores":16},"running":["a/b/0.0","a/b/1.0"]}`
	richRequest    = `{"app": "etl-42", "id": "maps", "max_run_seconds": 600, "meta": {"trace": "4bf92f35"}, "payload": {"command": ["sh", "-c", "echo \"é\""]},` +
		` "require": {"os": ["linux"]}, "resources": {"memory_mb": 2048, "vcores": 1}, "tags": {"team": "d\u00e9", "type": "etl"}, "type": "request", "user": "ana"}`
)

// soundEvents has each type of event, with every field in some of them.
func soundEvents() []string {
	return []string{
		usualRequest, usualOutcome, usualHeartbeat, richRequest + "\r\n",
		request(`,"time":"2030-01-31T09:00:00Z","kind":"map","priority":-3,"partition":"p","nodes":["n"],"racks":[],"relax_locality":false,"avoid_nodes":["x"],` +
			`"retries":2.0,"retry_delay_seconds":0,"max_losses":1,"expected_seconds":5,"max_wait_seconds":6,"not_before":7,"max_running":1,"cells":["eu"]`),
		request(`,"gang":true,"within":"rack","after":["a",{"id":"b","on":"ended"}],"route":{"router":"R","seq":1,"moved":{"held":true,"parents":{"a":"failed"}}}`),
		request(`,"queue":null,"tags":{"a":null},"payload":[-0.5e+3,true,false,null,{"":{}}]`),
		`{"type":"cancel","app":"a","source":"s","id":"r","keep_running":true,"indexes":[1,2],"route":{"router":"R","seq":2}}`,
		`{"type":"update","app":"a","id":"r","held":false,"priority":0,"max_run_seconds":9}`,
		`{"type":"finish","app":"a","status":"killed","meta":{}}`,
		`{"type":"outcome","time":5,"container":"a/r/0.0","status":"failed","message":"a\n\ud83d\ude00","run_ms":30,"allocated_at":"2030-01-31 09:00Z",` +
			`"exit_code":1,"signal":"SIGKILL","peak_memory_mb":9,"meta":{"a":"}","c":""}}`,
		`{"type":"heartbeat","node":"n","capacity":{},"devices":{"gpu":["0"]},"rack":"r","address":"h","labels":{"a":""},"state":"down","running":[],"worker":"w"}`,
		`{"type":"config","config":{"node_timeout":"9m"}}`,
		`{"type":"drain","node":"n","deadline_seconds":0,"at":5,"until":6,"reason":"r"}`,
		`{"type":"resume","node":"n"}`,
		`{"type":"lease","router":"R","from":0,"until":1,"roll_up":true}`,
		`{"type":"evacuate","cell":"eu"}`,
		`{"\u0074ype":"t\u0069ck"}`,
	}
}

func withFirst(members, object string) string { return "{" + members + "," + object[1:] }

func TestSoundEventsAreReadQuickly(t *testing.T) {
	types := map[string]bool{}
	for _, sound := range soundEvents() {
		event := decoding{}.quickly([]byte(sound))
		if event == nil {
			t.Fatalf("left to the library: %s", sound)
		}
		types[event.Type()] = true
		if event.Type() != "config" && (decoding{}).quickly([]byte(withFirst(`"own":[1]`, sound))) == nil {
			t.Errorf("left to the library with an unknown field: %s", sound)
		}
	}
	if got := slices.Collect(maps.Keys(types)); len(got) != len(eventTypes()) {
		t.Errorf("the samples have only %v", got)
	}
}

// addSlips seeds a fuzz test with a record, with each of its bytes left out, and with more members.
func addSlips(f *testing.F, record string) {
	f.Add([]byte(record))
	for i := range len(record) {
		f.Add([]byte(record[:i] + record[i+1:]))
	}
	for _, members := range []string{
		`"count":2`, `"count":02`, `"count":1 .0`, `"retries":1e0`, `"priority":-0`, `"priority":9999999999999999999`, `"seq":-0`,
		`"kind":""`, `"kind":null`, `"kind":"\ud83d"`, "\"kind\":\"\t\"", `"type":"request"`, `"nodes":["a",]`, `"nodes":[null]`, `"after":[null]`,
		`"time":null`, `"time":"1969-12-31T23:59:59.999Z"`, `"time":"2030-02-30T09:00:00.000Z"`, `"tags":{"a":"","a":""}`, `"labels":{"a":1}`,
		`"payload":null`, `"payload":{"a":1,"\u0061":2}`, "\"payload\":\"\xff\"", `"payload":1 2`, `"payload":"\\" `, `"route":{"x":null}`,
		`"own":1`, `"own":null,"cuont":2`, `"own":1,"own":null`, `"a.b":{}`, `"":0`, `"specversion":"1.0"`, `"` + strings.Repeat("x", 70) + `":1`,
	} {
		f.Add([]byte(withFirst(members, record)))
	}
}

func FuzzQuickEventsMatchTheLibrary(f *testing.F) {
	for _, event := range soundEvents() {
		addSlips(f, event)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		want := decoding{needsTime: true}.byLibrary(data)
		// A map is shared from its third reading on.
		for range 3 {
			if got := (decoding{sharedMaps: true}).quickly(data); got != nil && !reflect.DeepEqual(got, want) {
				t.Fatalf("%s\n got %#v\nwant %#v", data, got, want)
			}
		}
	})
}

// newRecords has each type that allot publishes.
func newRecords() []any {
	return []any{
		new(Allocate), new(Stop), new(Lost), new(Reserve), new(Unreserve), new(NodeChange), new(Accept), new(Reject), new(Answer), new(Progress),
		new(End), new(Done), new(Configured), new(ClusterRollup), new(QueueRollup), new(UserRollup), new(AppRollup), new(NodeRollup), new(Invalid), new(Output),
	}
}

func newEvents() (events []any) {
	for _, sound := range soundEvents() {
		events = append(events, reflect.New(reflect.TypeOf(decoding{}.byLibrary([]byte(sound))).Elem()).Interface())
	}
	return events
}

// filler gives values to fields by their types, so that a new field is tested with no change here.
type filler struct {
	*rand.Rand
	text   string
	number int64
}

func (f filler) fill(v reflect.Value, levels int) {
	if levels == 0 || !v.CanSet() || v.Kind() != reflect.Struct && f.IntN(4) == 0 {
		return
	}
	switch v.Kind() {
	case reflect.Struct:
		for _, field := range v.Fields() {
			f.fill(field, levels-1)
		}
	case reflect.String:
		v.SetString([]string{MemoryMB, VCores, f.text}[f.IntN(3)])
	case reflect.Bool:
		v.SetBool(true)
	case reflect.Int, reflect.Int64:
		v.SetInt(f.number >> f.IntN(8))
	case reflect.Uint8, reflect.Uint64:
		v.SetUint(uint64(f.number))
	case reflect.Float64:
		v.SetFloat(float64(f.number) * []float64{1, 0.3, 1e-12, 1e17}[f.IntN(4)])
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		f.fill(v.Elem(), levels-1)
	case reflect.Map:
		v.Set(reflect.MakeMap(v.Type()))
		for range f.IntN(4) {
			key, value := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
			f.fill(key, 1)
			f.fill(value, levels-1)
			v.SetMapIndex(key, value)
		}
	case reflect.Slice:
		length := f.IntN(3)
		v.Set(reflect.MakeSlice(v.Type(), length, length))
		for i := range length {
			f.fill(v.Index(i), levels-1)
		}
		if v.Type() == reflect.TypeFor[jsontext.Value]() {
			v.SetBytes([]byte([]string{`{"a":[1.0,"\u00e9"]}`, f.text}[f.IntN(2)]))
		}
	default:
		panic("the filler knows no " + v.Type().String())
	}
}

func (f filler) filled(record any) any {
	f.fill(reflect.ValueOf(record).Elem(), 6)
	// Without these two, a record is one of the shorter ones that the first release stored.
	switch r := record.(type) {
	case *End:
		r.Kind += "k"
	case *Done:
		r.Queue += "q"
	}
	return record
}

func FuzzQuickWritingMatchesTheLibrary(f *testing.F) {
	for i, text := range []string{"", "1", `{ "a": "\u00e9" }`, `{"a":1,"a":2}`, "\"\\\n\x7f<é\u2028", "\"\xff\"", "\U0001F600 \uFFFD z"} {
		for seed := range 4 {
			f.Add(text, int64((i-2)*12345), uint64(seed))
		}
	}
	f.Fuzz(func(t *testing.T, text string, number int64, seed uint64) {
		values := filler{rand.New(rand.NewPCG(seed, 0)), text, number}
		for _, record := range append(newRecords(), newEvents()...) {
			values.filled(record)
			for _, options := range []json.Options{exactly, surely} {
				want, wantErr := json.Marshal(record, options)
				got, err := appendFields([]byte("{"), record, quick.Writing{Options: options})
				got = bytes.Replace(got, []byte("{,"), []byte("{"), 1)
				if (err != nil) != (wantErr != nil) || err == nil && !bytes.Equal(got, want) {
					t.Fatalf("%T\n got %s, %v\nwant %s, %v", record, got, err, want, wantErr)
				}
			}
		}
	})
}

func FuzzQuickRecordsMatchTheLibrary(f *testing.F) {
	values := filler{rand.New(rand.NewPCG(1, 2)), `"é"`, 12345}
	for _, record := range newRecords() {
		written := must(appendFields([]byte(`{"type":"any"`), values.filled(record), quick.Writing{Options: surely}))
		if !(quick.Reading{}).Read(written, reflect.New(reflect.TypeOf(record).Elem()).Interface(), nil) && json.Unmarshal(written, record) == nil {
			f.Errorf("left to the library: %s", written)
		}
		f.Add(written)
	}
	addSlips(f, string(AppendDecision(nil, values.filled(new(End)).(Decision))))
	f.Fuzz(func(t *testing.T, data []byte) {
		wanted := newRecords()
		for i, got := range newRecords() {
			if !(quick.Reading{SharedMaps: true}).Read(data, got, nil) {
				continue
			}
			if err := json.Unmarshal(data, wanted[i]); err != nil || !reflect.DeepEqual(got, wanted[i]) {
				t.Fatalf("%s\n got %#v\nwant %#v, %v", data, got, wanted[i], err)
			}
		}
	})
}

func TestOnlyLiveEventsShareTheirMaps(t *testing.T) {
	onTopic := func(data []byte) (Event, error) { return DecodeEventOn(TopicRequests, data) }
	for _, decode := range []func([]byte) (Event, error){DecodeEvent, onTopic} {
		for range 5 {
			event, err := decode([]byte(usualRequest))
			if err != nil || event.(*Request).Resources[VCores] != 1 {
				t.Fatalf("got %+v, %v", event, err)
			}
			event.(*Request).Resources[VCores] = 2
		}
	}
}

func TestAClientMayChangeADecisionThatItHasDecoded(t *testing.T) {
	for range 5 {
		decision, err := DecodeDecision([]byte(`{"type":"allocate","seq":1,"resources":{"vcores":1}}`))
		if err != nil || decision.(*Allocate).Resources[VCores] != 1 {
			t.Fatalf("got %+v, %v", decision, err)
		}
		decision.(*Allocate).Resources[VCores] = 2
	}
}

func TestDevicesAddToTheCapacityOfOnlyTheirOwnHeartbeat(t *testing.T) {
	for range 5 {
		_, _ = DecodeLiveEvent([]byte(withFirst(`"devices":{"gpu":["0"]}`, usualHeartbeat)))
		if event, err := DecodeLiveEvent([]byte(usualHeartbeat)); err != nil || event.(*Heartbeat).Capacity[GPU] != 0 {
			t.Fatalf("got %+v, %v", event, err)
		}
	}
}

func TestAnEmptyListOfDevicesIsDroppedFromOnlyItsOwnHeartbeat(t *testing.T) {
	for range 5 {
		_, _ = DecodeLiveEvent([]byte(withFirst(`"devices":{"gpu":[]}`, usualHeartbeat)))
		if event, err := DecodeLiveEvent([]byte(withFirst(`"require":{"gpu":[]}`, usualRequest))); err == nil {
			t.Fatalf("a label with no values is taken: %+v", event)
		}
	}
}

func TestAnInvalidOutcomeKeepsWhatIsSoundOfItsExit(t *testing.T) {
	event, err := DecodeEvent([]byte(withFirst(`"exit_code":3,"signal":7,"peak_memory_mb":9`, usualOutcome)))
	if got, want := refusalOf(t, event, err).Outcome.Exit, (Exit{ExitCode: new(int64(3)), PeakMemoryMB: 9}); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func BenchmarkDecodeLiveEvent(b *testing.B) {
	for name, event := range map[string]string{
		"request": usualRequest, "rich": richRequest, "unknown": withFirst(`"own":1`, usualRequest), "outcome": usualOutcome, "heartbeat": usualHeartbeat,
	} {
		b.Run(name, func(b *testing.B) {
			for data := []byte(event); b.Loop(); {
				if Leniently(DecodeLiveEvent(data)) == nil {
					b.Fatal("the event is invalid")
				}
			}
		})
	}
}

func BenchmarkAppendAllocate(b *testing.B) {
	d := &Allocate{
		Header: Header{Seq: 1234567, Time: 1.9e12}, Container: "etl-42/maps/0.0", App: "etl-42", Request: "maps", Queue: "root.etl",
		User: "ana", Kind: DefaultKind, Node: "n1234", Resources: Resources{MemoryMB: 2048, VCores: 1}, Locality: LocalityAny,
	}
	for buffer := make([]byte, 0, 1024); b.Loop(); {
		AppendDecision(buffer, d)
	}
}

func TestADecisionEncoderWritesSharedMapsAndTimesAsAppendDecisionDoes(t *testing.T) {
	var encoder DecisionEncoder
	var tags []map[string]string
	// There are more maps than it remembers, and some are too long for it.
	for i := range 3000 {
		tags = append(tags, map[string]string{"n": strconv.Itoa(i), "long": strings.Repeat("é", i%200)})
	}
	size := Resources{VCores: 1, GPU: 2}
	for i := range 3 * len(tags) {
		d := &End{Header: Header{Time: Time(i / 7)}, Resources: size, Tags: tags[i/3], Meta: tags[i%len(tags)]}
		if got, want := encoder.Append([]byte("x"), d), AppendDecision([]byte("x"), d); !bytes.Equal(got, want) {
			t.Fatalf("got %s, want %s", got, want)
		}
	}
}
