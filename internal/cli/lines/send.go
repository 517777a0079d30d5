// Package lines carries JSON Lines to and from allot's topics, for `allot send` and `allot tail`.
package lines

import (
	"bytes"
	"context"
	"errors"
	"io"
	"time"

	"example.com/allot/internal/client/producers"
	"example.com/allot/internal/jsonl"
	"example.com/allot/schemas"
)

const (
	readAhead     = 16
	maxBatchBytes = 1 << 20
	// linger lets a batch fill from a file, and holds up no one who types.
	linger       = 20 * time.Millisecond
	writeTimeout = 30 * time.Second
)

// Sent counts the lines that Send has dealt with.
type Sent struct {
	// Events were acknowledged by the broker, and Invalid lines were reported. An invalid outcome that still stands counts as both.
	Events, Invalid int
	// Through is the line up to which every valid event was acknowledged.
	Through int
}

// line is an event, or why the line is invalid, or both.
type line struct {
	number int
	event  schemas.Event
	err    error
	// written is set if the event has unknown fields. They are sent too, for allot to judge and count.
	written []byte
}

// Send writes each event of in to its topic as soon as it is read. It passes an
// invalid line to invalid, and goes on.
func Send(ctx context.Context, producer *producers.Producer, in io.Reader, unknown schemas.UnknownFields, invalid func(line int, err error)) (Sent, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	decoded := make(chan line, readAhead)
	var readErr error
	go func() {
		defer close(decoded)
		readErr = decode(ctx, in, unknown, decoded)
	}()
	s := sender{producer: producer, invalid: invalid}
	ticker := time.NewTicker(linger)
	defer ticker.Stop()
	for {
		var err error
		select {
		case <-ctx.Done():
			err = ctx.Err()
		case <-ticker.C:
			err = s.flush(ctx)
			ticker.Reset(linger)
		case next, open := <-decoded:
			if !open {
				err = errors.Join(s.flush(ctx), readErr)
				return s.Sent, err
			}
			err = s.add(ctx, next)
			if err == nil && s.batch.Size() >= maxBatchBytes {
				err = s.flush(ctx)
			}
		}
		if err != nil {
			return s.Sent, err
		}
	}
}

func decode(ctx context.Context, in io.Reader, unknown schemas.UnknownFields, decoded chan<- line) error {
	for reader := jsonl.NewReader(in); ; {
		read, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		next := line{number: read.Number, err: read.Err}
		if next.err == nil {
			next.read(read.Text, unknown)
		}
		// An outcome stands if its container and status can be read. Were it skipped, the work would run again.
		if refusal, ok := errors.AsType[*schemas.EventError](next.err); ok && refusal.Outcome != nil {
			next.event = refusal.Outcome
		}
		select {
		case decoded <- next:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (l *line) read(text []byte, unknown schemas.UnknownFields) {
	l.event, l.err = schemas.DecodeLiveEvent(text)
	refusal, _ := errors.AsType[*schemas.EventError](l.err)
	if refusal == nil || refusal.Lenient == nil {
		return
	}
	other, invalid := refusal.Lenient.(*schemas.EventError)
	ignore := unknown == schemas.UnknownFieldsIgnore
	switch {
	case ignore && invalid:
		l.err = other
	case ignore:
		l.event, l.err, l.written = refusal.Lenient, nil, bytes.Clone(text)
	}
}

func (l *line) addTo(batch *producers.Batch) error {
	if l.written != nil {
		return batch.AddWritten(l.event, l.written)
	}
	return batch.AddEvent(l.event)
}

type sender struct {
	Sent
	producer *producers.Producer
	invalid  func(line int, err error)
	batch    producers.Batch
	lastLine int
	admin    bool // what the batch holds
}

func (s *sender) add(ctx context.Context, next line) error {
	if next.event != nil {
		// A batch's topics are written at once, but requests should follow the config that makes their queue.
		if topic, _ := schemas.RouteEvent(next.event); (topic == schemas.TopicAdmin) != s.admin {
			if err := s.flush(ctx); err != nil {
				return err
			}
			s.admin = !s.admin
		}
		next.err = errors.Join(next.err, next.addTo(&s.batch))
	}
	if next.err != nil {
		s.Invalid++
		s.invalid(next.number, next.err)
	}
	s.lastLine = next.number
	return nil
}

func (s *sender) flush(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	count := s.batch.Len()
	if err := s.producer.Write(ctx, &s.batch); err != nil {
		return err
	}
	s.Events, s.Through = s.Events+count, s.lastLine
	return nil
}
