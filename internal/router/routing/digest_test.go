package routing_test

import (
	"encoding/json"
	"maps"
	"reflect"
	"strings"
	"testing"

	"example.com/allot/internal/router/routing"
	"example.com/allot/internal/testkit/must"
	"example.com/allot/scheduler"
	"example.com/allot/schemas"
)

// The router answers the repeats of what has waited, moved or ended, and must answer them as a cell would.
func TestTheRouterAndACellAgreeOnWhatIsARepeat(t *testing.T) {
	variants := []string{
		`{}`, `{"time":5}`, `{"meta":{"a":"b"}}`, `{"user":"bo"}`, `{"resources":{"vcores":2}}`, `{"resources":{"vcores":1,"memory_mb":0}}`,
		`{"queue":"default"}`, `{"queue":"root.default"}`, `{"count":1}`, `{"count":2}`, `{"kind":"task"}`, `{"kind":"x"}`, `{"priority":1}`,
		`{"partition":"p"}`, `{"require":{"a":["x","y"]}}`, `{"require":{"a":["y","x","x"]}}`, `{"require":{"b":["x","y"]}}`,
		`{"nodes":["m","n"]}`, `{"nodes":["n","m"]}`, `{"racks":["m","n"]}`, `{"avoid_nodes":["m","n"]}`, `{"relax_locality":true}`,
		`{"nodes":["m","n"],"relax_locality":false}`, `{"gang":true}`, `{"gang":true,"within":"rack"}`, `{"retries":1}`,
		`{"retry_delay_seconds":1}`, `{"retry_delay_seconds":0}`, `{"max_losses":3}`, `{"max_losses":0}`, `{"expected_seconds":9}`,
		`{"max_run_seconds":9}`, `{"max_run_seconds":9,"expected_seconds":9}`, `{"max_wait_seconds":9}`, `{"after":["p","q"]}`,
		`{"after":["q",{"id":"p","on":"succeeded"}]}`, `{"after":["q",{"id":"p","on":"ended"}]}`, `{"not_before":5}`, `{"max_running":1}`,
		`{"tags":{"a":"b"}}`, `{"payload":{"a":1}}`, `{"payload":{"a":1,"submit_dir":"/x"}}`, `{"payload":{"a":1,"submit_dir":"/y"}}`,
		`{"cells":["eu","us"]}`, `{"cells":["us","eu"]}`,
	}
	for field := range reflect.TypeFor[schemas.Request]().Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if !strings.Contains(strings.Join(variants, "")+`"""app""id""route"`, `"`+name+`"`) {
			t.Errorf("no variant has the field %s", name)
		}
	}
	for i, first := range variants {
		cell, router := scheduler.New(1), routing.New()
		inCell := func(variant string) string {
			e, _ := vary(variant).(*schemas.Request)
			e.Route = &schemas.Route{Router: "j", Seq: cell.Seq() + 1}
			return short(cell.Round(scheduler.Batch{Now: epoch, Inputs: []scheduler.Input{{Event: e}}}).Decisions[0])
		}
		inRouter := func(variant string) string {
			result := router.Round(routing.Batch{Now: epoch, Journal: "j", Inputs: []routing.Input{{Event: vary(variant)}}})
			return short(must.Value(schemas.DecodeDecision(result.Results[0].Value)))
		}
		for _, second := range variants[i:] {
			if got, want := inRouter(second), inCell(second); got != want {
				t.Errorf("after %s, %s gets %q from the router and %q from a cell", first, second, got, want)
			}
		}
		cell.Close()
	}
}

func vary(variant string) schemas.Event {
	fields := func(text string) (read map[string]json.RawMessage) {
		if err := json.Unmarshal([]byte(text), &read); err != nil {
			panic(err)
		}
		return read
	}
	varied := fields(request("a", "r"))
	maps.Copy(varied, fields(variant))
	return must.Value(schemas.DecodeEvent(must.Value(json.Marshal(varied))))
}
