package quick

import (
	"reflect"
	"unsafe"
)

// Written remembers the JSON of recent maps by their addresses, and that of the last time.
// The decisions of a round have one time, and share their resources, tags and meta. The zero Written is empty.
type Written struct {
	maps [1 << writtenBits]writtenMap
	// last is the JSON of a number of one type that writes itself as text.
	last       []byte
	lastType   reflect.Type
	lastNumber int64
	plans      recentPlans
}

// planOf allows for a memory that is nil.
func (memory *Written) planOf(t reflect.Type) *plan {
	if memory == nil {
		return planOf(t)
	}
	return memory.plans.planOf(t)
}

const writtenBits = 10

type writtenMap struct {
	// address keeps the map alive, so no other can come to have it.
	address unsafe.Pointer
	json    []byte
}

// appendKnownMap is appendMap for the map that lies at from. The memory may be nil.
func appendKnownMap[V any](dst []byte, memory *Written, from unsafe.Pointer, appendValue func([]byte, V) []byte) []byte {
	entries, address := *(*map[string]V)(from), *(*unsafe.Pointer)(from)
	if memory == nil || address == nil {
		return appendMap(dst, entries, appendValue)
	}
	const golden = 0x9e3779b97f4a7c15
	slot := &memory.maps[uint64(uintptr(address))*golden>>(64-writtenBits)]
	if slot.address == address {
		return append(dst, slot.json...)
	}
	longer := appendMap(dst, entries, appendValue)
	if longer != nil && len(longer)-len(dst) <= mostMapBytes {
		slot.address, slot.json = address, append(slot.json[:0], longer[len(dst):]...)
	}
	return longer
}

// text is appendText. The memory may be nil.
func (memory *Written) text(dst []byte, p *plan, from unsafe.Pointer) []byte {
	if memory == nil || p.typ.Kind() != reflect.Int64 {
		return appendText(dst, p, from)
	}
	number := *(*int64)(from)
	if memory.lastType == p.typ && memory.lastNumber == number {
		return append(dst, memory.last...)
	}
	longer := appendText(dst, p, from)
	if longer != nil {
		memory.last, memory.lastType, memory.lastNumber = append(memory.last[:0], longer[len(dst):]...), p.typ, number
	}
	return longer
}
