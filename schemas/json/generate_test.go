package json

import (
	"encoding/json"
	"flag"
	"math"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/invopop/jsonschema"

	"example.com/allot/schemas"
)

var update = flag.Bool("update", false, "rewrite the schema files") //nolint:gochecknoglobals // A test flag.

type schema = jsonschema.Schema

// file is one schema file: the records that it allows.
type file struct {
	name    string
	input   bool
	records []any
}

func files() []file {
	return []file{
		{"events", true, []any{
			&schemas.Request{}, &schemas.Cancel{}, &schemas.Update{}, &schemas.Finish{}, &schemas.Outcome{}, &schemas.Heartbeat{},
			&schemas.Configure{}, &schemas.Drain{}, &schemas.Resume{}, &schemas.Lease{}, &schemas.Evacuate{}, &schemas.Tick{},
		}},
		{"config", true, []any{&schemas.Config{}}},
		{"decisions", false, []any{
			&schemas.Allocate{}, &schemas.Stop{}, &schemas.Lost{}, &schemas.Reserve{}, &schemas.Unreserve{}, &schemas.NodeChange{},
			&schemas.Accept{}, &schemas.Reject{}, &schemas.Answer{}, &schemas.Progress{}, &schemas.End{}, &schemas.Done{}, &schemas.Configured{},
		}},
		{"rollups", false, []any{
			&schemas.ClusterRollup{}, &schemas.QueueRollup{}, &schemas.UserRollup{}, &schemas.AppRollup{}, &schemas.NodeRollup{},
		}},
		{"invalid", false, []any{&schemas.Invalid{}}},
		{"output", false, []any{&schemas.Output{Stream: schemas.Stdout}}},
	}
}

func TestSchemaFilesAreCurrent(t *testing.T) {
	for _, f := range files() {
		want, err := json.MarshalIndent(f.generate(t), "", "  ")
		if err != nil {
			t.Fatal(err)
		}
		want = append(want, '\n')
		if *update {
			if err := os.WriteFile(f.name+".json", want, 0o644); err != nil {
				t.Fatal(err)
			}
		}
		if readFile(t, f.name+".json") != string(want) {
			t.Errorf("%s.json is stale; run: go test ./schemas/json -update", f.name)
		}
	}
}

func (f file) generate(t *testing.T) *schema {
	// Output may gain fields, so only input is closed.
	reflector := &jsonschema.Reflector{Anonymous: true, AllowAdditionalProperties: !f.input, Mapper: f.valueSchema}
	// The reflector joins these two into each directory's import path.
	if err := reflector.AddGoComments("example.com/allot/schemas/json", ".."); err != nil {
		t.Fatal(err)
	}
	root := &schema{Version: jsonschema.Version, Title: "allot " + f.name, Definitions: jsonschema.Definitions{}}
	meanings := documentedFields(t)
	for _, record := range f.records {
		reflected := reflector.Reflect(record)
		root.OneOf = append(root.OneOf, &schema{Ref: reflected.Ref})
		for name, definition := range reflected.Definitions {
			if f.input {
				restrict(t, name, definition, meanings[name])
			}
			definition.Required = slices.DeleteFunc(definition.Required, func(key string) bool { return addedLater(name, key) })
			definition.Description = strings.ReplaceAll(definition.Description, "\n", " ")
			root.Definitions[name] = definition
		}
		label(root.Definitions[reflect.TypeOf(record).Elem().Name()], record)
	}
	if len(root.OneOf) == 1 {
		root.Ref, root.OneOf = root.OneOf[0].Ref, nil
	}
	return root
}

// addedLater reports whether records that an earlier release stored lack the field.
func addedLater(owner, key string) bool {
	return slices.Contains([]string{
		"End.held_ms", "End.wait_ms", "End.partition", "End.kind", "Done.expired", "Done.queue", "Done.user", "QueueTotals.expired",
	}, owner+"."+key)
}

// label adds the fields that tell one record from another.
func label(definition *schema, record any) {
	add := func(key, word string) {
		definition.Properties.Set(key, &schema{Const: word})
		_ = definition.Properties.MoveToFront(key) // It is there.
		definition.Required = slices.Insert(definition.Required, 0, key)
	}
	switch record := record.(type) {
	case interface{ Type() string }:
		add("type", record.Type())
	case schemas.Rollup:
		add("scope", record.Scope())
		add("type", "rollup")
	case *schemas.Invalid:
		add("type", "invalid")
	case *schemas.Output:
		add("type", "output")
	}
}

// restrict gives the fields of an input type their rules and descriptions.
func restrict(t *testing.T, name string, definition *schema, meanings map[string]string) {
	if definition.Properties == nil {
		return
	}
	if name == "Config" || name == "Faults" || name == "Budgets" {
		definition.Required = nil // These are read over their defaults.
	}
	for key, property := range definition.Properties.FromOldest() {
		if rule := fieldRule(name, key, property); rule != nil {
			property = rule
		}
		if !slices.Contains(definition.Required, key) && key != "payload" {
			property = orNull(property)
		}
		described := *property
		described.Description = meanings[key]
		if meanings != nil && key != "time" && key != "meta" && described.Description == "" {
			t.Errorf("the manual does not describe %s of %s", key, name)
		}
		definition.Properties.Set(key, &described)
	}
}

// valueSchema describes the types whose JSON is not that of their Go kind.
func (f file) valueSchema(goType reflect.Type) *schema {
	const number = `[0-9]+(\.[0-9]+)?`
	percent := &schema{Type: "string", Pattern: "^" + number + " *%$"}
	switch reflect.Zero(goType).Interface().(type) {
	case schemas.Time:
		text := &schema{Type: "string", Format: "date-time"}
		if f.input {
			return anyOf(text, whole(0, int64(schemas.MaxTime)))
		}
		return text
	case schemas.Duration:
		return &schema{Type: "string", Pattern: "^(never|(" + number + "(d|h|m|s|ms))+)$"}
	case schemas.IndexSet:
		return &schema{Type: "string", Pattern: `^(bits:[A-Za-z0-9+/=]*|([0-9]+(-[0-9]+)?(,[0-9]+(-[0-9]+)?)*)?)$`}
	case schemas.Stream:
		return words("stdout", "stderr")
	case schemas.Decimal:
		return &schema{Type: "number", Minimum: "0"}
	case schemas.Percent:
		return percent
	case schemas.Share:
		return anyOf(percent, resources(anyOf(percent, whole(0, schemas.MaxAmount))))
	case schemas.Resources:
		if f.input {
			return resources(whole(0, schemas.MaxAmount))
		}
		return &schema{Type: "object", AdditionalProperties: whole(0, math.MaxInt64)}
	}
	if goType == reflect.TypeOf(schemas.Request{}.Payload) {
		return &schema{Comments: "any JSON"}
	}
	return nil
}
