// Package logs reads what containers printed from the output topic: each part once, in order, and with its gaps counted.
package logs

import (
	"context"
	"errors"
	"slices"
	"time"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/broker/connect"
	"example.com/allot/schemas"
)

// PollInterval is how long a follower waits between two calls of Read.
const PollInterval = 200 * time.Millisecond

// Reader reads the output of some containers. It is not safe for concurrent use.
type Reader struct {
	// since passes over the containers that were allocated earlier, whose names may have been used again.
	since      schemas.Time
	names      Names
	partitions []*partition
	// next has the offset of the first byte of each stream that has not been passed on.
	next map[streamID]int64
}

// partition is one that holds output of the apps.
type partition struct {
	cursor
	held broker.Range // when the Reader was opened
	// spans is what a survey found worth reading, in order. The cursor goes on from surveyed after them.
	spans    []broker.Range
	surveyed int64
}

type containerID struct {
	name        string
	allocatedAt schemas.Time
}

type streamID struct {
	containerID
	stream schemas.Stream
}

// Open returns a Reader at the start of the topic, which is the source's own unless that is empty.
func Open(ctx context.Context, link connect.Link, source string, names Names) (*Reader, error) {
	topic, err := link.TopicFor(ctx, schemas.TopicOutput, source)
	if err != nil {
		return nil, err
	}
	ranges, err := link.Offsets(ctx, topic)
	if err != nil {
		return nil, err
	}
	r := &Reader{names: names, next: map[streamID]int64{}}
	if topic != schemas.TopicOutput {
		ranges = ranges[:1] // allot writes no other partition of a source's topic.
	}
	partitioner := broker.NewPartitioner(len(ranges))
	for index, held := range ranges {
		if slices.ContainsFunc(names, func(n Name) bool { return partitioner.Index([]byte(n.App)) == index }) {
			at := broker.Position{Partition: broker.Partition{Topic: link.Name(topic), Index: index}, Offset: held.Start}
			r.partitions = append(r.partitions, &partition{cursor: cursor{link: link, names: names, at: at}, held: held})
		}
	}
	return r, nil
}

// SkipToAccept is SkipBefore for a request that was sent after the Reader was opened, which needs no search.
func (r *Reader) SkipToAccept(accept *schemas.Accept) {
	r.since = accept.Time
	for _, p := range r.partitions {
		p.at.Offset = max(p.at.Offset, p.held.End)
	}
}

// SetPatience makes Read fail when the broker has not answered for so long. By default it rides out an outage.
func (r *Reader) SetPatience(patience time.Duration) {
	for _, p := range r.partitions {
		p.patience = patience
	}
}

// Overtaken returns an error if the broker deleted records, of any app, before Read came to them.
func (r *Reader) Overtaken() error {
	if slices.ContainsFunc(r.partitions, func(p *partition) bool { return p.overtaken }) {
		return errors.New("the broker deleted records before they were read")
	}
	return nil
}

// Read passes on what is new, up to the topic's present end. It can be called again, also after an error.
// A record's Skipped counts all that is missing before it, whether the node or the broker dropped it.
func (r *Reader) Read(ctx context.Context, take func(*schemas.Output) error) error {
	takeNew := func(records []broker.Record) error {
		for _, stored := range records {
			record := r.decode(stored)
			if record == nil {
				continue
			}
			err := r.pass(record, take)
			if err != nil {
				return err
			}
		}
		return nil
	}
	for _, p := range r.partitions {
		err := p.read(ctx, takeNew)
		if err != nil {
			return err
		}
	}
	return nil
}

func (p *partition) read(ctx context.Context, take func([]broker.Record) error) error {
	for len(p.spans) > 0 {
		p.at.Offset = max(p.at.Offset, p.spans[0].Start)
		err := p.readTo(ctx, p.spans[0].End, take)
		if err != nil {
			return err
		}
		p.spans = p.spans[1:]
	}
	p.at.Offset, p.surveyed = max(p.at.Offset, p.surveyed), 0
	return p.readTo(ctx, presentEnd, take)
}

// decode returns nil for a record of another container, and for one that is no output.
func (r *Reader) decode(stored broker.Record) *schemas.Output {
	record, err := schemas.DecodeOutput(stored.Value)
	if err != nil || record.AllocatedAt < r.since || !r.names.ofOutput(record).hasContainer(record.App, record.Request, record.Container) {
		return nil
	}
	return record
}

// pass drops the bytes that have been seen.
func (r *Reader) pass(record *schemas.Output, take func(*schemas.Output) error) error {
	id := streamID{containerID{record.Container, record.AllocatedAt}, record.Stream}
	data, next := record.Bytes(), r.next[id]
	end := record.Offset + int64(len(data))
	if end <= next {
		return nil
	}
	if record.Offset < next {
		record.SetBytes(data[next-record.Offset:])
		record.Offset = next
	}
	record.Skipped = record.Offset - next
	r.next[id] = end
	return take(record)
}
