package schemas

import (
	"errors"
	"strings"
)

// Invalid is a record of the rejects topic: an event that could not be used.
type Invalid struct {
	Source string `json:"source"`
	Error  string `json:"error"`
	Raw    string `json:"raw"`
}

const maxRawBytes = 1 << 10

// NewInvalid describes the bad event raw, which was read at source.
func NewInvalid(source, message string, raw []byte) Invalid {
	start := string(raw[:min(len(raw), maxRawBytes)])
	return Invalid{Source: source, Error: message, Raw: strings.ToValidUTF8(start, "\uFFFD")}
}

// EventError says why an event is invalid. The scheduler takes it as an Event,
// because what could still be read of a bad event has effects of its own.
type EventError struct {
	Timed
	// Message names the field and the cause.
	Message string
	// Order is the type of a cancel, finish, drain, resume, evacuate or config, each of which gets an Answer.
	Order string
	// App and ID are set for a request in which both could be read, and for an order as far as they could.
	App, ID string
	// Source is the one that an order names, if it could be read.
	Source string
	// Node is set for a heartbeat or an order in which it could be read.
	Node string
	// Worker is set for a heartbeat in which it could be read.
	Worker string
	Meta   Meta
	// Outcome is set if a container and its status could be read. It stands, or finished work would run again.
	Outcome *Outcome
	// Lenient is set if the fault is an unknown field. It is what counts under unknown_fields: ignore,
	// which is the event without the fields that Unknown names, or the *EventError of that.
	Lenient Event
	Unknown []string
	// Cell is that of an evacuate.
	Cell string
	// Route is set if a router has forwarded the event.
	Route *Route
}

func (e *EventError) Error() string { return e.Message }

// Type returns "invalid".
func (*EventError) Type() string { return "invalid" }

// Leniently returns the event that decoding gave or, if its only fault is unknown fields, the event without them. Else it returns nil.
func Leniently(event Event, err error) Event {
	if refusal, invalid := errors.AsType[*EventError](err); invalid {
		event = refusal.Lenient
	}
	if _, invalid := event.(*EventError); invalid {
		return nil
	}
	return event
}

// Refuse returns an error in place of an event, with only what its answer needs. That of an *EventError gets no answer, unless it has a Lenient.
func Refuse(event Event, message string) *EventError {
	refusal := &EventError{Message: message, Meta: MetaOf(event)}
	if invalid, is := event.(*EventError); is && invalid.Lenient != nil {
		event = invalid.Lenient
	}
	if route := RouteOf(event); route != nil {
		refusal.Route = &Route{Router: route.Router, Seq: route.Seq}
	}
	switch e := event.(type) {
	case *Request:
		refusal.App, refusal.ID = e.App, e.ID
	case *Heartbeat:
		refusal.Node = e.Node
	case *Outcome:
		refusal.Outcome = &Outcome{Container: e.Container, Status: e.Status, AllocatedAt: e.AllocatedAt}
	case *Cancel:
		refusal.Order, refusal.App, refusal.ID = e.Type(), e.App, e.ID
		refusal.Source = e.Source
	case *Update:
		refusal.Order, refusal.App, refusal.ID = e.Type(), e.App, e.ID
		refusal.Source = e.Source
	case *Finish:
		refusal.Order, refusal.App = e.Type(), e.App
		refusal.Source = e.Source
	case *Drain:
		refusal.Order, refusal.Node = e.Type(), e.Node
	case *Resume:
		refusal.Order, refusal.Node = e.Type(), e.Node
	case *Configure, *Evacuate:
		refusal.Order = e.Type()
	}
	return refusal
}
