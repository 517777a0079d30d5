package consumers

import "example.com/allot/schemas"

// EventDecoder decodes many events at once. The scheduler's Shards are one.
type EventDecoder interface {
	// Decode returns the event of each record, or its *schemas.EventError.
	Decode(count int, record func(i int) (key, value []byte)) []schemas.Event
}

// DecodeWith has decoder do the decoding of each Poll. The Consumer must read only topics of events.
func (c *Consumer) DecodeWith(decoder EventDecoder) { c.decoder = decoder }

// decodeEvents takes from decoder each event that is on its own topic, and valid but for unknown fields. Any other
// record is decoded again by itself, since what is said of its fault depends on the topic.
func decodeEvents(decoder EventDecoder, records []Record) {
	events := tryDecoding(decoder, records)
	for i := range records {
		record := &records[i]
		if events == nil || !record.take(events[i]) {
			record.decode()
		}
		record.trace()
	}
}

// tryDecoding returns nil after a panic. Decoding the records one by one then finds the one to blame.
func tryDecoding(decoder EventDecoder, records []Record) []schemas.Event {
	defer func() { _ = recover() }()
	return decoder.Decode(len(records), func(i int) (key, value []byte) { return records[i].Key, records[i].Value })
}

func (r *Record) take(event schemas.Event) (taken bool) {
	if refusal, invalid := event.(*schemas.EventError); invalid {
		r.Err = refusal
	} else {
		r.Event = event
	}
	return belongsOn(r.Topic, r.Lenient())
}

func belongsOn(topic schemas.Topic, event schemas.Event) bool {
	if event == nil {
		return false
	}
	if _, takesRequests := topic.Source(); takesRequests {
		topic = schemas.TopicRequests
	}
	home, _ := schemas.RouteEvent(event)
	return home == topic
}
