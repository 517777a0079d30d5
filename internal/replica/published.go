package replica

import (
	"context"
	"errors"
	"fmt"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/broker/connect"
	"example.com/allot/schemas"
)

// RecordsChecked is enough to find the highest seq in a partition, since only repeats can follow it.
const RecordsChecked = 256

// ErrJournalBehind is a gap that the journal's own errors do not cover.
var ErrJournalBehind = errors.New("the journal lacks decisions that have been published")

// Published is what the topics of decisions and results show.
type Published struct {
	Seq uint64 // the highest found
	// Used says that they have had records, and Expired that some partition has lost all of its own.
	Used, Expired bool
}

// ReadOutputs reads the last records of each partition.
func ReadOutputs(ctx context.Context, link connect.Link, topics []schemas.Topic, last int64) (p Published, _ error) {
	for _, topic := range topics {
		ranges, err := link.Offsets(ctx, topic)
		if err != nil {
			return p, err
		}
		for i, held := range ranges {
			p.Used, p.Expired = p.Used || held.End > 0, p.Expired || held.End > 0 && held.Start == held.End
			from := broker.Position{Partition: broker.Partition{Topic: link.Name(topic), Index: i}, Offset: max(held.Start, held.End-last)}
			if err := p.scan(ctx, link, from, held.End); err != nil {
				return p, fmt.Errorf("reading %s: %w", from.Partition, err)
			}
		}
	}
	return p, nil
}

func (p *Published) scan(ctx context.Context, link connect.Link, from broker.Position, end int64) error {
	for from.Offset < end {
		batch, err := FetchFrom(ctx, link, from)
		if errors.Is(err, broker.ErrBelowStart) { // retention has just taken them
			p.Expired = true
			return nil
		}
		if err != nil || batch.Next == from.Offset {
			return err
		}
		for _, record := range batch.Records {
			if decision, err := schemas.DecodeDecision(record.Value); err == nil {
				p.Seq = max(p.Seq, decision.Head().Seq)
			}
		}
		from.Offset = batch.Next
	}
	return nil
}

// Check compares what was published with a journal that was read afterwards.
func (p Published) Check(link connect.Link, lastRound, seq uint64) error {
	name := link.Name(schemas.TopicJournal)
	switch {
	case lastRound == 0 && p.Used:
		return fmt.Errorf("%w: %s is empty, so it was deleted or made anew", ErrJournalBehind, name)
	case p.Seq > seq:
		return fmt.Errorf("%w: %s ends at seq %d and the output at %d, so it was cut short", ErrJournalBehind, name, seq, p.Seq)
	}
	return nil
}
