package faultsim

import (
	"errors"
	"slices"
	"strconv"
	"time"

	"example.com/allot/internal/broker"
	"example.com/allot/schemas"
)

var errAway = errors.New("the broker is away")

// store is the broker's side of the network. It keeps all that it has acknowledged.
type store struct {
	*world
	prefix string
	// strict refuses an AppendAt at another offset, as NATS does. Kafka lets it land.
	strict bool
	// fetchRecords bounds what one fetch takes from a partition, so that readers fall behind.
	fetchRecords int
	topics       map[string][]*partition
	waiting      []*fetch
	// awayUntil is the end of an outage of the whole broker.
	awayUntil time.Duration
	// fullUntil is the end of a time in which it can be read, but has no room for a write.
	fullUntil time.Duration
	// landed hears of every record.
	landed func(*partition, broker.Record)
}

type partition struct {
	broker.Partition
	topic   schemas.Topic
	life    int // how often its topic was made anew
	start   int64
	records []broker.Record // from offset 0, trimmed or not
	// awayUntil is the end of a time in which this partition alone has no leader.
	awayUntil time.Duration
}

func (p *partition) held() broker.Range {
	return broker.Range{Start: p.start, End: int64(len(p.records))}
}

// fetch is a read that waits for records.
type fetch struct {
	from  []broker.Position
	parts []*partition
	// answer is nil once it has been called.
	answer func([]broker.Batch)
}

func newStore(w *world, prefix string) *store {
	s := &store{world: w, prefix: prefix, strict: w.chance(0.5), fetchRecords: pick(w, 2, 8, 1000, 1000), topics: map[string][]*partition{}}
	create := func(partitions int, topics ...schemas.Topic) {
		for _, topic := range topics {
			name := topic.Name(prefix)
			for i := range partitions {
				s.topics[name] = append(s.topics[name], &partition{Partition: broker.Partition{Topic: name, Index: i}, topic: topic})
			}
		}
	}
	keyed := 2
	if s.strict {
		keyed = 1
	}
	create(keyed, schemas.TopicRequests, schemas.TopicOutcomes, schemas.TopicHeartbeats, schemas.TopicDecisions, schemas.TopicResults, schemas.TopicMetrics)
	create(1, schemas.TopicAdmin, schemas.TopicRejects, schemas.TopicJournal)
	create(keyed, schemas.TopicOutput, schemas.SourceTopic(tenant))
	for _, shared := range schemas.CopiedTopics() {
		create(1, shared.Of(tenant))
	}
	return s
}

func (s *store) partition(p broker.Partition) *partition { return s.topics[p.Topic][p.Index] }

func (s *store) any(topic schemas.Topic) *partition {
	return pick(s.world, s.topics[topic.Name(s.prefix)]...)
}

// awayFor is how much longer a partition cannot be used.
func (s *store) awayFor(p *partition) time.Duration {
	return max(0, max(s.awayUntil, p.awayUntil)-s.now())
}

// closedFor is how much longer a partition takes no write.
func (s *store) closedFor(p *partition) time.Duration {
	return max(s.awayFor(p), s.fullUntil-s.now())
}

// remake deletes a topic and makes it anew.
func (s *store) remake(topic schemas.Topic) {
	for _, p := range s.topics[topic.Name(s.prefix)] {
		p.life, p.start, p.records = p.life+1, 0, nil
	}
}

func (s *store) append(p *partition, records ...broker.Record) (first int64) {
	first = p.held().End
	for _, record := range records {
		record.Offset = p.held().End
		p.records = append(p.records, record)
		s.landed(p, record)
	}
	s.waiting = slices.DeleteFunc(s.waiting, func(f *fetch) bool {
		if slices.Contains(f.parts, p) {
			s.finish(f)
		}
		return f.answer == nil
	})
	return first
}

func (s *store) trim(p *partition, below int64) error {
	if below > p.held().End {
		return broker.ErrPastEnd
	}
	if below > p.start {
		s.tell("the journal is trimmed below %d", below)
		s.counts["trims"]++
		p.start = below
	}
	return nil
}

func (s *store) fetch(from []broker.Position, wait time.Duration, answer func([]broker.Batch)) {
	f := &fetch{from: from, parts: make([]*partition, len(from)), answer: answer}
	news := wait <= 0
	for i, at := range from {
		p := s.partition(at.Partition)
		f.parts[i] = p
		news = news || at.Offset != p.held().End || s.awayFor(p) > 0
	}
	if news {
		s.finish(f)
		return
	}
	s.waiting = append(s.waiting, f)
	s.after(wait, func() { s.finish(f) })
}

func (s *store) finish(f *fetch) {
	if f.answer == nil {
		return
	}
	batches := make([]broker.Batch, len(f.from))
	for i, at := range f.from {
		batches[i] = s.read(f.parts[i], at.Offset)
	}
	f.answer(batches)
	f.answer = nil
}

func (s *store) read(p *partition, offset int64) broker.Batch {
	if s.awayFor(p) > 0 {
		return broker.Batch{Next: offset, Err: errAway}
	}
	held := p.held()
	if err := held.Check(offset); err != nil {
		return broker.Batch{Next: offset, Err: err}
	}
	limit := int64(s.fetchRecords)
	switch p.topic {
	case schemas.TopicJournal:
		limit *= 2 // a standby that could never keep up would test nothing
	case schemas.TopicDecisions, schemas.TopicResults, schemas.TopicMetrics:
		limit *= 10
	}
	next := min(held.End, offset+limit)
	return broker.Batch{Records: slices.Clone(p.records[offset:next]), Next: next, End: held.End, TopicID: strconv.Itoa(p.life)}
}
