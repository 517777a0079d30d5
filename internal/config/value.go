package config

import (
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
)

// value is a piece of JSON that knows its line. An alias shares its anchor's value,
// so size tells what a file would expand to before it is expanded.
type value struct {
	line int
	// kind is '{', '[', or 0 for a scalar.
	kind    byte
	scalar  []byte
	members []member
	size    int
}

// member is an entry of an object, or an item of a list, whose key is its index.
type member struct {
	key   string
	line  int
	value *value
}

func newScalar(line int, json string) *value {
	return &value{line: line, scalar: []byte(json), size: len(json)}
}

func newString(line int, text string) *value { return newScalar(line, string(appendQuoted(nil, text))) }

func appendQuoted(dst []byte, text string) []byte {
	// The only error is bad UTF-8, which an escape can make, and which is replaced.
	dst, _ = jsontext.AppendQuote(dst, text)
	return dst
}

func (v *value) add(m member) error {
	if v.kind == '[' {
		m.key = strconv.Itoa(len(v.members))
	}
	v.members = append(v.members, m)
	v.size += len(m.key) + len(`"":,`) + m.value.size
	if v.size > maxBytes {
		return errorAt(m.line, "with its aliases written out, the file passes the limit of %d MiB", maxBytes>>20)
	}
	return nil
}

func (v *value) appendJSON(dst []byte) []byte {
	if v.kind == 0 {
		return append(dst, v.scalar...)
	}
	dst = append(dst, v.kind)
	for i, m := range v.members {
		if i > 0 {
			dst = append(dst, ',')
		}
		if v.kind == '{' {
			dst = append(appendQuoted(dst, m.key), ':')
		}
		dst = m.value.appendJSON(dst)
	}
	if v.kind == '{' {
		return append(dst, '}')
	}
	return append(dst, ']')
}

// lineOf returns the line of the field at path or, if that is not written, of what should hold it.
func (v *value) lineOf(path []string) int {
	line := v.line
	for _, step := range path {
		var next *value
		for _, m := range v.members {
			if m.key == step {
				line, next = m.line, m.value
			}
		}
		v = next
		if v == nil {
			break
		}
	}
	return line
}
