package engine

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/broker/connect"
	"example.com/allot/internal/client/consumers"
	"example.com/allot/internal/replica"
	"example.com/allot/internal/statefile"
	"example.com/allot/schemas"
)

// A record is cut to what the next broker surely takes.
const (
	keptKeyBytes = 1 << 10
	// An invalid event that is cut is still too long to be valid.
	keptInvalidBytes = 2 * schemas.MaxEventBytes
	// A heartbeat or a config is valid at any length, so it keeps all that one append can hold.
	keptValidBytes = broker.MaxAppendBytes - broker.RecordOverhead - 2*keptKeyBytes
)

// addUnread closes the input topics where the broker can, and takes their events from where the journal leaves off.
func (s *Saved) addUnread(ctx context.Context, link connect.Link, past *history) error {
	journalInfo, err := replica.Describe(ctx, link, schemas.TopicJournal)
	if err != nil {
		return err
	}
	marks := past.Bookmarks(journalInfo.ID)
	// A source that has left the configuration may come back, and an unread config event may add one.
	topics := slices.Concat(inputTopics(past.sched.Config()), slices.Sorted(maps.Keys(marks)))
	taken := map[schemas.Topic]bool{}
	var stillOpen []string
	for i := 0; i < len(topics); i++ {
		topic := topics[i]
		if taken[topic] {
			continue
		}
		taken[topic] = true
		closed := closeTopic(ctx, link, topic)
		records, ends, err := s.readUnread(ctx, link, topic, marks[topic])
		switch {
		case sourceOf(topic) != "" && errors.Is(err, broker.ErrNoTopic):
			continue
		case sourceOf(topic) != "" && broker.Permanent(err): // one tenant must not keep the others from moving
			s.Notes = append(s.Notes, fmt.Sprintf("The unread events of the source %s stay behind: %v.", sourceOf(topic), err))
			continue
		case err != nil:
			return err
		case !closed && topic != schemas.TopicHeartbeats:
			stillOpen = append(stillOpen, ends...)
		}
		topics = append(topics, s.addInput(topic, records)...)
	}
	// What containers print from now on then waits on their nodes, for the new broker.
	closeTopic(ctx, link, schemas.TopicOutput)
	if len(stillOpen) > 0 {
		s.Notes = append(s.Notes, "The old broker still takes events, and nothing reads them. Stop the agents and producers, and save again before you restore. "+
			"This file lacks whatever comes from these offsets on: "+strings.Join(stillOpen, " "))
	}
	return nil
}

// closeTopic reports whether the topic now refuses writes. An agent then keeps its outcomes, and a producer gets an error.
func closeTopic(ctx context.Context, link connect.Link, topic schemas.Topic) bool {
	sealer, ok := link.Log.(broker.Sealer)
	if !ok {
		return false
	}
	return link.Retries.Do(ctx, func() error { return sealer.Seal(ctx, link.Name(topic)) }) == nil
}

// readUnread returns a topic's unread records in the order in which a leader would take them, and where each partition ends.
func (s *Saved) readUnread(ctx context.Context, link connect.Link, topic schemas.Topic, mark replica.Bookmark) (records []unreadRecord, ends []string, _ error) {
	held, err := replica.Measure(ctx, link, topic)
	if err != nil {
		return nil, nil, err
	}
	next, losses := held.PassGaps(link, mark)
	if topic != schemas.TopicHeartbeats {
		s.Notes = append(s.Notes, losses...)
	}
	type place struct {
		partition int
		offset    int64
	}
	var decoded []consumers.Record
	events := map[place]statefile.Event{}
	for i, r := range held.Ranges {
		from := broker.Position{Partition: broker.Partition{Topic: link.Name(topic), Index: i}, Offset: next.Offsets[i]}
		err := replica.Scan(ctx, link, from, r.End, func(stored broker.Record) {
			event, invalid := schemas.DecodeEventOn(topic, stored.Value) // an invalid one goes along, to be answered
			record := consumers.Record{Topic: topic, Partition: i, Offset: stored.Offset, Time: stored.Time, Event: event, Err: invalid}
			decoded = append(decoded, record)
			kept := keptValidBytes
			switch {
			case record.Lenient() == nil:
				kept = keptInvalidBytes
			case len(stored.Value) > kept:
				s.Notes = append(s.Notes, fmt.Sprintf("The event at %s@%d is too long to move, and will be invalid.", from.Partition, stored.Offset))
			}
			events[place{i, stored.Offset}] = statefile.Event{
				Key: cut(stored.Key, keptKeyBytes), Value: cut(stored.Value, kept), Traceparent: cut([]byte(stored.Traceparent), keptKeyBytes),
			}
		})
		if err != nil {
			return nil, nil, err
		}
		ends = append(ends, fmt.Sprintf("%s@%d", from.Partition, r.End))
	}
	replica.InterleaveRequests(decoded)
	for _, record := range decoded {
		records = append(records, unreadRecord{events[place{record.Partition, record.Offset}], record.Lenient()})
	}
	return records, ends, nil
}

// unreadRecord has no decoded event if it is invalid.
type unreadRecord struct {
	stored  statefile.Event
	decoded schemas.Event
}

// addInput returns the topics that config events among the records would have a leader read.
func (s *Saved) addInput(topic schemas.Topic, records []unreadRecord) (named []schemas.Topic) {
	input := statefile.Input{Topic: topic}
	for _, record := range records {
		input.Events = append(input.Events, record.stored)
		if configure, ok := record.decoded.(*schemas.Configure); ok {
			named = append(named, inputTopics(configure.Config)...)
		}
	}
	if len(records) > 0 {
		s.Unread = append(s.Unread, input)
	}
	return named
}

func cut(data []byte, most int) []byte {
	if len(data) == 0 {
		return nil
	}
	return bytes.Clone(data[:min(len(data), most)])
}
