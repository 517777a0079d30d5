// Package display words allot's records for people at a terminal. Names and messages
// come from other users, so all that it writes is escaped.
package display

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"golang.org/x/term"
)

// IsTerminal reports whether out is a terminal.
func IsTerminal(out io.Writer) bool {
	file, isFile := out.(*os.File)
	return isFile && term.IsTerminal(int(file.Fd()))
}

// Escape spells out each character that a terminal would obey or hide, as Go source would.
func Escape(text string) string {
	var escaped strings.Builder
	for _, r := range text {
		if strconv.IsGraphic(r) {
			escaped.WriteRune(r)
		} else {
			escaped.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return escaped.String()
}

// EscapeLines is Escape that keeps line ends.
func EscapeLines(text string) string {
	lines := strings.Split(text, "\n")
	for i := range lines {
		lines[i] = Escape(lines[i])
	}
	return strings.Join(lines, "\n")
}

// EscapeJSON does likewise for compact JSON, which may hold such characters from U+007F up. The value stays the same.
func EscapeJSON(value []byte) []byte {
	if !bytes.ContainsFunc(value, func(r rune) bool { return r > '~' }) {
		return value
	}
	var escaped []byte
	for _, r := range string(value) {
		if strconv.IsGraphic(r) {
			escaped = utf8.AppendRune(escaped, r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			escaped = fmt.Appendf(escaped, `\u%04x`, unit)
		}
	}
	return escaped
}

// JSON writes value as one line.
func JSON(out io.Writer, value any) error {
	data, err := json.Marshal(value, json.Deterministic(true))
	if err != nil {
		return err
	}
	_, err = out.Write(append(EscapeJSON(data), '\n'))
	return err
}

// Linef writes one line.
func Linef(out io.Writer, format string, args ...any) error {
	_, err := fmt.Fprintln(out, Escape(fmt.Sprintf(format, args...)))
	return err
}
