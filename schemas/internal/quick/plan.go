// Package quick reads and writes structs as JSON, with the JSON library's results and several times its speed.
//
// It studies each type once, by its fields' tags, and from then on reaches the fields by their offsets.
// A value that it has no quick way for goes to the library, by itself. It never says what is wrong
// with its input: it only reports failure, and the caller then asks the library.
package quick

import (
	"cmp"
	"encoding"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// kind is a way to read and write a value.
type kind uint8

const (
	kindLibrary kind = iota
	kindString
	kindBool
	kindInt
	kindInt64
	kindUint64
	kindFloat
	kindRaw
	// kindText is a type that has UnmarshalJSON and AppendText.
	kindText
	kindPointer
	kindSlice
	kindStruct
	// These four are maps with strings for keys.
	kindStringMap
	kindInt64Map
	kindFloatMap
	kindListMap
)

// plan is what is known of one type.
type plan struct {
	kind kind
	typ  reflect.Type
	// elem is for what a pointer points to, or for the items of a slice.
	elem *plan
	// fields are those of a struct in the order in which they are written, and byInitial has them for reading.
	fields    []*field
	byInitial *[initials][]*field
}

const initials = 32

// field is one of a struct's own, or of a struct that is embedded in it.
type field struct {
	*plan
	name string
	// key is what is written before the value, from the comma to the colon.
	key    string
	offset uintptr
	depth  int
	// bit marks the field as read. It is 0 beyond a struct's 64th field.
	bit uint64
	// The field is not written if omitIf holds, or if omitEmpty is set and its JSON is empty.
	omitIf    zeroTest
	omitEmpty bool
	// shortcut is the field's kind if paddedKey has its whole key and omitEmpty is not set, and otherwise kindLibrary, which has none.
	shortcut  kind
	paddedKey [16]byte
	// hidden is set for a pointer that hides an embedded field of the type that it points to.
	// The pointer is then given that field's address, which spares an allocation.
	hidden *field
}

//nolint:gochecknoglobals // A type's plan never changes.
var plans sync.Map

func planOf(t reflect.Type) *plan {
	known, has := plans.Load(t)
	if !has {
		known, _ = plans.LoadOrStore(t, planner{}.plan(t))
	}
	return known.(*plan)
}

// recentPlans spares most looks into plans, which is slow for being shared. The zero recentPlans is empty.
type recentPlans struct {
	known [8]*plan
	next  int
}

func (r *recentPlans) planOf(t reflect.Type) *plan {
	for _, p := range &r.known {
		if p != nil && p.typ == t {
			return p
		}
	}
	p := planOf(t)
	r.known[r.next], r.next = p, (r.next+1)%len(r.known)
	return p
}

// planner has the plans that it has begun, since a type may hold itself.
type planner map[reflect.Type]*plan

func (begun planner) plan(t reflect.Type) *plan {
	if p := begun[t]; p != nil {
		return p
	}
	p := &plan{kind: kindOf(t), typ: t}
	begun[t] = p
	switch p.kind {
	case kindPointer, kindSlice:
		p.elem = begun.plan(t.Elem())
	case kindStruct:
		p.setFields(begun.fields(t, 0, 0))
	}
	return p
}

func kindOf(t reflect.Type) kind {
	switch {
	case t == reflect.TypeFor[jsontext.Value]():
		return kindRaw
	case has[json.MarshalerTo](t), has[json.UnmarshalerFrom](t), has[json.Marshaler](t):
		return kindLibrary
	case has[encoding.TextAppender](t) && has[json.Unmarshaler](t):
		return kindText
	case has[json.Unmarshaler](t), has[encoding.TextAppender](t), has[encoding.TextMarshaler](t), has[encoding.TextUnmarshaler](t):
		return kindLibrary
	case t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Uint8:
		return kindLibrary
	case t.Kind() == reflect.Map && t.Key() == reflect.TypeFor[string]():
		return map[reflect.Type]kind{
			reflect.TypeFor[string](): kindStringMap, reflect.TypeFor[int64](): kindInt64Map,
			reflect.TypeFor[float64](): kindFloatMap, reflect.TypeFor[[]string](): kindListMap,
		}[t.Elem()]
	}
	return map[reflect.Kind]kind{
		reflect.String: kindString, reflect.Bool: kindBool, reflect.Int: kindInt, reflect.Int64: kindInt64, reflect.Uint64: kindUint64,
		reflect.Float64: kindFloat, reflect.Pointer: kindPointer, reflect.Slice: kindSlice, reflect.Struct: kindStruct,
	}[t.Kind()]
}

func has[Methods any](t reflect.Type) bool {
	return reflect.PointerTo(t).Implements(reflect.TypeFor[Methods]())
}

// fields lists those of a struct that lies at an offset, and is embedded so deep.
//
// Besides the json tag it knows needs, which names another field of the same struct. While that one is zero, this one is not written.
func (begun planner) fields(t reflect.Type, offset uintptr, depth int) (fields []*field) {
	for declared := range t.Fields() {
		name, option, _ := strings.Cut(declared.Tag.Get("json"), ",")
		embedded := declared.Anonymous && name == ""
		if embedded && declared.Type.Kind() == reflect.Struct {
			fields = append(fields, begun.fields(declared.Type, offset+declared.Offset, depth+1)...)
			continue
		}
		if name == "-" || !declared.IsExported() && !embedded {
			continue
		}
		f := &field{plan: begun.plan(declared.Type), name: cmp.Or(name, declared.Name), offset: offset + declared.Offset, depth: depth}
		f.key, f.omitEmpty = `,"`+f.name+`":`, option == "omitempty"
		if embedded || has[interface{ IsZero() bool }](f.typ) || !slices.Contains([]string{"", "omitzero", "omitempty"}, option) {
			panic(fmt.Sprintf("quick: %v.%s is declared in a way that only the JSON library knows", t, declared.Name))
		}
		if option == "omitzero" || f.omitEmpty && f.isCollection() {
			f.omitIf = zeroTestOf(f.typ, f.offset)
		}
		if needed, found := t.FieldByName(declared.Tag.Get("needs")); found {
			f.omitIf = zeroTestOf(needed.Type, offset+needed.Offset)
		}
		if copy(f.paddedKey[:], f.key) == len(f.key) && !f.omitEmpty {
			f.shortcut = f.kind
		}
		fields = append(fields, f)
	}
	return fields
}

// setFields keeps, of the fields that have one name, the one that is embedded least deep.
func (p *plan) setFields(all []*field) {
	p.byInitial = new([initials][]*field)
	for _, f := range all {
		hider := slices.IndexFunc(all, func(other *field) bool { return other.name == f.name && other.depth < f.depth })
		if hider >= 0 {
			if all[hider].typ == reflect.PointerTo(f.typ) {
				all[hider].hidden = f
			}
			continue
		}
		f.bit = 1 << len(p.fields)
		p.fields = append(p.fields, f)
		p.byInitial[f.name[0]%initials] = append(p.byInitial[f.name[0]%initials], f)
	}
}

// isCollection reports whether the zero value is written as an empty list or object.
func (p *plan) isCollection() bool {
	return slices.Contains([]kind{kindSlice, kindStringMap, kindInt64Map, kindFloatMap, kindListMap}, p.kind)
}

// field returns nil if the struct has none of that name.
func (p *plan) field(name []byte) *field {
	if len(name) == 0 {
		return nil
	}
	for _, f := range p.byInitial[name[0]%initials] {
		if f.name == string(name) {
			return f
		}
	}
	return nil
}
