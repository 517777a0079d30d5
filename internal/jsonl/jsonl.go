// Package jsonl writes files of one record a line, and reads them as people save them:
// with any line ends, a byte-order mark, blank lines, and no newline at the end.
package jsonl

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxLineBytes is more than any record that a broker takes by default.
const MaxLineBytes = 16 << 20

// Line is a line that is not blank.
type Line struct {
	// Number counts from 1, blank lines included.
	Number int
	// Text has no line end. It is valid until the next call of Next.
	Text []byte
	// Err is set if the line opens indented JSON, or is longer than MaxLineBytes. Text then has only its start.
	Err error
}

// Reader reads lines in bounded memory, however long they are.
type Reader struct {
	in     *bufio.Reader
	number int
	text   []byte // up to the last LF that was read
	rest   []byte // what Next has yet to give of it, since a lone CR ends a line too
}

// NewReader reads UTF-8, or UTF-16 that opens with a byte-order mark. Invalid
// UTF-8 comes through unchanged, for the record's decoder to refuse.
func NewReader(in io.Reader) *Reader {
	return &Reader{in: bufio.NewReaderSize(transform.NewReader(in, unicode.BOMOverride(transform.Nop)), 64<<10)}
}

// Next returns the next line, or io.EOF after the last.
func (r *Reader) Next() (Line, error) {
	for {
		r.number++
		if len(r.rest) == 0 {
			size, err := r.readLine()
			if err != nil {
				return Line{}, err
			}
			if size > MaxLineBytes {
				tooLong := fmt.Errorf("the line is longer than %d MiB", MaxLineBytes>>20)
				return Line{Number: r.number, Text: r.text, Err: tooLong}, nil
			}
			r.rest = r.text
		}
		var text []byte
		if text, r.rest, _ = bytes.Cut(r.rest, []byte{'\r'}); len(bytes.TrimSpace(text)) > 0 {
			return Line{Number: r.number, Text: text, Err: refuseIndented(text)}, nil
		}
	}
}

// refuseIndented names the cause of all the faults that follow the first line of indented JSON.
func refuseIndented(text []byte) error {
	switch string(text) {
	case "[":
		return errors.New("a JSON array starts here, and each record must be a line of its own: convert the file with jq -c '.[]'")
	case "{":
		return errors.New("invalid JSON: each record must be a line of its own; convert an indented file with jq -c")
	}
	return nil
}

// readLine keeps the line's first MaxLineBytes in r.text, and returns its whole size.
func (r *Reader) readLine() (size int, err error) {
	r.text = r.text[:0]
	for {
		part, err := r.in.ReadSlice('\n')
		size += len(part)
		r.text = append(r.text, part[:min(len(part), MaxLineBytes+len("\r\n")-len(r.text))]...)
		switch {
		case errors.Is(err, bufio.ErrBufferFull):
		case err == nil || errors.Is(err, io.EOF) && size > 0:
			text := bytes.TrimRight(r.text, "\r\n")
			size -= len(r.text) - len(text)
			r.text = text
			return size, nil
		default:
			return 0, err
		}
	}
}
