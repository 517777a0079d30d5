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
// The event's maps may be shared with other events, so do not change them.
func DecodeLiveEvent(data []byte) (Event, error) { return decoding{sharedMaps: true}.record(data) }

// decoding is a way to read events.
type decoding struct{ needsTime, sharedMaps bool }

func (d decoding) record(data []byte) (Event, error) {
	data = bytes.TrimPrefix(Unframe(data), []byte(byteOrderMark))
	event := d.quickly(data)
	if event == nil {
		event = d.unwrapped(data)
	}
	if refusal, invalid := event.(*EventError); invalid {
		return nil, refusal
	}
	return event, nil
}

// unwrapped returns a record's event, with what a CloudEvent around it adds, or its *EventError.
func (d decoding) unwrapped(data []byte) Event {
	data, around, fault := unwrap(data)
	if fault != nil {
		return d.complete(survey(data).refuse(fault), around, data)
	}
	event := d.quickly(data)
	if event == nil {
		event = d.byLibrary(data)
	}
	if refusal, invalid := event.(*EventError); invalid && refusal.Lenient != nil {
		refusal.Lenient = d.complete(refusal.Lenient, around, data)
	}
	return d.complete(event, around, data)
}

// complete adds what the event's CloudEvent says, and refuses it if it needs a time and that one's is wrong.
func (d decoding) complete(event Event, around cloudEvent, data []byte) Event {
	fault := around.lend(event)
	if _, invalid := event.(*EventError); invalid || fault == nil || !d.needsTime {
		return event
	}
	return survey(data).refuse(fault)
}

// byLibrary returns an event that has nothing around it, or its *EventError.
func (d decoding) byLibrary(data []byte) Event {
	found := survey(data)
	event, fault := found.decode(data)
	if fault != nil && !d.needsTime && found.hasWrongTime() && checkSize(found.eventType, data) == nil {
		timeless, err := without(data, func(name, _ jsontext.Value) bool { return textOf(name) == "time" })
		if err == nil {
			return d.byLibrary(timeless)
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
	found := survey(data)
	event, fault := found.decode(data)
	if fault != nil {
		return found.refuse(fault)
	}
	return event
}

// decode reads the record that was surveyed.
func (r remains) decode(data []byte) (Event, *FieldError) {
	w := newWire(r.eventType)
	if w == nil {
		return nil, cmp.Or(checkSize("", data), r.typeFault(data))
	}
	if fault := checkSize(r.eventType, data); fault != nil {
		return nil, fault
	}
	if err := unmarshalEvent(data, w); err != nil {
		return nil, explain(err)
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
