package json

import (
	"reflect"
	"strings"
	"testing"

	validator "github.com/santhosh-tekuri/jsonschema/v6"

	"example.com/allot/schemas"
)

// compile returns a function that validates a record against a schema file.
func compile(t *testing.T, name string) func(record string) error {
	compiler := validator.NewCompiler()
	compiler.AssertFormat()
	compiled, err := compiler.Compile(name + ".json")
	if err != nil {
		t.Fatal(err)
	}
	return func(record string) error {
		value, err := validator.UnmarshalJSON(strings.NewReader(record))
		if err != nil {
			t.Fatalf("%s: %v", record, err)
		}
		return compiled.Validate(value)
	}
}

func TestSchemasAgreeWithTheDecoder(t *testing.T) {
	validate := compile(t, "events")
	for _, c := range []struct {
		around    string
		good, bad []string
	}{
		{
			`{"type":"request","app":"a","id":"r","user":"u","resources":{"gpu":1},@}`,
			[]string{
				`"count":2.0`, `"count":1e6`, `"count":null`, `"gang":true`, `"expected_seconds":1`, `"priority":-2147483648`, `"payload":[null]`, `"time":0`,
				`"time":"2030-01-31T09:00:00+01:00"`, `"tags":{"a":null,"b":""}`, `"partition":""`, `"require":{"a":["b"]}`, `"max_losses":0`,
			},
			[]string{
				`"count":0`, `"count":1.5`, `"count":1000001`, `"count":"1"`, `"gang":1`, `"expected_seconds":0`, `"other":1`,
				`"priority":2147483648`, `"time":-1`, `"time":"noon"`, `"tags":{"a":1}`, `"kind":""`, `"queue":""`, `"kind":"\u0085"`,
				`"require":{"a":[]}`, `"nodes":[null]`, `"retries":1000001`, `"max_run_seconds":0`, `"kind":"` + strings.Repeat("x", 257) + `"`,
			},
		},
		{
			`{"type":"request","app":"a","id":"r","user":"u","resources":@}`,
			[]string{`{"a":0,"b":1099511627776,"c":null}`},
			[]string{`null`, `{}`, `{"a":0,"b":null}`, `{"a":-1}`, `{"a":1099511627777}`, `{"":1}`},
		},
		{
			`{"type":@}`,
			[]string{
				`"tick"`, `"heartbeat","node":"n","capacity":{},"address":"gpu-1.example"`, `"heartbeat","node":"n","capacity":{},"address":"fd00::1"`,
				`"finish","app":"a","status":null`, `"heartbeat","node":"n","capacity":{},"state":"down","labels":{"a":""}`,
				`"drain","node":"n","deadline_seconds":0`, `"outcome","container":"c","status":"connection_error"`,
			},
			[]string{
				`"heartbeat","node":"n","capacity":{},"address":"a b"`, `"heartbeat","node":"n","capacity":{},"address":"-x"`,
				`null`, `"tock"`, `"resume"`, `"cancel","app":"a","id":"r/s"`, `"finish","app":"a","status":"slow"`, `"heartbeat","node":"n"`,
				`"heartbeat","node":"n","capacity":{},"state":"lost"`, `"drain","node":"n","deadline_seconds":-1`,
				`"outcome","container":"c","status":"lost"`, `"config","config":null`,
			},
		},
		{
			`{"type":"config","config":{@}}`,
			[]string{``, `"root":null`, `"stop_grace":"1d1.5h"`, `"app_idle_timeout":"never"`, `"faults":{"memory":"2h"}`, `"users":{"u":null}`},
			[]string{`"stop_grace":5`, `"stop_grace":"5"`, `"placement":"x"`, `"sources":{"a":{}}`, `"budgets":{"open_requests":1}`, `"mappings":[{"user":"u"}]`},
		},
		{
			`{"type":"config","config":{"root":{"queues":{@}}}}`,
			[]string{`"a":null`, `"a":{"min":"5%","max":{"b":3,"c":"9.5%"},"weight":0.5}`, `"a":{"submit":{"users":["*"]},"state":"paused"}`},
			[]string{`"a.b":{}`, `"a":{"min":5}`, `"a":{"max":{"b":"3"}}`, `"a":{"weight":-1}`, `"a":{"policy":""}`, `"a":{"preemptable":1}`},
		},
	} {
		for wantValid, samples := range map[bool][]string{true: c.good, false: c.bad} {
			for _, sample := range samples {
				event := strings.Replace(c.around, "@", sample, 1)
				_, decodeErr := schemas.DecodeEvent([]byte(event))
				if schemaErr := validate(event); (decodeErr == nil) != wantValid || (schemaErr == nil) != wantValid {
					t.Errorf("%s: want valid %v\ndecoder: %v\nschema: %v", event, wantValid, decodeErr, schemaErr)
				}
			}
		}
	}
}

func TestOutputFitsItsSchema(t *testing.T) {
	for _, f := range files() {
		if f.input {
			continue
		}
		validate := compile(t, f.name)
		for _, record := range f.records {
			var line string
			switch record := record.(type) {
			case schemas.Decision:
				line = string(schemas.AppendDecision(nil, record))
			case schemas.Rollup:
				line = string(schemas.AppendRollup(nil, record))
			case *schemas.Invalid:
				line = string(schemas.AppendInvalid(nil, *record))
			case *schemas.Output:
				line = string(schemas.AppendOutput(nil, record))
			}
			if err := validate(`{"new":1,` + line[1:]); err != nil {
				t.Errorf("%s: %v", line, err)
			}
			if start, _, _ := strings.Cut(line, ","); validate(start+"}") == nil {
				t.Errorf("%v needs no field but its type", reflect.TypeOf(record))
			}
		}
	}
}
