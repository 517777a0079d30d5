package workload

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/go-json-experiment/json/jsontext"
)

// readRecords reads a sequence or an array of JSON objects, on any number of lines each. One that take refuses is skipped.
func (t *Trace) readRecords(in io.Reader, format string, take func(value jsontext.Value, line int) error) error {
	var read lineCounter
	for decoder := jsontext.NewDecoder(io.TeeReader(in, &read)); ; {
		value, err := nextRecord(decoder)
		line := 1 + int(read) - newlines(decoder.UnreadBuffer()) - newlines(value)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return fmt.Errorf("not %s from line %d on: %w", format, line, err)
		}
		if err := take(value, line); err != nil {
			t.skip(line, err)
		}
	}
}

// nextRecord reads the next value, passing over the brackets of an array around the records.
func nextRecord(decoder *jsontext.Decoder) (jsontext.Value, error) {
	for decoder.PeekKind() == ']' || decoder.PeekKind() == '[' && decoder.StackDepth() == 0 {
		if _, err := decoder.ReadToken(); err != nil {
			return nil, err
		}
	}
	return decoder.ReadValue()
}

// lineCounter counts the line ends that are written to it.
type lineCounter int

func (c *lineCounter) Write(text []byte) (int, error) {
	*c += lineCounter(newlines(text))
	return len(text), nil
}

func newlines(text []byte) int { return bytes.Count(text, []byte{'\n'}) }
