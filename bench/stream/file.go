// Package stream measures the scheduler from bytes to bytes: JSON events in and JSON decisions out, with no broker.
// Its input is a recording of a load, which allot replay can read too.
package stream

import (
	"bufio"
	"bytes"
	"cmp"
	"fmt"
	"io"

	"example.com/allot/scheduler"
	"example.com/allot/schemas"
)

// Recorder writes the events of a load as JSON Lines, each with the time of its round.
type Recorder struct {
	out  *bufio.Writer
	line []byte
	err  error
}

// NewRecorder returns a Recorder. Flush it after use.
func NewRecorder(w io.Writer) *Recorder { return &Recorder{out: bufio.NewWriter(w)} }

// Watch records a round.
func (r *Recorder) Watch(inputs []scheduler.Input, result scheduler.Result) {
	at := schemas.Timed{Time: &result.Time}
	if len(inputs) == 0 {
		r.write(&schemas.Tick{Timed: at})
	}
	for _, input := range inputs {
		switch e := input.Event.(type) {
		case *schemas.Configure:
			e.Timed = at
		case *schemas.Heartbeat:
			e.Timed = at
		case *schemas.Request:
			e.Timed = at
		case *schemas.Outcome:
			e.Timed = at
		}
		r.write(input.Event)
	}
}

func (r *Recorder) write(event schemas.Event) {
	line, err := schemas.AppendEvent(r.line[:0], event)
	r.line, r.err = append(line, '\n'), cmp.Or(r.err, err)
	_, _ = r.out.Write(r.line) // The writer keeps its first error for Flush.
}

// Flush returns the first error of the recording.
func (r *Recorder) Flush() error { return cmp.Or(r.err, r.out.Flush()) }

// Recording is events as a broker would hand them over: in rounds, and each with its key.
type Recording struct {
	// text has all keys and values, so that the garbage collector has nothing of the recording to mark.
	text   []byte
	rounds []round
}

type round struct {
	at      schemas.Time
	records []record
}

// record has the places in the text where the key starts, where the value starts, and where that ends.
type record struct{ key, value, end int }

// Read reads what a Recorder wrote.
func Read(lines []byte) (*Recording, error) {
	r := &Recording{text: make([]byte, 0, len(lines)*5/4)}
	for line := range bytes.Lines(lines) {
		line = bytes.TrimSpace(line)
		event, err := schemas.DecodeEvent(line)
		if err != nil {
			return nil, err
		}
		at, timed := event.At()
		if !timed {
			return nil, fmt.Errorf("an event has no time: %s", line)
		}
		if len(r.rounds) == 0 || r.rounds[len(r.rounds)-1].at != at {
			r.rounds = append(r.rounds, round{at: at})
		}
		start := len(r.text)
		_, key := schemas.RouteEvent(event)
		r.text = append(append(r.text, key...), line...)
		last := &r.rounds[len(r.rounds)-1]
		last.records = append(last.records, record{start, start + len(key), len(r.text)})
	}
	return r, nil
}
