package waiting

import (
	"encoding/json"
	"reflect"

	"example.com/allot/scheduler"
	"example.com/allot/schemas"
)

// What earlier commits may lack is found by its name. There the causes that need it are left out.

const (
	setAside    schemas.WaitReason = "set_aside"
	maintenance schemas.WaitReason = "maintenance"
	retryDelay  schemas.WaitReason = "retry_delay"
	dependency  schemas.WaitReason = "dependency"
	notBefore   schemas.WaitReason = "not_before"
)

type setsAside interface{ SetAside(apps ...string) }

func canSetAside() bool {
	return reflect.TypeFor[*scheduler.Scheduler]().Implements(reflect.TypeFor[setsAside]())
}

func hasField[T any](name string) bool {
	_, exists := reflect.TypeFor[T]().FieldByName(name)
	return exists
}

// setJSON is for a field whose type earlier commits lack.
func setJSON(r *schemas.Request, fields string) {
	if err := json.Unmarshal([]byte(fields), r); err != nil {
		panic(err)
	}
}

// setField does nothing if the struct that is pointed to has no such field.
func setField(pointer any, name string, value any) {
	if field := reflect.ValueOf(pointer).Elem().FieldByName(name); field.IsValid() {
		field.Set(reflect.ValueOf(value))
	}
}
