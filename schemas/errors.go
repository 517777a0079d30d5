package schemas

import (
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

const unknownFieldProblem = "unknown field"

// FieldError says what is wrong with one field of an event or a configuration.
type FieldError struct {
	// Path holds the keys and list indexes that lead to the field.
	Path    []string
	Problem string
}

func (e *FieldError) Error() string {
	if len(e.Path) == 0 {
		return e.Problem
	}
	steps := make([]string, min(len(e.Path), 2*MaxNesting))
	for i, step := range e.Path[:len(steps)] {
		steps[i] = shorten(step)
		if step == "" || strings.ContainsFunc(step, func(r rune) bool { return r == '.' || r == ' ' || !unicode.IsPrint(r) }) {
			steps[i] = quote(step)
		}
	}
	return strings.Join(steps, ".") + ": " + e.Problem
}

// shorten keeps a message small however large the input that it cites.
func shorten(text string) string {
	const most = 64
	if len(text) <= most {
		return text
	}
	return strings.ToValidUTF8(text[:most], "") + "..."
}

func quote(text string) string { return strconv.Quote(shorten(text)) }

func describe(value jsontext.Value) string {
	switch value.Kind() {
	case '"':
		return quote(textOf(value))
	case '{', '[':
		return kindName(value.Kind())
	}
	return shorten(string(value))
}

func kindName(kind jsontext.Kind) string {
	switch kind {
	case '{':
		return "an object"
	case '[':
		return "a list"
	case '"':
		return "a string"
	case '0':
		return "a number"
	}
	return kind.String()
}

func mustBe(wanted string, got jsontext.Value) error {
	return fmt.Errorf("must be %s, not %s", wanted, describe(got))
}

// explain rewords an error of the JSON library for the person who wrote the input.
func explain(err error) *FieldError {
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		path := slices.Collect(syntax.JSONPointer.Tokens())
		switch {
		case errors.Is(err, jsontext.ErrDuplicateName):
			return &FieldError{path, "is repeated"}
		case len(path) > 4*MaxNesting:
			return &FieldError{path[:1], tooDeep()}
		case errors.Is(err, io.ErrUnexpectedEOF):
			return &FieldError{nil, "invalid JSON: it ends too soon"}
		}
		return &FieldError{path, fmt.Sprintf("invalid JSON at byte %d: %.200v", syntax.ByteOffset+1, syntax.Err)}
	}
	semantic, ok := errors.AsType[*json.SemanticError](err)
	if !ok {
		return &FieldError{nil, err.Error()}
	}
	path := slices.Collect(semantic.JSONPointer.Tokens())
	switch {
	case errors.Is(err, json.ErrUnknownName):
		return unknownField(path, semantic.GoType)
	case semantic.Err != nil:
		return &FieldError{path, semantic.Err.Error()}
	}
	return &FieldError{path, wrongKind(semantic.GoType.Kind(), semantic.JSONKind)}
}

func tooDeep() string { return fmt.Sprintf("passes the limit of %d levels of nesting", MaxNesting) }

func wrongKind(wanted reflect.Kind, got jsontext.Kind) string {
	switch wanted {
	case reflect.String:
		if got == '{' || got == '[' {
			return "must be a string, not " + kindName(got)
		}
		return "must be a string, not " + kindName(got) + ": put it in quotes"
	case reflect.Bool:
		return "must be true or false, not " + kindName(got)
	case reflect.Slice:
		return "must be a list, not " + kindName(got)
	}
	return "must be an object, not " + kindName(got)
}

// unknownField refuses the last step of path, which the struct owner lacks.
func unknownField(path []string, owner reflect.Type) *FieldError {
	name := path[len(path)-1]
	var known []string
	for _, field := range reflect.VisibleFields(owner) {
		if key, _, _ := strings.Cut(field.Tag.Get("json"), ","); key != "" {
			known = append(known, key)
		}
	}
	hint := suggest(name, known)
	if hint == "" && reflect.PointerTo(owner).Implements(reflect.TypeFor[wire]()) {
		hint = `; fields of your own go into "meta"`
	}
	if hint == "" {
		hint = "; the known ones are " + strings.Join(slices.Compact(slices.Sorted(slices.Values(known))), ", ")
	}
	return &FieldError{path, unknownFieldProblem + hint}
}

// suggest returns the end of a message that names the known word that was probably meant, or "" if none is near.
func suggest(word string, known []string) string {
	word = strings.ToLower(shorten(word))
	near := slices.DeleteFunc(slices.Clone(known), func(other string) bool { return !isNear(word, other) })
	if len(near) == 0 {
		return ""
	}
	// A name without its unit is the likeliest slip.
	if slices.Contains(near, word+"_seconds") {
		near = []string{word + "_seconds"}
	}
	nearest := slices.MinFunc(near, func(a, b string) int { return editDistance(word, a) - editDistance(word, b) })
	return "; the nearest known is " + quote(nearest)
}

// isNear reports whether word could be a slip for other: a typo, or a part of it, or it with more added.
func isNear(word, other string) bool {
	shorter := min(len(word), len(other))
	if shorter >= 3 && (strings.Contains(word, other) || strings.Contains(other, word)) {
		return true
	}
	edits := editDistance(word, other)
	return edits <= 1 || edits == 2 && shorter >= 5
}

func editDistance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0]++
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
