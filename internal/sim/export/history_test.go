package export

import (
	"cmp"
	"strings"
	"testing"
	"time"

	"example.com/allot/internal/client/consumers"
	"example.com/allot/schemas"
)

func TestWhatAPeriodHolds(t *testing.T) {
	h := newHistory(Options{From: 1000, To: 2000})
	at := func(ms schemas.Time) schemas.Header { return schemas.Header{Seq: uint64(ms), Time: ms} }
	for _, result := range []schemas.Decision{
		&schemas.Accept{Header: at(700), App: "a", Request: "over"},
		&schemas.Done{Header: at(800), App: "a", Request: "over"},
		&schemas.Accept{Header: at(900), App: "a", Request: "before"},
		&schemas.Accept{Header: at(1000), App: "a", Request: "r", Queue: "root.mapped"},
		&schemas.Accept{Header: at(1001), App: "a", Request: "r", Duplicate: true},
		&schemas.Accept{Header: at(1002), App: "a", Request: "expired"},
		&schemas.End{Header: at(1050), App: "a", Request: "before", Container: "b0", Status: schemas.StatusSucceeded, RunMS: 149},
		&schemas.End{Header: at(1060), App: "a", Request: "forgotten", RunMS: 500},
		&schemas.End{Header: at(1070), App: "a", Request: "before", Container: "b1", Status: schemas.StatusSucceeded, RunMS: 20},
		&schemas.End{Header: at(1110), App: "a", Request: "r", Container: "0.0", Status: schemas.StopPreempted, RunMS: 100},
		&schemas.End{Header: at(1220), App: "a", Request: "r", Container: "0.1", Status: schemas.StatusFailed, RunMS: 20},
		&schemas.Accept{Header: at(2000), App: "a", Request: "after"},
		&schemas.End{Header: at(3300), App: "a", Request: "r", Container: "0.2", Status: schemas.StatusSucceeded, RunMS: 1990, HeldMS: 2000},
	} {
		h.takeResult(&consumers.Record{Decision: result})
	}
	for _, d := range []*schemas.Allocate{
		{Header: at(901), Request: "before", Container: "b0", WaitMS: 1},
		{Header: at(1050), Request: "before", Container: "b1", Index: 1, WaitMS: 150},
		{Header: at(1300), Container: "0.2", Attempt: 2, WaitMS: 80},
		{Header: at(1010), Container: "0.0", WaitMS: 10},
		{Header: at(1200), Container: "0.1", Attempt: 1, WaitMS: 90},
		{Header: at(3000), Container: "1.0", Index: 1, WaitMS: 2000},
	} {
		d.App, d.Request = "a", cmp.Or(d.Request, "r")
		h.takeDecision(&consumers.Record{Decision: d})
	}
	size := schemas.Resources{schemas.VCores: 1}
	for ms, event := range map[int64]schemas.Event{
		500:  &schemas.Request{App: "a", ID: "r", User: "rejected", Resources: size},
		899:  &schemas.Request{App: "a", ID: "before", User: "u", Resources: size, Count: 2},
		999:  &schemas.Request{App: "a", ID: "r", User: "u", Resources: size, Count: 3, Payload: []byte(`"secret"`), Meta: schemas.Meta{"a": "b"}},
		1500: &schemas.Request{App: "a", ID: "r", User: "conflict", Resources: size},
		1100: &schemas.Heartbeat{Node: "n", Capacity: size, Running: []string{"x"}, Worker: "w"},
		2100: &schemas.Heartbeat{Node: "n", State: schemas.NodeDown},
		1200: &schemas.Heartbeat{Node: "gone", Capacity: size},
		1300: &schemas.Heartbeat{Node: "gone", State: schemas.NodeDown},
	} {
		h.takeEvent(&consumers.Record{Event: event, Time: time.UnixMilli(ms)})
	}
	var out strings.Builder
	const want = `{"event":{"type":"heartbeat","node":"n","capacity":{"vcores":1}}}
{"event":{"type":"request","time":"1970-01-01T00:00:00.999Z","app":"a","id":"before+running","user":"u","resources":{"vcores":1},"count":1},"run_ms":[50],"wait_ms":[0]}
{"event":{"type":"request","time":"1970-01-01T00:00:01.000Z","app":"a","id":"before","user":"u","resources":{"vcores":1},"count":1},"run_ms":[20],"wait_ms":[50]}
{"event":{"type":"request","time":"1970-01-01T00:00:01.000Z","app":"a","id":"r","user":"u","resources":{"vcores":1},"queue":"root.mapped","count":3},"run_ms":[2020,300,2000],"wait_ms":[10,90,80,2000],"guessed":1}
`
	if err := h.write(&out); err != nil || out.String() != want {
		t.Errorf("%v: got\n%s", err, &out)
	}
	if h.Tally != (Tally{Nodes: 1, Requests: 3, Containers: 5, Unfinished: 1, Backlog: 1, Expired: 1, Unseen: 1}) {
		t.Errorf("got %+v", h.Tally)
	}
}
