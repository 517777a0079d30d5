// Package config reads allot's configuration from YAML. It turns the file into the
// JSON of a config event, so both have one decoder, and gives each error its line.
package config

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"example.com/allot/schemas"
)

// maxBytes bounds a file, and what its aliases expand to.
const maxBytes = 16 << 20

// Load reads and validates the configuration file at path. It refuses an empty file,
// which is what a save leaves halfway, and would drop every limit and access list.
func Load(path string) (*schemas.Config, error) {
	file := read(path)
	if file.err != nil {
		return nil, file.err
	}
	if len(bytes.Trim(file.data, "\uFEFF \t\r\n")) == 0 {
		return nil, fmt.Errorf("%s: the file is empty; for the defaults, write {} in it", path)
	}
	return Parse(path, file.data)
}

// Parse reads and validates a configuration. An error begins with name and the line.
func Parse(name string, data []byte) (*schemas.Config, error) {
	return Decode(name, data, schemas.DecodeConfig)
}

// Decode reads a YAML file with a decoder of its JSON. An error begins with name, and with the line if it is a *schemas.FieldError.
func Decode[T any](name string, data []byte, decode func(json []byte) (T, error)) (none T, _ error) {
	decoded, err := parse(data, decode)
	if located, ok := errors.AsType[*lineError](err); ok {
		return none, fmt.Errorf("%s: line %d: %w", name, located.line, located.error)
	}
	if err != nil {
		return none, fmt.Errorf("%s: %w", name, err)
	}
	return decoded, nil
}

type lineError struct {
	error
	line int
}

func errorAt(line int, format string, args ...any) error {
	return &lineError{fmt.Errorf(format, args...), line}
}

func parse[T any](data []byte, decode func([]byte) (T, error)) (none T, _ error) {
	text, err := readText(data)
	if err != nil {
		return none, err
	}
	if start := strings.TrimSpace(text); strings.HasPrefix(start, "<") && !strings.HasPrefix(start, "<<") {
		return none, errors.New("the file is XML, and a configuration is YAML: convert YARN's file with allot config import")
	}
	document, err := readDocument(text)
	if err != nil {
		return none, err
	}
	top, err := newBuilder().build(document)
	if err != nil {
		return none, err
	}
	decoded, err := decode(top.appendJSON(nil))
	if fault, ok := errors.AsType[*schemas.FieldError](err); ok {
		return none, &lineError{fault, top.lineOf(fault.Path)}
	}
	return decoded, err
}

func readText(data []byte) (string, error) {
	if len(data) > maxBytes {
		return "", fmt.Errorf("the file passes the limit of %d MiB", maxBytes>>20)
	}
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return "", err
	}
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data))
	for i, line := range strings.Split(text, "\n") {
		if !utf8.ValidString(line) || strings.Contains(line, "\x00") {
			return "", errorAt(i+1, "this is not UTF-8 text: save the file as UTF-8")
		}
	}
	return text, nil
}
