package schemas

import (
	"bytes"
	"cmp"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// DecodeEvent reads and checks one event, which shares no memory with data. It may be the data
// of a structured CloudEvent, and in Schema Registry's framing. The error is always an *EventError.
func DecodeEvent(data []byte) (Event, error) { return decoding{needsTime: true}.record(data) }

// DecodeLiveEvent is DecodeEvent as allot serve does it. That reads no event's time, so a wrong one is left out.
func DecodeLiveEvent(data []byte) (Event, error) { return decoding{}.record(data) }

// decoding is a way to read events.
type decoding struct{ needsTime bool }

func (d decoding) record(data []byte) (Event, error) {
	data = bytes.TrimPrefix(Unframe(data), []byte(byteOrderMark))
	if event := decodeQuickly(data); event != nil {
		return event, nil
	}
	data, around, fault := unwrap(data)
	var event Event
	if fault != nil {
		event = survey(data).refuse(fault)
	} else {
		event = d.event(data)
	}
	refusal, invalid := event.(*EventError)
	if invalid && refusal.Lenient != nil {
		refusal.Lenient = d.complete(refusal.Lenient, around, data)
	}
	event = d.complete(event, around, data)
	if refusal, invalid := event.(*EventError); invalid {
		return nil, refusal
	}
	return event, nil
}

// complete adds what the event's CloudEvent says, and refuses it if it needs a time and that one's is wrong.
func (d decoding) complete(event Event, around cloudEvent, data []byte) Event {
	fault := around.lend(event)
	if _, invalid := event.(*EventError); invalid || fault == nil || !d.needsTime {
		return event
	}
	return survey(data).refuse(fault)
}

// event returns an event that has nothing around it, or its *EventError.
func (d decoding) event(data []byte) Event {
	event, found, fault := decodeAnyEvent(data)
	if fault != nil && !d.needsTime && found.hasWrongTime() && checkSize(found.eventType, data) == nil {
		timeless, err := without(data, func(name, _ jsontext.Value) bool { return textOf(name) == "time" })
		if err == nil {
			return d.event(timeless)
		}
	}
	if fault == nil {
		return event
	}
	refusal := found.refuse(fault)
	known := eventOutlines[found.eventType]
	if known == nil || !strings.HasPrefix(fault.Problem, unknownFieldProblem) {
		return refusal
	}
	// The configuration may change before the event's round, so both readings are kept.
	kept, unknown, err := prune(data, known)
	if err != nil {
		refusal.Lenient = found.refuse(explain(err))
		return refusal
	}
	refusal.Unknown, refusal.Lenient = unknown, decodePruned(kept)
	return refusal
}

func decodePruned(data []byte) Event {
	if event := decodeQuickly(data); event != nil {
		return event
	}
	event, found, fault := decodeAnyEvent(data)
	if fault != nil {
		return found.refuse(fault)
	}
	return event
}

func decodeQuickly(data []byte) Event {
	if w := readQuickly(guessType(data), data); w != nil {
		if event, fault := w.settle(); fault == nil {
			return event
		}
	}
	return nil
}

// decodeAnyEvent returns the event, or else its fault and what remains of it.
func decodeAnyEvent(data []byte) (Event, remains, *FieldError) {
	guess := string(guessType(data))
	event, fault := decodeAs(guess, data)
	if fault == nil {
		return event, remains{}, nil
	}
	found := survey(data)
	if found.eventType != guess {
		if event, fault = decodeAs(found.eventType, data); fault == nil {
			return event, remains{}, nil
		}
	}
	if newWire(found.eventType) == nil {
		fault = cmp.Or(checkSize("", data), found.typeFault(data))
	}
	return nil, found, fault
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
	if len(data) <= MaxRoutedBytes && survey(data).route() != nil {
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
