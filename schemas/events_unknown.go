package schemas

import (
	"bytes"
	"cmp"
	"reflect"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// UnknownFields says what becomes of an event with a field that allot does not know.
type UnknownFields string

// The values of UnknownFields. An empty one is the cluster's for a source, and strict for the cluster.
const (
	UnknownFieldsStrict UnknownFields = "strict"
	UnknownFieldsIgnore UnknownFields = "ignore"
)

func (u UnknownFields) check() *FieldError {
	return oneOf(cmp.Or(u, UnknownFieldsStrict), UnknownFieldsStrict, UnknownFieldsIgnore)
}

// IgnoresUnknownFields reports whether they are passed over in the events of a source or, with no source, on the shared topics.
func (c *Config) IgnoresUnknownFields(source string) bool {
	return cmp.Or(c.Sources[source].UnknownFields, c.UnknownFields) == UnknownFieldsIgnore
}

// outline has the fields of an object, or of the objects in a list or a map. It is nil for a value in which nothing can be unknown.
type outline struct {
	fields map[string]*outline
	// each is for every member of a map.
	each *outline
}

// eventOutlines is by type. It lacks config, in which a misspelt key must never pass.
//
//nolint:gochecknoglobals // Constant.
var eventOutlines = func() map[string]*outline {
	outlines := map[string]*outline{}
	for _, name := range eventTypes() {
		if name != "config" {
			outlines[name] = outlineOf(reflect.TypeOf(newWire(name)))
		}
	}
	return outlines
}()

func outlineOf(t reflect.Type) *outline {
	switch t.Kind() {
	case reflect.Pointer, reflect.Slice:
		return outlineOf(t.Elem())
	case reflect.Map:
		if each := outlineOf(t.Elem()); each != nil {
			return &outline{each: each}
		}
	case reflect.Struct:
		o := &outline{fields: map[string]*outline{}}
		for _, field := range reflect.VisibleFields(t) {
			if key, _, _ := strings.Cut(field.Tag.Get("json"), ","); key != "" && key != "-" {
				o.fields[key] = outlineOf(field.Type)
			}
		}
		return o
	}
	return nil
}

// pruner copies JSON without its unknown fields. What it keeps, keeps its bytes.
type pruner struct {
	dec     *jsontext.Decoder
	kept    []byte
	unknown []string
}

// prune returns an event without its unknown fields, and the paths of those that were not null.
func prune(data []byte, o *outline) (kept []byte, unknown []string, _ error) {
	p := pruner{dec: jsontext.NewDecoder(bytes.NewBuffer(data)), kept: make([]byte, 0, len(data))}
	if err := p.value(o, ""); err != nil {
		return nil, nil, err
	}
	// What follows the object is kept, so that it is still refused.
	return append(p.kept, data[p.dec.InputOffset():]...), p.unknown, nil
}

func (p *pruner) value(o *outline, path string) error {
	opening := p.dec.PeekKind()
	if o == nil || opening != '{' && opening != '[' {
		value, err := p.dec.ReadValue()
		p.kept = append(p.kept, value...)
		return err
	}
	if _, err := p.dec.ReadToken(); err != nil {
		return err
	}
	closing, next := jsontext.Kind('}'), p.member
	if opening == '[' {
		closing, next = ']', p.value
	}
	p.kept = append(p.kept, byte(opening))
	for p.dec.PeekKind() != closing {
		before := len(p.kept)
		if err := next(o, path); err != nil {
			return err
		}
		if len(p.kept) > before {
			p.kept = append(p.kept, ',')
		}
	}
	p.kept = append(bytes.TrimSuffix(p.kept, []byte(",")), byte(closing))
	_, err := p.dec.ReadToken()
	return err
}

func (p *pruner) member(o *outline, path string) error {
	quoted, err := p.dec.ReadValue()
	if err != nil {
		return err
	}
	name := textOf(quoted)
	inner, known := o.fields[name]
	if o.each != nil {
		inner, known = o.each, true
	}
	if known {
		p.kept = append(append(p.kept, quoted...), ':')
		if inner != nil {
			path += shorten(name) + "."
		}
		return p.value(inner, path)
	}
	if p.dec.PeekKind() != 'n' {
		p.unknown = append(p.unknown, path+shorten(name))
	}
	return p.dec.SkipValue()
}
