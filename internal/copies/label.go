package copies

import (
	"bytes"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"example.com/allot/schemas"
)

// label is what a copy needs to know of a record.
type label struct {
	source string
	// rank orders the records of different partitions: a result's seq, or a rollup's time. Other records have 0.
	rank uint64
	// ends is set for the end of a container.
	ends bool
}

// labeller reads just the fields that a label needs, since it meets every record of every tenant.
type labeller struct {
	prefix  string
	decoder jsontext.Decoder
	input   bytes.Buffer
}

// label gives no source for a record that it cannot read.
func (l *labeller) label(topic schemas.Topic, value []byte) label {
	switch topic {
	case schemas.TopicResults:
		seq, _ := strconv.ParseUint(string(l.field(value, "seq")), 10, 64)
		return label{source: l.source(value), rank: seq, ends: bytes.HasPrefix(value, []byte(`{"type":"end"`))}
	case schemas.TopicMetrics:
		var at schemas.Time
		_ = at.UnmarshalJSON(l.field(value, "time"))
		return label{source: l.source(value), rank: uint64(max(at, 0))}
	case schemas.TopicOutput:
		return label{source: l.outputSource(value)}
	}
	return label{source: schemas.SourceAt(l.prefix, l.text(value, "source"))}
}

func (l *labeller) source(value []byte) string {
	if !bytes.Contains(value, []byte(`"source"`)) {
		return ""
	}
	return l.text(value, "source")
}

// outputSource goes by the id, which any worker has. The field is for an app that was stored before ids had sources.
func (l *labeller) outputSource(value []byte) string {
	id, _ := schemas.ParseContainerID(l.text(value, "container"))
	if id.Source != "" {
		return id.Source
	}
	return l.source(value)
}

func (l *labeller) text(value []byte, name string) string {
	var room [64]byte
	text, _ := jsontext.AppendUnquote(room[:0], l.field(value, name))
	return string(text)
}

// field returns a value of the record itself, and never one of its meta or tags. It is nil if there is none, and lasts until the next call.
func (l *labeller) field(value []byte, name string) jsontext.Value {
	l.input = *bytes.NewBuffer(value)
	l.decoder.Reset(&l.input, jsontext.AllowDuplicateNames(true))
	opening, err := l.decoder.ReadToken()
	if err != nil || opening.Kind() != '{' {
		return nil
	}
	for {
		key, err := l.decoder.ReadValue()
		if err != nil {
			return nil
		}
		wanted := string(key[1:len(key)-1]) == name
		found, err := l.decoder.ReadValue()
		if err != nil || wanted {
			return found
		}
	}
}
