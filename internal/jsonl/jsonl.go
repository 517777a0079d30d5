// Package jsonl writes files of one record a line, and reads them as people save them:
// gzipped, with any line ends, a byte-order mark, blank lines, and no newline at the end.
package jsonl

import (
	"bufio"
	"bytes"
	"compress/gzip"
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

// NewReader reads what Text gives. Invalid UTF-8 comes through unchanged, for the record's decoder to refuse.
func NewReader(in io.Reader) *Reader { return &Reader{in: Text(in)} }

// Text returns a file as UTF-8. The file may be gzipped, and may be UTF-16 that opens with a byte-order mark.
func Text(in io.Reader) *bufio.Reader {
	return bufio.NewReaderSize(transform.NewReader(&unpacker{in: in}, unicode.BOMOverride(transform.Nop)), 64<<10)
}

// unpacker looks for gzip only when it is first read, since the input may be a pipe that has nothing yet.
type unpacker struct {
	in     io.Reader
	looked bool
	err    error
}

func (u *unpacker) Read(p []byte) (int, error) {
	if !u.looked {
		u.looked = true
		u.in, u.err = unpack(u.in)
	}
	if u.err != nil {
		return 0, u.err
	}
	return u.in.Read(p)
}

func unpack(in io.Reader) (io.Reader, error) {
	const magic = "\x1f\x8b"
	buffered := bufio.NewReader(in)
	start, err := buffered.Peek(len(magic))
	switch {
	case errors.Is(err, io.EOF):
		return bytes.NewReader(start), nil
	case err != nil:
		return nil, err
	case string(start) == magic:
		return gzip.NewReader(buffered)
	}
	return buffered, nil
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
		text, r.rest, _ = bytes.Cut(r.rest, []byte{'\r'})
		if len(bytes.TrimSpace(text)) > 0 {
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
