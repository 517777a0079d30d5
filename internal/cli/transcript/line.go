package transcript

import (
	"bytes"
	"fmt"
	"strconv"
	"unicode/utf8"

	"example.com/allot/internal/cli/display"
)

// maxHeldBytes bounds a labelled line. A longer one goes on under another label.
const maxHeldBytes = 64 << 10

// line is the line that one stream is in the middle of.
type line struct {
	// With a label, a line is held until it is whole, since others share the writer. Without, it is written as it comes.
	label string
	held  []byte
	// begun says that a part has been written, and returned that a carriage return ended the line before.
	begun, returned bool
}

func (l *line) idle() bool { return len(l.held) == 0 && !l.begun && !l.returned }

// add takes a carriage return as a line's end, so that a progress bar can be read but cannot overwrite a label.
func (l *line) add(out *bytes.Buffer, data []byte) {
	for {
		at := bytes.IndexAny(data, "\r\n")
		if at < 0 {
			break
		}
		l.held = append(l.held, data[:at]...)
		hasText, isReturn := len(l.held) > 0 || l.begun, data[at] == '\r'
		if hasText || !isReturn && !l.returned {
			l.write(out, len(l.held), "\n")
		}
		l.returned = isReturn && (hasText || l.returned)
		data = data[at+1:]
	}
	l.held = append(l.held, data...)
	switch whole := wholeRunes(l.held); {
	case l.label == "" && whole > 0:
		l.write(out, whole, "")
	case whole >= maxHeldBytes:
		l.write(out, whole, "\n")
	}
}

func (l *line) finish(out *bytes.Buffer) {
	if len(l.held) > 0 || l.begun {
		l.write(out, len(l.held), "\n")
	}
	l.returned = false
}

func (l *line) write(out *bytes.Buffer, size int, end string) {
	out.WriteString(l.label)
	escape(out, l.held[:size])
	out.WriteString(end)
	l.held, l.begun = l.held[:copy(l.held, l.held[size:])], end == ""
}

// wholeRunes returns the length of data without a last character that is still incomplete.
func wholeRunes(data []byte) int {
	for at := len(data) - 1; at >= max(len(data)-utf8.UTFMax+1, 0); at-- {
		if !utf8.FullRune(data[at:]) {
			return at
		}
	}
	return len(data)
}

// escape is display.Escape that keeps tabs, and spells out bytes that are not UTF-8.
func escape(out *bytes.Buffer, data []byte) {
	for len(data) > 0 {
		r, size := utf8.DecodeRune(data)
		switch {
		case r == utf8.RuneError && size == 1:
			fmt.Fprintf(out, `\x%02x`, data[0])
		case r == '\t' || strconv.IsGraphic(r):
			out.Write(data[:size])
		default:
			out.WriteString(display.Escape(string(r)))
		}
		data = data[size:]
	}
}
