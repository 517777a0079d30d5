package engine

import (
	"context"
	"errors"
	"fmt"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/broker/connect"
	"example.com/allot/internal/client/consumers"
	"example.com/allot/internal/journal"
	"example.com/allot/schemas"
)

// The highest seq in a partition is near its end, since only repeats can follow it.
const (
	recordsChecked = 256
	// recordsScanned is past all that one leader can have unpublished.
	recordsScanned = 1 << 20
	scanBytes      = 1 << 20
)

// Gaps that the journal's own errors do not cover.
var (
	ErrJournalBehind = errors.New("the journal lacks decisions that have been published")
	ErrRepartitioned = errors.New("an output topic's number of partitions has changed")
)

// Repairable reports whether Run ended because of something that Repair goes past.
func Repairable(err error) bool {
	for _, gap := range []error{ErrJournalBehind, ErrRepartitioned, journal.ErrCorrupt, journal.ErrMovedBack, broker.ErrBelowStart, broker.ErrPastEnd} {
		if errors.Is(err, gap) {
			return true
		}
	}
	return false
}

// isGap reports whether the records at a reader's position are gone.
func isGap(err error) bool {
	return errors.Is(err, broker.ErrBelowStart) || errors.Is(err, broker.ErrPastEnd) || errors.Is(err, broker.ErrNoTopic)
}

func explainGap(err error) error {
	switch {
	case errors.Is(err, consumers.ErrMadeAnew):
		return fmt.Errorf("an input topic is not the one that allot has been reading: %w", err)
	case errors.Is(err, broker.ErrBelowStart):
		return fmt.Errorf("events were deleted before allot read them, most likely by the topic's retention: %w", err)
	case errors.Is(err, broker.ErrPastEnd):
		return fmt.Errorf("an input topic holds less than allot has already read, so it was cut short or made anew: %w", err)
	}
	return err
}

// published is what the topics of decisions and results show.
type published struct {
	seq uint64 // the highest found
	// used says that they have had records, and expired that some partition has lost all of its own.
	used, expired bool
}

// readOutputs reads the last records of each partition.
func readOutputs(ctx context.Context, link connect.Link, last int64) (p published, _ error) {
	for _, topic := range sequencedTopics() {
		ranges, err := link.Offsets(ctx, topic)
		if err != nil {
			return p, err
		}
		for i, held := range ranges {
			p.used, p.expired = p.used || held.End > 0, p.expired || held.End > 0 && held.Start == held.End
			from := broker.Position{Partition: broker.Partition{Topic: link.Name(topic), Index: i}, Offset: max(held.Start, held.End-last)}
			if err := p.scan(ctx, link, from, held.End); err != nil {
				return p, fmt.Errorf("reading %s: %w", from.Partition, err)
			}
		}
	}
	return p, nil
}

func (p *published) scan(ctx context.Context, link connect.Link, from broker.Position, end int64) error {
	for from.Offset < end {
		batch, err := fetchFrom(ctx, link, from)
		if errors.Is(err, broker.ErrBelowStart) { // retention has just taken them
			p.expired = true
			return nil
		}
		if err != nil || batch.Next == from.Offset {
			return err
		}
		for _, record := range batch.Records {
			if decision, err := schemas.DecodeDecision(record.Value); err == nil {
				p.seq = max(p.seq, decision.Head().Seq)
			}
		}
		from.Offset = batch.Next
	}
	return nil
}

// check compares what was published with a journal that was read afterwards.
func (p published) check(link connect.Link, past *history) error {
	name := link.Name(schemas.TopicJournal)
	switch {
	case past.lastRound == 0 && p.used:
		return fmt.Errorf("%w: %s is empty, so it was deleted or made anew", ErrJournalBehind, name)
	case p.seq > past.sched.Seq():
		return fmt.Errorf("%w: %s ends at seq %d and the output at %d, so it was cut short", ErrJournalBehind, name, past.sched.Seq(), p.seq)
	}
	return nil
}
