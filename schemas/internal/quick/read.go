package quick

import (
	"bytes"
	"reflect"
	"strconv"
	"sync"
	"unsafe"

	"github.com/go-json-experiment/json"
)

// Reading says how to read.
type Reading struct {
	// Options, which may be nil, are for the values that go to the library. They must not change how it reads a value that is spelt in the usual way.
	Options json.Options
	// SharedMaps lets a result have the same maps as other results, so that nobody may change them.
	SharedMaps bool
}

// reader reads one record at a time. Each method is given the address of a zero value, of the type that its plan is for.
type reader struct {
	scanner
	Reading
	recent
	plans recentPlans
}

//nolint:gochecknoglobals // A reader is reused for what it remembers, which no result depends on.
var readers = sync.Pool{New: func() any { return new(reader) }}

// Read reads an object into the zero struct that into points to, which then shares no memory with data.
// It tells unknown, unless that is nil, of each member that is not null and has no field. After a failure the struct is of no use.
func (how Reading) Read(data []byte, into any, unknown func(name []byte)) (ok bool) {
	target := reflect.ValueOf(into)
	r := readers.Get().(*reader)
	p := r.plans.planOf(target.Type()).elem
	r.data, r.at, r.Reading = data, 0, how
	if unknown == nil {
		unknown = func([]byte) {}
	}
	ok = p.kind == kindStruct && r.fields(p, target.UnsafePointer(), unknown) && r.ended()
	r.data = nil
	readers.Put(r)
	return ok
}

// fields reads a struct. Without unknown, it fails at a member that has no field.
func (r *reader) fields(p *plan, into unsafe.Pointer, unknown func(name []byte)) bool {
	var seen uint64
	others := make([][]byte, 0, 4)
	return r.object(func(name []byte) bool {
		f := p.field(name)
		if f == nil {
			if unknown == nil || !isFresh(name, others) {
				return false
			}
			others = append(others, name)
			if r.peek() != 'n' {
				unknown(name)
			}
			return r.skip(0)
		}
		if f.bit == 0 || seen&f.bit != 0 {
			return false
		}
		seen |= f.bit
		at := unsafe.Add(into, f.offset)
		if f.hidden != nil && r.peek() != 'n' {
			hidden := unsafe.Add(into, f.hidden.offset)
			*(*unsafe.Pointer)(at) = hidden
			return r.value(f.hidden.plan, hidden)
		}
		return r.value(f.plan, at)
	})
}

// value reads a value quickly if it can, and otherwise has the library read it.
func (r *reader) value(p *plan, into unsafe.Pointer) bool {
	next := r.peek()
	start := r.at
	if next == 'n' && p.kind != kindLibrary && p.kind != kindRaw && p.kind != kindText {
		return r.word("null")
	}
	if r.quickly(p, into) {
		return true
	}
	r.at = start
	raw, ok := r.raw()
	target := reflect.NewAt(p.typ, into)
	target.Elem().SetZero()
	return ok && json.Unmarshal(raw, target.Interface(), r.Options) == nil
}

func (r *reader) quickly(p *plan, into unsafe.Pointer) (ok bool) {
	switch p.kind {
	case kindString:
		*(*string)(into), ok = r.string()
	case kindBool:
		*(*bool)(into) = r.word("true")
		return *(*bool)(into) || r.word("false")
	case kindInt:
		n, whole := r.int64()
		*(*int)(into), ok = int(n), whole && int64(int(n)) == n
	case kindInt64:
		*(*int64)(into), ok = r.int64()
	case kindUint64:
		signed := r.peek() == '-'
		n, whole := r.int64()
		*(*uint64)(into), ok = uint64(n), whole && !signed
	case kindFloat:
		*(*float64)(into), ok = r.float()
	case kindRaw:
		raw, valid := r.raw()
		*(*[]byte)(into), ok = bytes.Clone(raw), valid
	case kindText:
		raw, valid := r.raw()
		return valid && reflect.NewAt(p.typ, into).Interface().(json.Unmarshaler).UnmarshalJSON(raw) == nil
	case kindPointer:
		*(*unsafe.Pointer)(into) = reflect.New(p.elem.typ).UnsafePointer()
		return r.value(p.elem, *(*unsafe.Pointer)(into))
	case kindSlice:
		return r.slice(p, into)
	case kindStruct:
		return r.fields(p, into, nil)
	case kindStringMap:
		*(*map[string]string)(into), ok = readSharedMap(r, (*reader).string)
	case kindInt64Map:
		*(*map[string]int64)(into), ok = readSharedMap(r, (*reader).int64)
	case kindFloatMap:
		*(*map[string]float64)(into), ok = readMap(r, (*reader).float)
	case kindListMap:
		*(*map[string][]string)(into), ok = readSharedMap(r, (*reader).strings)
	}
	return ok
}

func (r *reader) string() (_ string, ok bool) {
	text, ok := r.text(&r.unescaped)
	return r.intern(text), ok
}

func (r *reader) strings() (_ []string, ok bool) {
	list := []string{}
	ok = r.list(func() bool {
		text, ok := r.string()
		list = append(list, text)
		return ok
	})
	return list, ok
}

// int64 reads a number that has only digits, and perhaps a sign.
func (r *reader) int64() (n int64, ok bool) {
	const mostDigits = 18
	r.peek()
	negative := r.word("-")
	start := r.at
	for ; r.at < len(r.data) && r.data[r.at]-'0' <= 9; r.at++ {
		n = n*10 + int64(r.data[r.at]-'0')
	}
	if negative {
		n = -n
	}
	digits := r.at - start
	next := r.peek()
	return n, (digits == 1 || digits > 1 && digits <= mostDigits && r.data[start] != '0') && next != '.' && next != 'e' && next != 'E'
}

func (r *reader) float() (_ float64, ok bool) {
	r.peek()
	number, ok := r.number()
	f, err := strconv.ParseFloat(string(number), 64)
	return f, ok && err == nil
}

func (r *reader) slice(p *plan, into unsafe.Pointer) bool {
	slice := reflect.NewAt(p.typ, into).Elem()
	// This also keeps an empty list from being nil.
	slice.Grow(4)
	return r.list(func() bool {
		length := slice.Len()
		slice.Grow(1)
		slice.SetLen(length + 1)
		return r.value(p.elem, unsafe.Add(slice.UnsafePointer(), uintptr(length)*p.elem.typ.Size()))
	})
}

func readMap[V any](r *reader, read func(*reader) (V, bool)) (_ map[string]V, ok bool) {
	entries := map[string]V{}
	ok = r.object(func(name []byte) bool {
		before := len(entries)
		value, ok := read(r)
		entries[r.intern(name)] = value
		return ok && len(entries) > before
	})
	return entries, ok
}
