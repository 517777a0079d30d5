package ledger

import (
	"reflect"
	"testing"
)

// A single pointer in one of these would have the garbage collector read millions of rows.
func TestRowsHoldNoPointer(t *testing.T) {
	for _, row := range []reflect.Type{reflect.TypeFor[Request](), reflect.TypeFor[Container](), reflect.TypeFor[Change]()} {
		wantNoPointer(t, row.Name(), row)
	}
}

func wantNoPointer(t *testing.T, path string, of reflect.Type) {
	t.Helper()
	switch of.Kind() {
	case reflect.Struct:
		for field := range of.Fields() {
			wantNoPointer(t, path+"."+field.Name, field.Type)
		}
	case reflect.Array:
		wantNoPointer(t, path+"[]", of.Elem())
	case reflect.Pointer, reflect.UnsafePointer, reflect.String, reflect.Slice, reflect.Map, reflect.Chan, reflect.Func, reflect.Interface:
		t.Errorf("%s is a %v, which holds a pointer", path, of)
	}
}
