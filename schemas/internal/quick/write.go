package quick

import (
	"encoding"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"unsafe"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Writing says how to write. Its methods, and the functions of this file, return nil for what they cannot write.
type Writing struct {
	// Options are for the values that go to the library. They must have it sort maps, keep the escapes of raw values, and add no space.
	Options json.Options
	// Written, unless it is nil, spares writing the same map or time again. No map may change while it is in use.
	Written *Written
}

// AppendFields appends the fields of the struct that record points to, each after a comma. It may use more of dst's capacity than it returns.
func (w *Writing) AppendFields(dst []byte, record any) []byte {
	source := reflect.ValueOf(record)
	return w.fields(dst, w.Written.planOf(source.Type()).elem, source.UnsafePointer())
}

func (w *Writing) fields(dst []byte, p *plan, from unsafe.Pointer) []byte {
	for _, f := range p.fields {
		if f.omitIf.holds(from) {
			continue
		}
		at := unsafe.Add(from, f.offset)
		// Most fields are short strings and numbers, and the calls that this spares cost more than writing one.
		switch f.shortcut {
		case kindString:
			if longer := f.appendIfPlain(dst, *(*string)(at)); longer != nil {
				dst = longer
				continue
			}
		case kindInt:
			dst = appendInt64(f.appendKey(dst), int64(*(*int)(at)))
			continue
		case kindInt64:
			dst = appendInt64(f.appendKey(dst), *(*int64)(at))
			continue
		}
		longer := w.value(append(dst, f.key...), f.plan, at)
		if longer == nil {
			return nil
		}
		if !f.omitEmpty || !isEmpty(longer[len(dst)+len(f.key):]) {
			dst = longer
		}
	}
	return dst
}

// appendKey is for a field with a shortcut. Copying a fixed number of bytes takes no call.
func (f *field) appendKey(dst []byte) []byte {
	length := len(dst) + len(f.key)
	return append(dst, f.paddedKey[:]...)[:length]
}

// appendIfPlain appends the key and a text, which it checks as it copies. It returns nil if the text is not plain.
func (f *field) appendIfPlain(dst []byte, text string) []byte {
	dst = slices.Grow(f.appendKey(dst), len(text)+2)
	start := len(dst) + 1
	dst = dst[:start+len(text)+1]
	dst[start-1], dst[start+len(text)] = '"', '"'
	copied := dst[start:][:len(text)]
	for i := range len(text) {
		if plainBytes[text[i]] == 'n' {
			return nil
		}
		copied[i] = text[i]
	}
	return dst
}

func isEmpty(value []byte) bool {
	return string(value) == "{}" || string(value) == "[]" || string(value) == `""` || string(value) == "null"
}

// value writes a value quickly if it can, and otherwise has the library write it.
func (w *Writing) value(dst []byte, p *plan, from unsafe.Pointer) []byte {
	if longer := w.quickly(dst, p, from); longer != nil {
		return longer
	}
	written, err := json.Marshal(reflect.NewAt(p.typ, from).Interface(), w.Options)
	if err != nil {
		return nil
	}
	return append(dst, written...)
}

func (w *Writing) quickly(dst []byte, p *plan, from unsafe.Pointer) []byte {
	switch p.kind {
	case kindString:
		return appendString(dst, *(*string)(from))
	case kindBool:
		return strconv.AppendBool(dst, *(*bool)(from))
	case kindInt:
		return appendInt64(dst, int64(*(*int)(from)))
	case kindInt64:
		return appendInt64(dst, *(*int64)(from))
	case kindUint64:
		return strconv.AppendUint(dst, *(*uint64)(from), 10)
	case kindFloat:
		return appendFloat(dst, *(*float64)(from))
	case kindRaw:
		return appendRaw(dst, *(*[]byte)(from))
	case kindText:
		return w.Written.text(dst, p, from)
	case kindPointer:
		if *(*unsafe.Pointer)(from) == nil {
			return append(dst, "null"...)
		}
		return w.value(dst, p.elem, *(*unsafe.Pointer)(from))
	case kindSlice:
		return w.slice(dst, p, reflect.NewAt(p.typ, from).Elem())
	case kindStruct:
		return enclose(w.fields(dst, p, from), len(dst), '{', '}')
	case kindStringMap:
		return appendKnownMap(dst, w.Written, from, appendString)
	case kindInt64Map:
		return appendKnownMap(dst, w.Written, from, appendInt64)
	case kindFloatMap:
		return appendMap(dst, *(*map[string]float64)(from), appendFloat)
	case kindListMap:
		return appendMap(dst, *(*map[string][]string)(from), appendStrings)
	}
	return nil
}

// enclose makes an object or a list of what was written from start on, with a comma before each part.
func enclose(dst []byte, start int, opening, closing byte) []byte {
	switch {
	case dst == nil:
		return nil
	case len(dst) == start:
		return append(dst, opening, closing)
	}
	dst[start] = opening
	return append(dst, closing)
}

func (w *Writing) slice(dst []byte, p *plan, slice reflect.Value) []byte {
	start := len(dst)
	for i := 0; i < slice.Len() && dst != nil; i++ {
		dst = w.value(append(dst, ','), p.elem, unsafe.Add(slice.UnsafePointer(), uintptr(i)*p.elem.typ.Size()))
	}
	return enclose(dst, start, '[', ']')
}

func appendStrings(dst []byte, list []string) []byte {
	start := len(dst)
	for i := 0; i < len(list) && dst != nil; i++ {
		dst = appendString(append(dst, ','), list[i])
	}
	return enclose(dst, start, '[', ']')
}

func appendMap[V any](dst []byte, entries map[string]V, appendValue func([]byte, V) []byte) []byte {
	type entry struct {
		key   string
		value V
	}
	sorted := make([]entry, 0, 4)
	for key, value := range entries {
		sorted = append(sorted, entry{key, value})
	}
	slices.SortFunc(sorted, func(a, b entry) int { return strings.Compare(a.key, b.key) })
	start := len(dst)
	for i := 0; i < len(sorted) && dst != nil; i++ {
		dst = appendString(append(dst, ','), sorted[i].key)
		if dst != nil {
			dst = appendValue(append(dst, ':'), sorted[i].value)
		}
	}
	return enclose(dst, start, '{', '}')
}

func appendString(dst []byte, text string) []byte {
	if IsPlain(text) {
		return appendPlain(dst, text)
	}
	dst, err := jsontext.AppendQuote(dst, text)
	if err != nil {
		return nil
	}
	return dst
}

func appendPlain(dst []byte, text string) []byte {
	return append(append(append(dst, '"'), text...), '"')
}

func appendInt64(dst []byte, n int64) []byte {
	if uint64(n) < 10 { // Most are.
		return append(dst, '0'+byte(n))
	}
	return strconv.AppendInt(dst, n, 10)
}

// appendFloat writes the numbers to which the library gives no exponent.
func appendFloat(dst []byte, f float64) []byte {
	if size := math.Abs(f); size == 0 || size >= 1e-6 && size < 1e21 {
		return strconv.AppendFloat(dst, f, 'f', -1, 64)
	}
	return nil
}

func appendRaw(dst, raw []byte) []byte {
	s := scanner{data: raw}
	if !s.skip(0) || !s.ended() || s.spaced {
		return nil
	}
	return append(dst, raw...)
}

func appendText(dst []byte, p *plan, from unsafe.Pointer) []byte {
	longer, err := reflect.NewAt(p.typ, from).Interface().(encoding.TextAppender).AppendText(append(dst, '"'))
	if err != nil || !IsPlain(longer[len(dst)+1:]) {
		return nil
	}
	return append(longer, '"')
}
