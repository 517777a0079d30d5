package consumers

import (
	"errors"
	"fmt"
	"time"
	"unicode/utf8"

	"example.com/allot/schemas"
)

// Record is one record of a topic. Of Event, Decision, Rollup, Invalid and Output, the one
// that suits the topic is set, unless Err says why Value could not be decoded.
type Record struct {
	Topic     schemas.Topic
	Partition int
	Offset    int64
	// Time is the record's timestamp.
	Time time.Time
	// Key is empty if the record has none.
	Key []byte
	// Value is the JSON as stored. It shares memory with other records, so copy it to keep it.
	Value []byte

	Event    schemas.Event
	Decision schemas.Decision
	Rollup   schemas.Rollup
	Invalid  schemas.Invalid
	Output   *schemas.Output
	// Err is a *schemas.EventError on a topic of events.
	Err error

	traceparent string
}

var errPrivate = errors.New("the journal is private to allot")

func (r *Record) decode() {
	defer func() {
		// Every reader would meet the same record, so none may die of it.
		if failure := recover(); failure != nil {
			r.Err = &schemas.EventError{Message: fmt.Sprintf("allot failed while decoding this record: %v", failure)}
		}
	}()
	shared, _ := r.Topic.Split()
	switch shared {
	case schemas.TopicDecisions, schemas.TopicResults:
		r.Decision, r.Err = schemas.DecodeDecision(r.Value)
	case schemas.TopicMetrics:
		r.Rollup, r.Err = schemas.DecodeRollup(r.Value)
	case schemas.TopicRejects:
		r.Invalid, r.Err = schemas.DecodeInvalid(r.Value)
	case schemas.TopicOutput:
		r.Output, r.Err = schemas.DecodeOutput(r.Value)
	default:
		r.Event, r.Err = schemas.DecodeEventOn(r.Topic, r.Value)
	}
}

// Lenient returns the record's event, also if that has unknown fields, or else nil.
func (r *Record) Lenient() schemas.Event {
	if r.Err == nil {
		return r.Event
	}
	return schemas.Leniently(nil, r.Err)
}

// trace puts a traceparent header into the meta of the record's event, also if that is invalid.
func (r *Record) trace() {
	traceparent := r.traceparent
	if traceparent == "" || len(traceparent) > schemas.MaxTraceparentBytes || !utf8.ValidString(traceparent) {
		return
	}
	event := r.Event
	if invalid, ok := errors.AsType[*schemas.EventError](r.Err); ok {
		event = invalid
	}
	schemas.AddMeta(event, schemas.MetaTraceparent, traceparent)
}
