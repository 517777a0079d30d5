package quick

import (
	"fmt"
	"reflect"
	"unsafe"
)

// zeroTest tells whether one of a struct's fields is zero. The zero zeroTest never holds.
type zeroTest struct {
	// The field is zero if so many bytes are, from an offset in the struct on.
	offset, size uintptr
}

// zeroTestOf returns the test of a field that lies at an offset.
func zeroTestOf(t reflect.Type, offset uintptr) zeroTest {
	const word = unsafe.Sizeof(uintptr(0))
	switch t.Kind() {
	case reflect.String:
		// Its length comes after its pointer.
		return zeroTest{offset + word, word}
	case reflect.Pointer, reflect.Slice, reflect.Map:
		// Each of these begins with a pointer, which is nil only if the whole is.
		return zeroTest{offset, word}
	case reflect.Bool, reflect.Int, reflect.Int64, reflect.Uint64:
		return zeroTest{offset, t.Size()}
	}
	panic(fmt.Sprintf("quick: only the JSON library can tell whether a %v is zero", t))
}

func (z zeroTest) holds(record unsafe.Pointer) bool {
	at := unsafe.Add(record, z.offset)
	switch z.size {
	case 8:
		return *(*uint64)(at) == 0
	case 4:
		return *(*uint32)(at) == 0
	case 1:
		return *(*uint8)(at) == 0
	}
	return false
}
