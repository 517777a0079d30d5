package schemas

import (
	"bytes"
	"cmp"

	"github.com/go-json-experiment/json/jsontext"
)

// DecodeEvent reads and checks one event, which shares no memory with data.
// The error is always an *EventError.
func DecodeEvent(data []byte) (Event, error) {
	data = bytes.TrimPrefix(data, []byte(byteOrderMark))
	if w := readQuickly(guessType(data), data); w != nil {
		if event, fault := w.settle(); fault == nil {
			return event, nil
		}
	}
	return decodeAnyEvent(data)
}

func decodeAnyEvent(data []byte) (Event, error) {
	guess := string(guessType(data))
	event, fault := decodeAs(guess, data)
	if fault == nil {
		return event, nil
	}
	found := survey(data)
	if found.eventType != guess {
		if event, fault = decodeAs(found.eventType, data); fault == nil {
			return event, nil
		}
	}
	if newWire(found.eventType) == nil {
		fault = cmp.Or(checkSize("", data), found.typeFault(data))
	}
	return nil, found.refuse(fault)
}

// guessType returns the string after the first "type" in data, to spare a pass over
// it. A payload can mislead it, so decodeAs confirms the guess.
func guessType(data []byte) []byte {
	_, rest, _ := bytes.Cut(data, []byte(`"type"`))
	_, rest, _ = bytes.Cut(rest, []byte(`"`))
	guess, _, _ := bytes.Cut(rest, []byte(`"`))
	return guess
}

func decodeAs(eventType string, data []byte) (Event, *FieldError) {
	w := newWire(eventType)
	if w == nil {
		return nil, problemf("no such type")
	}
	if fault := checkSize(eventType, data); fault != nil {
		return nil, fault
	}
	if err := unmarshalEvent(data, w); err != nil {
		return nil, explain(err)
	}
	if w.stated() != eventType {
		return nil, problemf("another type")
	}
	return w.settle()
}

func checkSize(eventType string, data []byte) *FieldError {
	if len(data) <= MaxEventBytes || eventType == "heartbeat" || eventType == "config" {
		return nil
	}
	return problemf("the event is %d bytes long; the limit is %d KiB", len(data), MaxEventBytes>>10)
}

// nestsDeeper reports whether sound JSON has more than so many levels.
func nestsDeeper(value jsontext.Value, levels int) bool {
	if bytes.Count(value, []byte("{"))+bytes.Count(value, []byte("[")) <= levels {
		return false
	}
	dec := jsontext.NewDecoder(bytes.NewBuffer(value))
	for dec.StackDepth() <= levels {
		if _, err := dec.ReadToken(); err != nil {
			return false
		}
	}
	return true
}
