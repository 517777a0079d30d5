package router

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"example.com/allot/internal/client/consumers"
	"example.com/allot/internal/journal"
	"example.com/allot/internal/replica"
	"example.com/allot/internal/router/routing"
	"example.com/allot/schemas"
)

// intake gathers polls for the next round.
type intake struct {
	batch routing.Batch
	// inputs are the records of the batch's Inputs.
	inputs []*consumers.Record
	// notices go to the rejects topic with the next round.
	notices []schemas.Invalid
	// marks is how far each topic has been taken, by its name in the journal. moved has those that the journal may have otherwise.
	marks map[schemas.Topic]replica.Bookmark
	moved map[schemas.Topic]bool
}

func newIntake(past *replica.Progress, journalID string) intake {
	marks := past.Bookmarks(journalID)
	// The journal's own identity is stored with the rest, though it is no input.
	marks[schemas.TopicJournal] = replica.Bookmark{ID: journalID}
	moved := map[schemas.Topic]bool{}
	for topic := range marks {
		moved[topic] = true
	}
	return intake{marks: marks, moved: moved}
}

// marksOf returns a copy of the marks of a cell's topics, or with no cell the front's.
func (in *intake) marksOf(cell string) map[schemas.Topic]replica.Bookmark {
	marks := map[schemas.Topic]replica.Bookmark{}
	for stored, mark := range in.marks {
		if owner, topic := splitStored(stored); owner == cell {
			marks[topic] = replica.Bookmark{ID: mark.ID, Offsets: slices.Clone(mark.Offsets)}
		}
	}
	return marks
}

func (in *intake) advance(stored schemas.Topic, at consumers.Position) {
	mark := in.marks[stored]
	mark.ID, mark.Offsets = at.TopicID, replica.Extended(mark.Offsets, at.Partition+1)
	mark.Offsets[at.Partition] = at.Offset
	in.marks[stored], in.moved[stored] = mark, true
}

// addPositions adds to a round what the journal has yet to learn of the topics.
func (in *intake) addPositions(round *journal.Round, journalled *replica.Progress) {
	for _, topic := range slices.Sorted(maps.Keys(in.moved)) {
		mark := in.marks[topic]
		round.Inputs = append(round.Inputs, journalled.Moved(mark.Positions(topic))...)
		if journalled.Topics[topic].ID != mark.ID {
			round.Topics = append(round.Topics, journal.Topic{Name: topic, ID: mark.ID})
		}
	}
	clear(in.moved)
}

// take adds a poll to the batch. The core takes gaps first, so what came before one has a round of its own.
func (l *loop) take(ctx context.Context, p poll) error {
	if len(p.gaps) > 0 {
		if _, err := l.round(ctx); err != nil {
			return err
		}
	}
	switch c := p.from; {
	case c == nil:
		l.takeFromFront(p)
	case l.cells[c.Name] != c: // the connection has been given up
	case p.broken:
		l.disconnect(c)
		l.connect(c.Cell)
	default:
		l.takeFromCell(c, p)
	}
	return nil
}

func (l *loop) takeFromFront(p poll) {
	for _, found := range p.gaps {
		l.tell(found, found.topic, l.options.Link.Name(found.topic), "")
	}
	for _, at := range p.positions {
		l.advance(at.Topic, at)
	}
	for i := range p.records {
		record := &p.records[i]
		source, _ := record.Topic.Source()
		l.batch.Inputs = append(l.batch.Inputs, routing.Input{Event: replica.EventOf(record), Source: source})
		l.inputs = append(l.inputs, record)
	}
}

func (l *loop) takeFromCell(c *cell, p poll) {
	for _, found := range p.gaps {
		stored := storedTopic(c.Name, found.topic)
		l.tell(found, stored, string(stored), "cell "+c.Name+": ")
		if found.topic != schemas.TopicRejects {
			l.batch.Gaps = append(l.batch.Gaps, routing.Gap{Cell: c.Name, Results: found.topic == schemas.TopicResults, Anew: found.anew})
		}
	}
	for _, at := range p.positions {
		l.advance(storedTopic(c.Name, at.Topic), at)
		if at.Topic == schemas.TopicResults && l.writable[c.Name] == nil {
			l.open(c, at.TopicID)
		}
	}
	cutOff := c.isCutOff()
	for i := range p.records {
		record := &p.records[i]
		_, isSignOfLife := record.Rollup.(*schemas.ClusterRollup)
		switch {
		case cutOff && isSignOfLife: // so the cell falls silent, and new apps go elsewhere
		case record.Err != nil:
			l.options.Logger.Warn("passing over a record that cannot be read", "cell", c.Name, "topic", record.Topic, "offset", record.Offset, "error", record.Err)
		case record.Decision != nil:
			l.batch.Results = append(l.batch.Results, routing.CellResult{Cell: c.Name, Partition: record.Partition, Decision: record.Decision})
		case record.Rollup != nil:
			l.batch.Rollups = append(l.batch.Rollups, routing.CellRollup{Cell: c.Name, Rollup: record.Rollup})
		default:
			l.passOn(c, record.Invalid)
		}
	}
}

// tell makes a gap known, and forgets the partitions that the topic may have lost.
func (l *loop) tell(found gap, stored schemas.Topic, name, where string) {
	clear(l.marks[stored].Offsets)
	l.options.Metrics.Gaps.WithLabelValues(name).Inc()
	for _, loss := range found.losses {
		l.options.Logger.Error("going on past a gap", "gap", where+loss)
		l.notices = append(l.notices, schemas.NewInvalid(name, where+loss, nil))
	}
}

// passOn repeats on the front what a cell says of an event from this router, as that of another version or with stricter settings may.
func (l *loop) passOn(c *cell, invalid schemas.Invalid) {
	if !strings.Contains(invalid.Raw, `"router":"`+l.core.Journal()+`"`) {
		return
	}
	topic := schemas.SourceTopic(schemas.SourceAt(c.TopicPrefix, invalid.Source))
	l.notices = append(l.notices, schemas.NewInvalid(l.options.Link.Name(topic), fmt.Sprintf("cell %s: %s", c.Name, invalid.Error), []byte(invalid.Raw)))
}

// finishBatch returns a round's records for the rejects topic, and empties the batch.
func (l *loop) finishBatch(result routing.Result) []schemas.Invalid {
	link, invalids := l.options.Link, l.notices
	for _, refusal := range result.Refusals {
		record := l.inputs[refusal.Input]
		invalids = append(invalids, schemas.NewInvalid(replica.Where(link, record), refusal.Message, record.Value))
	}
	for _, i := range result.Lenient {
		l.ignored.Note(l.inputs[i])
	}
	l.batch = routing.Batch{Inputs: emptied(l.batch.Inputs), Results: emptied(l.batch.Results)}
	l.inputs, l.notices = emptied(l.inputs), nil
	return invalids
}

// emptied keeps a list's room, and lets go of what it points to.
func emptied[T any](list []T) []T {
	clear(list)
	return list[:0]
}
