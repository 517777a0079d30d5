package schemas

import (
	"reflect"
	"sync"
	"sync/atomic"

	"example.com/allot/schemas/internal/quick"
)

// quickly returns what byLibrary would, for a record that is an event with no fault but unknown fields.
// It returns nil for any other, so only the library ever says what else is wrong.
func (d decoding) quickly(data []byte) Event {
	w := newWire(string(quick.Find(data, "type")))
	if w == nil {
		return nil
	}
	var unknown []string
	unusual := false
	read := quick.Reading{Options: strictly, SharedMaps: d.sharedMaps}.Read(data, w, func(name []byte) {
		text := string(name)
		unknown = append(unknown, text)
		// The record may be a CloudEvent, or have a name that is too long to cite.
		unusual = unusual || text == "specversion" || text != shorten(text)
	})
	if !read || unusual {
		return nil
	}
	event, fault := w.settle()
	if fault != nil || checkSize(event.Type(), data) != nil {
		return nil
	}
	if unknown == nil {
		return event
	}
	return refuseUnknown(event, w, unknown)
}

// refuseUnknown returns the *EventError of a sound event whose record had more fields. It returns nil for a config.
func refuseUnknown(event Event, w wire, unknown []string) Event {
	refusal := Refuse(event, unknownFieldMessage(reflect.TypeOf(w).Elem(), unknown[0]))
	refusal.Lenient, refusal.Unknown = event, unknown
	if when, timed := event.At(); timed {
		refusal.Time = &when
	}
	switch e := event.(type) {
	case *Configure:
		return nil
	case *Heartbeat:
		refusal.Worker = e.Worker
	case *Evacuate:
		refusal.Cell = e.Cell
	case *Outcome:
		*refusal.Outcome = *e
		refusal.Outcome.Time, refusal.Outcome.Meta = nil, nil
		refusal.Message += outcomeStands
	}
	return refusal
}

// mostUnknownFields bounds the messages that are remembered.
const mostUnknownFields = 1000

// A sender has the same unknown field in every event, and looking for the nearest known one costs more than reading many events.
//
//nolint:gochecknoglobals // No result depends on what is remembered.
var (
	unknownFieldMessages sync.Map
	unknownFieldCount    atomic.Int64
)

func unknownFieldMessage(owner reflect.Type, name string) string {
	type key struct {
		owner reflect.Type
		name  string
	}
	if message, known := unknownFieldMessages.Load(key{owner, name}); known {
		return message.(string)
	}
	if unknownFieldCount.Add(1)%mostUnknownFields == 0 {
		unknownFieldMessages.Clear()
	}
	message := unknownField([]string{name}, owner).Error()
	unknownFieldMessages.Store(key{owner, name}, message)
	return message
}
