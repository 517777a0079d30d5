package schemas

import (
	"errors"
	"reflect"
	"strings"
	"testing"
)

func TestDecisionsKeepTheirBytes(t *testing.T) {
	for _, c := range []struct {
		recordType, fields string
		topic              Topic
		key                string
	}{
		{"allocate", `"container":"a/r/0.0","app":"a","request":"r","index":0,"attempt":0,"queue":"root.q","user":"u","kind":"task","node":"n",` +
			`"resources":{"a":1,"b":2,"c":3,"d":4},"locality":"any","wait_ms":0,"payload":{"z":1e400,"type":"\u00e9"}`, TopicDecisions, "n"},
		{"stop", `"container":"c","app":"a","request":"r","node":"n","reason":"drained","grace_seconds":15`, TopicDecisions, "n"},
		{"lost", `"container":"c","node":"n","reason":"unknown"`, TopicDecisions, "n"},
		{"reserve", `"app":"a","request":"r","node":"n","resources":{}`, TopicDecisions, "n"},
		{"unreserve", `"app":"a","request":"r","node":"n","resources":{}`, TopicDecisions, "n"},
		{"node", `"node":"n","state":"ready","reason":"registered"`, TopicDecisions, "n"},
		{"accept", `"app":"a","request":"r","queue":"root.q","duplicate":true`, TopicResults, "a"},
		{"reject", `"app":"a","request":"r","reason":"invalid","message":"a\n<b>"`, TopicResults, "a"},
		{"end", `"container":"c","app":"a","request":"r","queue":"root.q","user":"u","node":"n","resources":{"a":1},"status":"lost",` +
			`"run_ms":3,"will_retry":false,"tags":{"a":"1","b":"2","c":"3"}`, TopicResults, "a"},
		{"done", `"app":"a","request":"r","succeeded":1,"failed":0,"cancelled":0`, TopicResults, "a"},
		{"configured", `"hash":"00"`, TopicResults, ""},
	} {
		const head = `"seq":7,"time":"2030-01-31T09:00:00.000Z",`
		want := `{"type":"` + c.recordType + `",` + head + c.fields + `}`
		fromLaterVersion := `{"new":{"type":"done"},` + head + c.fields + `,"type":"` + c.recordType + `"}`
		for _, in := range []string{want, fromLaterVersion} {
			d, err := DecodeDecision([]byte(in))
			if err != nil {
				t.Fatalf("%s: %v", in, err)
			}
			if got := string(AppendDecision([]byte("> "), d)); got != "> "+want {
				t.Errorf("got  %s\nwant > %s", got, want)
			}
			if topic, key := RouteDecision(d); topic != c.topic || key != c.key {
				t.Errorf("%s is routed to %q with key %q", c.recordType, topic, key)
			}
		}
	}
}

func TestAPayloadStaysOnOneLine(t *testing.T) {
	got := string(AppendDecision(nil, &Allocate{Payload: []byte("{\n \"b\": \"x y\",\r\n \"a\": 1.50 }")}))
	if want := `"payload":{"b":"x y","a":1.50}}`; !strings.HasSuffix(got, want) {
		t.Errorf("got %s, want it to end in %s", got, want)
	}
}

func TestRollupKeyIsItsWholeIdentity(t *testing.T) {
	named := func(name string) RollupHeader { return RollupHeader{Name: name} }
	for want, r := range map[string]Rollup{
		"cluster/gpu":              &ClusterRollup{RollupHeader: named("gpu"), Partition: "gpu"},
		"app/a/b":                  &AppRollup{RollupHeader: named("a/b")},
		"node/n1":                  &NodeRollup{RollupHeader: named("n1"), Partition: "gpu"},
		"queue/root.a":             &QueueRollup{RollupHeader: named("root.a")},
		"queue/root.a/gpu":         &QueueRollup{RollupHeader: named("root.a"), Partition: "gpu"},
		"queue/root.a%2Fgpu":       &QueueRollup{RollupHeader: named("root.a/gpu")},
		"queue/root.a%252Fgpu":     &QueueRollup{RollupHeader: named("root.a%2Fgpu")},
		"user/ana/root.a":          &UserRollup{RollupHeader: named("ana"), Queue: "root.a"},
		"user/ana/root.a/root.b":   &UserRollup{RollupHeader: named("ana"), Queue: "root.a", Partition: "root.b"},
		"user/ana%2Froot.a/root.b": &UserRollup{RollupHeader: named("ana/root.a"), Queue: "root.b"},
	} {
		if got := RollupKey(r); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestRollupsReadBack(t *testing.T) {
	head := RollupHeader{Time: 2000, Name: "x", Since: 1000, Final: true}
	for _, r := range []Rollup{
		&ClusterRollup{RollupHeader: head, Nodes: map[NodeState]int{NodeReady: 1, NodeLost: 2}},
		&QueueRollup{RollupHeader: head, Weight: One * 3 / 2, ResourceSeconds: ResourceSeconds{VCores: 0.25}},
		&UserRollup{RollupHeader: head}, &AppRollup{RollupHeader: head}, &NodeRollup{RollupHeader: head},
	} {
		data := AppendRollup(nil, r)
		if want := `{"type":"rollup","scope":"` + r.Scope() + `","time":"1970-01-01T00:00:02.000Z",`; !strings.HasPrefix(string(data), want) {
			t.Errorf("got %s, want it to start with %s", data, want)
		}
		back, err := DecodeRollup([]byte(`{"new":1,` + string(data[1:])))
		if err != nil || string(AppendRollup(nil, back)) != string(data) {
			t.Errorf("%s became %+v: %v", data, back, err)
		}
	}
}

func TestInvalidKeepsTheStartOfTheEvent(t *testing.T) {
	record := NewInvalid("f:1", "why", []byte("\xff"+strings.Repeat("x", 2000)))
	want := Invalid{Source: "f:1", Error: "why", Raw: "\uFFFD" + strings.Repeat("x", 1023)}
	if got, err := DecodeInvalid(AppendInvalid(nil, record)); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestClientsCanTellANewTypeFromABrokenRecord(t *testing.T) {
	for in, want := range map[string]bool{`{"type":"new"}`: true, `{"type":"new"`: false, `{}`: false} {
		_, decisionErr := DecodeDecision([]byte(in))
		_, rollupErr := DecodeRollup([]byte(in))
		_, invalidErr := DecodeInvalid([]byte(in))
		for _, err := range []error{decisionErr, rollupErr, invalidErr} {
			if err == nil || errors.Is(err, ErrUnknownType) != want {
				t.Errorf("%s: %v", in, err)
			}
		}
	}
}
