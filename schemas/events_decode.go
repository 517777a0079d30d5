package schemas

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// DecodeEvent reads and checks one event, which shares no memory with data. It may be the data
// of a structured CloudEvent, and in Schema Registry's framing. The error is always an *EventError.
func DecodeEvent(data []byte) (Event, error) { return decoding{needsTime: true}.record(data) }

// DecodeLiveEvent is DecodeEvent as allot serve does it. That reads no event's time, so a wrong one is left out.
// The event's maps may be shared with other events, so do not change them.
func DecodeLiveEvent(data []byte) (Event, error) { return decoding{sharedMaps: true}.record(data) }

// DecodeEventOn is DecodeEvent for a record of topic. It leaves out a wrong time, and refuses an event that belongs elsewhere.
//
// Such a refusal names no app, id or node, so it has no effect but its record on the
// rejects topic. A reject would read as the fate of the same request sent properly,
// which may be running, and would let whoever can write one topic speak on another.
func DecodeEventOn(topic Topic, data []byte) (Event, error) {
	if _, takesRequests := topic.Source(); takesRequests {
		topic = TopicRequests
	}
	event, err := decoding{}.record(data)
	if err == nil && topic != "" && topicOf(event.Type()) == topic {
		return event, nil
	}
	data, _, _ = unwrap(data) // A fault in that is err.
	found := survey(data)
	switch home := topicOf(found.eventType); {
	case found.eventType == "tick":
		return nil, &EventError{Message: "type: a tick belongs on no topic; only replay reads it"}
	case home != "" && home != topic:
		return nil, &EventError{Message: fmt.Sprintf("type: %q belongs on the %s topic, not on %s", found.eventType, home, topic)}
	case home == "" && topic != TopicOutcomes:
		// A record without a type counts as an outcome only where nothing else belongs.
		if refusal, ok := errors.AsType[*EventError](err); ok && refusal.Outcome != nil {
			return nil, &EventError{Message: "type: is required"}
		}
	}
	return nil, err
}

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
