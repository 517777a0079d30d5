package engine

import (
	"maps"
	"slices"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/client/consumers"
	"example.com/allot/internal/journal"
	"example.com/allot/schemas"
)

// progress is what the journal's rounds add up to, apart from the scheduler's state.
type progress struct {
	lastRound  uint64
	lastTime   schemas.Time
	published  uint64
	configFile string
	fileAsOf   uint64
	// inputs has, for each topic that was ever read, the next offset of each partition.
	inputs  map[schemas.Topic][]int64
	topics  map[schemas.Topic]journal.Topic
	outputs map[schemas.Topic]int
	copied  []journal.Copied
}

func newProgress() progress {
	return progress{inputs: map[schemas.Topic][]int64{}, topics: map[schemas.Topic]journal.Topic{}, outputs: map[schemas.Topic]int{}}
}

func (l *progress) add(round *journal.Round) {
	l.lastRound, l.lastTime, l.published = round.Number, round.Time, round.Published
	if round.ConfigFile != "" {
		l.configFile, l.fileAsOf = round.ConfigFile, round.FileAsOf
	}
	for _, at := range round.Inputs {
		topic := schemas.Topic(at.Topic)
		l.inputs[topic] = extended(l.inputs[topic], at.Index+1)
		l.inputs[topic][at.Index] = at.Offset
	}
	for _, topic := range round.Topics {
		l.topics[topic.Name] = topic
	}
	for _, out := range round.Outputs {
		l.outputs[out.Topic] = out.Partitions
	}
	if len(round.Copied) > 0 {
		l.copied = round.Copied
	}
}

// extended returns offsets for at least so many partitions. A new one starts at 0.
func extended(offsets []int64, partitions int) []int64 {
	return append(offsets, make([]int64, max(partitions-len(offsets), 0))...)
}

// sum returns one round that stands for all the rounds so far, with all of their output published. A snapshot starts with it.
func (l *progress) sum(seq uint64) *journal.Round {
	round := &journal.Round{Number: l.lastRound, Time: l.lastTime, Seq: seq, Published: l.lastRound, ConfigFile: l.configFile, FileAsOf: l.fileAsOf}
	round.Copied = l.copied
	for _, topic := range slices.Sorted(maps.Keys(l.inputs)) {
		for i, offset := range l.inputs[topic] {
			round.Inputs = append(round.Inputs, positionOf(topic, i, offset))
		}
	}
	for _, topic := range slices.Sorted(maps.Keys(l.topics)) {
		round.Topics = append(round.Topics, l.topics[topic])
	}
	for _, topic := range slices.Sorted(maps.Keys(l.outputs)) {
		round.Outputs = append(round.Outputs, journal.Output{Topic: topic, Partitions: l.outputs[topic]})
	}
	return round
}

// positionOf names a position as the journal does: without the prefix.
func positionOf(topic schemas.Topic, index int, offset int64) broker.Position {
	return broker.Position{Partition: broker.Partition{Topic: string(topic), Index: index}, Offset: offset}
}

// offset returns the next offset to read in a partition, or -1 if it was never read.
func (l *progress) offset(topic schemas.Topic, index int) int64 {
	if offsets := l.inputs[topic]; index < len(offsets) {
		return offsets[index]
	}
	return -1
}

// moved returns the positions that differ from the journal's.
func (l *progress) moved(read []consumers.Position) (moved []broker.Position) {
	for _, at := range read {
		if l.offset(at.Topic, at.Partition) != at.Offset {
			moved = append(moved, positionOf(at.Topic, at.Partition, at.Offset))
		}
	}
	return moved
}

// bookmark is how far one topic has been read.
type bookmark struct {
	// id is that of the topic in which the offsets were reached, or empty if any will do.
	id      string
	offsets []int64
}

// bookmarks says where reading goes on, in a journal whose topic now has journalID.
func (l *progress) bookmarks(journalID string) map[schemas.Topic]bookmark {
	// A journal that is whole but has another identity was restored or copied, and so were its inputs.
	copied := differ(l.topics[schemas.TopicJournal].ID, journalID)
	marks := map[schemas.Topic]bookmark{}
	for topic, offsets := range l.inputs {
		mark := bookmark{id: l.topics[topic].ID, offsets: slices.Clone(offsets)}
		if copied {
			mark.id = ""
		}
		marks[topic] = mark
	}
	return marks
}

// differ reports whether two identities are both known, and are not the same.
func differ(id, other string) bool { return id != "" && other != "" && id != other }

func (b bookmark) positions(topic schemas.Topic) []consumers.Position {
	positions := make([]consumers.Position, len(b.offsets))
	for i, offset := range b.offsets {
		positions[i] = consumers.Position{Topic: topic, Partition: i, Offset: offset, TopicID: b.id}
	}
	return positions
}
