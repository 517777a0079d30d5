package scheduler

import (
	"cmp"
	"errors"
	"slices"

	"github.com/cespare/xxhash/v2"

	"example.com/allot/scheduler/internal/shard"
	"example.com/allot/scheduler/internal/terms"
	"example.com/allot/schemas"
)

// Shards does the work on the bytes of events and decisions: decoding, validation, digests, stored forms and encoding.
// Requests are divided among them by queue, and the rest by name. What is left for the one goroutine that decides is small rows.
//
// A Scheduler has its own, for the events of each round. A stage before or after the rounds
// starts another, and so can work on one round while the scheduler places the next.
type Shards struct {
	group *shard.Group
	own   []*shardMemory
	// prepared has an entry for each input of the round in progress.
	prepared []preparedEvent
	// encoded is the result of the last Encode.
	encoded [][]byte
}

// shardMemory is what one shard writes, so that no two write to the same cache line.
type shardMemory struct {
	reader     terms.Reader
	requests   []terms.Request
	containers []terms.ContainerName
	events     []schemas.Event
	encoder    schemas.DecisionEncoder
	// text has the records that it has last encoded, and ends has where each of them ends.
	text []byte
	ends []int
}

// preparedEvent is what a shard has worked out for a request, or for an outcome.
type preparedEvent struct {
	request   *terms.Request
	container *terms.ContainerName
}

// NewShards starts at least one shard. One goroutine at a time may use them. Close them after use.
func NewShards(count int) *Shards {
	s := &Shards{group: shard.Start(count)}
	for range s.group.Len() {
		s.own = append(s.own, new(shardMemory))
	}
	return s
}

// Close ends the goroutines.
func (s *Shards) Close() { s.group.Stop() }

// Decode returns the event of each of so many records, or else the *schemas.EventError that decoding it gave.
// A record goes to the shard of its key, which for a request is its queue. The function may be called from any shard.
func (s *Shards) Decode(count int, record func(i int) (key, value []byte)) []schemas.Event {
	events := make([]schemas.Event, count)
	hash := func(i int) uint64 {
		key, value := record(i)
		if len(key) == 0 {
			return xxhash.Sum64(value)
		}
		return xxhash.Sum64(key)
	}
	s.group.Run(count, hash, func(number int, items []int32) {
		own := s.own[number]
		for _, i := range items {
			_, value := record(int(i))
			own.events = append(own.events, decode(value))
		}
		for at, i := range items {
			events[i] = own.events[at]
		}
		clear(own.events)
		own.events = own.events[:0]
	})
	return events
}

func decode(value []byte) schemas.Event {
	event, err := schemas.DecodeLiveEvent(value)
	if invalid, is := errors.AsType[*schemas.EventError](err); is {
		return invalid
	}
	return event
}

// Encode returns the JSON of each decision, made by the shard of its app. The result is valid until the next call.
func (s *Shards) Encode(decisions []schemas.Decision) [][]byte {
	s.encoded = slices.Grow(s.encoded[:0], len(decisions))[:len(decisions)]
	hash := func(i int) uint64 { return xxhash.Sum64String(schemas.AppOf(decisions[i]).Name) }
	s.group.Run(len(decisions), hash, func(number int, items []int32) {
		own := s.own[number]
		text, ends := own.text[:0], own.ends[:0]
		for _, i := range items {
			text = own.encoder.Append(text, decisions[i])
			ends = append(ends, len(text))
		}
		start := 0
		for at, i := range items {
			s.encoded[i], start = text[start:ends[at]], ends[at]
		}
		own.text, own.ends = text, ends
	})
	return s.encoded
}

// prepare works out all that a round's requests and outcomes need and that reads no state. The result is valid until the next call.
func (s *Shards) prepare(inputs []Input) []preparedEvent {
	s.prepared = slices.Grow(s.prepared[:0], len(inputs))[:len(inputs)]
	if len(inputs) == 0 {
		return nil
	}
	hash := func(i int) uint64 { return xxhash.Sum64String(shardKey(inputs[i].Event)) }
	s.group.Run(len(inputs), hash, func(number int, items []int32) {
		own := s.own[number]
		own.reader.Reset()
		// The lists have room for all, so that what is prepared never moves.
		own.requests, own.containers = slices.Grow(own.requests[:0], len(items)), slices.Grow(own.containers[:0], len(items))
		for _, i := range items {
			s.prepared[i] = own.prepare(inputs[i].Event, inputs[i].Source)
		}
	})
	return s.prepared
}

// shardKey is a request's queue, or its app if it names none. An outcome names no queue, so it goes by its container.
func shardKey(event schemas.Event) string {
	switch e := event.(type) {
	case *schemas.Request:
		return cmp.Or(e.Queue, e.App)
	case *schemas.Outcome:
		return e.Container
	}
	return ""
}

func (m *shardMemory) prepare(event schemas.Event, source string) preparedEvent {
	switch e := event.(type) {
	case *schemas.Request:
		m.requests = m.requests[:len(m.requests)+1]
		request := &m.requests[len(m.requests)-1]
		m.reader.Read(e, request)
		request.Key = request.Key.Within(source)
		return preparedEvent{request: request}
	case *schemas.Outcome:
		m.containers = m.containers[:len(m.containers)+1]
		name := &m.containers[len(m.containers)-1]
		if terms.ParseContainerName(e.Container, name) {
			return preparedEvent{container: name}
		}
	case *schemas.EventError:
		// An outcome has the same container in either reading, and only a valid request is prepared.
		if e.Lenient != nil {
			return m.prepare(e.Lenient, source)
		}
		if e.Outcome != nil {
			return m.prepare(e.Outcome, source)
		}
	}
	return preparedEvent{}
}
