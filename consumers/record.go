package consumers

import (
	"time"

	client "example.com/allot/internal/client/consumers"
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
}

func publicRecord(r client.Record) Record {
	return Record{
		Topic: r.Topic, Partition: r.Partition, Offset: r.Offset, Time: r.Time, Key: r.Key, Value: r.Value,
		Event: r.Event, Decision: r.Decision, Rollup: r.Rollup, Invalid: r.Invalid, Output: r.Output, Err: r.Err,
	}
}
