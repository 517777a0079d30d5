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

func canSetAside() bool {
	_, exists := reflect.TypeFor[*scheduler.Scheduler]().MethodByName("SetAsideApps")
	return exists
}

func setAsideApps(s *scheduler.Scheduler, apps []string) {
	method := reflect.ValueOf(s).MethodByName("SetAsideApps")
	names := reflect.MakeSlice(method.Type().In(0), len(apps), len(apps))
	for i, app := range apps {
		names.Index(i).FieldByName("Name").SetString(app)
	}
	method.CallSlice([]reflect.Value{names})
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
