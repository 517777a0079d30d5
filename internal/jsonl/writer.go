package jsonl

import (
	"bufio"
	"io"
)

// Writer writes records, one a line, through a buffer.
type Writer[R any] struct {
	out    *bufio.Writer
	encode func([]byte, R) ([]byte, error)
}

// NewWriter takes a function that appends a record to a buffer. If out is nil,
// records are dropped without the cost of encoding them.
func NewWriter[R any](out io.Writer, encode func([]byte, R) []byte) *Writer[R] {
	return NewFallibleWriter(out, func(dst []byte, record R) ([]byte, error) { return encode(dst, record), nil })
}

// NewFallibleWriter is NewWriter for records whose encoding can fail.
func NewFallibleWriter[R any](out io.Writer, encode func([]byte, R) ([]byte, error)) *Writer[R] {
	if out == nil {
		return &Writer[R]{}
	}
	return &Writer[R]{out: bufio.NewWriterSize(out, 256<<10), encode: encode}
}

// Write adds records to the buffer, which it writes out when it is full.
func (w *Writer[R]) Write(records ...R) error {
	if w.out == nil {
		return nil
	}
	for _, record := range records {
		line, err := w.encode(w.out.AvailableBuffer(), record)
		if err != nil {
			return err
		}
		if _, err := w.out.Write(append(line, '\n')); err != nil {
			return err
		}
	}
	return nil
}

// Flush writes out what is in the buffer.
func (w *Writer[R]) Flush() error {
	if w.out == nil {
		return nil
	}
	return w.out.Flush()
}
