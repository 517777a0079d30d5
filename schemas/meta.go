package schemas

import (
	"maps"

	"github.com/go-json-experiment/json/jsontext"

	"example.com/allot/schemas/internal/quick"
)

// Meta is what a sender attaches to an event in order to know its answer, or to trace it.
// allot copies it and never reads it, so it has no part in the check for repeats.
type Meta = map[string]string

// The keys of Meta that allot's own programs fill in.
const (
	// MetaCorrelation has a value that is new each time that an event is sent.
	MetaCorrelation = "correlation_id"
	// MetaNotify, with the value NotifyProgress, asks for a request's Progress records.
	MetaNotify = "notify"
	// MetaTraceparent has the record's header of that name.
	MetaTraceparent = "traceparent"
)

// MaxTraceparentBytes leaves room for later versions of the header, which now has 55 bytes. It is
// added after an event's limits were checked, and is copied into the records of every container.
const MaxTraceparentBytes = 256

// NotifyProgress is the one value that MetaNotify has.
const NotifyProgress = "progress"

// MetaOf returns an event's meta, which may be nil.
func MetaOf(e Event) Meta {
	if field := metaField(e); field != nil {
		return *field
	}
	return nil
}

// AddMeta adds a key to an event's meta, unless the key is there or the result would be invalid.
// It reports whether it did. The event gets a new map, since others may share the old one.
func AddMeta(e Event, key, value string) bool {
	if refusal, invalid := e.(*EventError); invalid && refusal.Lenient != nil {
		AddMeta(refusal.Lenient, key, value)
	}
	field := metaField(e)
	if field == nil {
		return false
	}
	if _, taken := (*field)[key]; taken {
		return false
	}
	grown := Meta{key: value}
	maps.Copy(grown, *field)
	if checkMeta(grown) != nil {
		return false
	}
	*field = grown
	return true
}

func metaField(e Event) *Meta {
	switch e := e.(type) {
	case *Request:
		return &e.Meta
	case *Cancel:
		return &e.Meta
	case *Update:
		return &e.Meta
	case *Finish:
		return &e.Meta
	case *Outcome:
		return &e.Meta
	case *Heartbeat:
		return &e.Meta
	case *Configure:
		return &e.Meta
	case *Drain:
		return &e.Meta
	case *Resume:
		return &e.Meta
	case *Lease:
		return &e.Meta
	case *Evacuate:
		return &e.Meta
	case *Tick:
		return &e.Meta
	case *EventError:
		return &e.Meta
	}
	return nil
}

func checkMeta(meta Meta) *FieldError { return at("meta", checkStrings(meta)) }

// checkStrings checks tags or meta, which are copied into many records.
func checkStrings(entries map[string]string) *FieldError {
	if len(entries) == 0 {
		return nil
	}
	size, sound := len("{"), true
	for key, value := range entries {
		size += entrySize(key, value)
		sound = sound && checkName(key) == nil
	}
	switch {
	case size > MaxStringsBytes:
		return problemf("is %d bytes long as JSON; the limit is %d KiB", size, MaxStringsBytes>>10)
	case sound:
		return nil
	}
	return eachEntry(entries, checkName, anything)
}

// EncodedSize returns the bytes that tags or meta take in a record.
func EncodedSize(entries map[string]string) int {
	if len(entries) == 0 {
		return 0
	}
	size := len("{")
	for key, value := range entries {
		size += entrySize(key, value)
	}
	return size
}

func entrySize(key, value string) int {
	return quotedSize(key) + len(":") + quotedSize(value) + len(",")
}

func quotedSize(text string) int {
	if quick.IsPlain(text) {
		return len(text) + len(`""`)
	}
	quoted, _ := jsontext.AppendQuote(make([]byte, 0, 256), text) // It replaces bad UTF-8, and only then has an error.
	return len(quoted)
}
