package replay

import (
	"bufio"
	"context"
	"errors"
	"io"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"example.com/allot/internal/jsonl"
	"example.com/allot/schemas"
)

const (
	// chunkBytes is the most input that is decoded before any of it is scheduled.
	chunkBytes = 64 << 10
	// rawBytes covers all that an invalid record quotes of a line.
	rawBytes = 2 << 10
)

// entry is a decoded line. Any event may yet be refused, so each keeps its text.
type entry struct {
	event schemas.Event
	// source is set for a request that names one.
	source string
	line   int
	raw    []byte
}

// chunk is what one read of the input gave. The last one has an error, io.EOF if all went well.
type chunk struct {
	entries []entry
	err     error
}

// decode reads in the background, so that decoding overlaps with scheduling and
// a read that blocks cannot hold up an interrupt. It sends what it has before
// each read, since that read may block.
func decode(ctx context.Context, in io.Reader) <-chan chunk {
	chunks := make(chan chunk, 4)
	var entries []entry
	var texts []byte // the block in which the entries keep their text
	send := func(err error) error {
		select {
		case chunks <- chunk{entries, err}:
			entries = make([]entry, 0, len(entries))
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	lines := jsonl.NewReader(bufio.NewReaderSize(readerFunc(func(p []byte) (int, error) {
		if err := send(nil); err != nil {
			return 0, err
		}
		return in.Read(p)
	}), chunkBytes))
	go func() {
		line, err := lines.Next()
		for ; err == nil; line, err = lines.Next() {
			raw := line.Text[:min(len(line.Text), rawBytes)]
			if len(raw) > cap(texts)-len(texts) {
				texts = make([]byte, 0, chunkBytes)
			}
			texts = append(texts, raw...)
			event, source := eventOf(line)
			entries = append(entries, entry{event, source, line.Number, texts[len(texts)-len(raw):]})
		}
		_ = send(err) // It fails only if nobody listens any more.
	}()
	return chunks
}

func eventOf(line jsonl.Line) (_ schemas.Event, source string) {
	if line.Err != nil {
		return &schemas.EventError{Message: line.Err.Error()}, ""
	}
	event, err := schemas.DecodeEvent(line.Text)
	if err == nil {
		return event, ""
	}
	// A file has no topics, so there a request may name its source, as an order may anywhere.
	request, source := cutSource(line.Text)
	if source != "" {
		event, err = schemas.DecodeEvent(request)
	}
	if err != nil {
		invalid := &schemas.EventError{Message: err.Error()}
		errors.As(err, &invalid)
		return invalid, source
	}
	return event, source
}

// cutSource takes the source out of a request. It returns none for any other text.
func cutSource(text []byte) (request []byte, source string) {
	var fields map[string]jsontext.Value
	if json.Unmarshal(text, &fields) != nil || string(fields["type"]) != `"request"` {
		return nil, ""
	}
	if json.Unmarshal(fields["source"], &source) != nil || !schemas.ValidSourceName(source) {
		return nil, ""
	}
	delete(fields, "source")
	request, err := json.Marshal(fields, json.Deterministic(true), jsontext.PreserveRawStrings(true))
	if err != nil {
		return nil, ""
	}
	return request, source
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }
