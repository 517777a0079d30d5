package replica

import (
	"maps"
	"slices"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/client/consumers"
	"example.com/allot/internal/journal"
	"example.com/allot/schemas"
)

// Progress is what the journal's rounds add up to, apart from the state that their effects give.
type Progress struct {
	LastRound  uint64
	LastTime   schemas.Time
	Published  uint64
	ConfigFile string
	FileAsOf   uint64
	// Inputs has, for each topic that was ever read, the next offset of each partition.
	Inputs   map[schemas.Topic][]int64
	Topics   map[schemas.Topic]journal.Topic
	Outputs  map[schemas.Topic]int
	Copied   []journal.Copied
	Restored []broker.Position
}

// NewProgress is that of an empty journal.
func NewProgress() Progress {
	return Progress{Inputs: map[schemas.Topic][]int64{}, Topics: map[schemas.Topic]journal.Topic{}, Outputs: map[schemas.Topic]int{}}
}

// Add takes in the next round.
func (p *Progress) Add(round *journal.Round) {
	p.LastRound, p.LastTime, p.Published = round.Number, round.Time, round.Published
	if round.ConfigFile != "" {
		p.ConfigFile, p.FileAsOf = round.ConfigFile, round.FileAsOf
	}
	for _, at := range round.Inputs {
		topic := schemas.Topic(at.Topic)
		p.Inputs[topic] = Extended(p.Inputs[topic], at.Index+1)
		p.Inputs[topic][at.Index] = at.Offset
	}
	for _, topic := range round.Topics {
		p.Topics[topic.Name] = topic
	}
	for _, out := range round.Outputs {
		p.Outputs[out.Topic] = out.Partitions
	}
	if len(round.Copied) > 0 {
		p.Copied = round.Copied
	}
	p.Restored = append(p.Restored, round.Restored...)
}

// Extended returns offsets for at least so many partitions. A new one starts at 0.
func Extended(offsets []int64, partitions int) []int64 {
	return append(offsets, make([]int64, max(partitions-len(offsets), 0))...)
}

// Sum returns one round that stands for all the rounds so far, with all of their output published. A snapshot starts with it.
func (p *Progress) Sum(seq uint64) *journal.Round {
	round := &journal.Round{Number: p.LastRound, Time: p.LastTime, Seq: seq, Published: p.LastRound, ConfigFile: p.ConfigFile, FileAsOf: p.FileAsOf}
	round.Copied, round.Restored = p.Copied, p.Restored
	for _, topic := range slices.Sorted(maps.Keys(p.Inputs)) {
		for i, offset := range p.Inputs[topic] {
			round.Inputs = append(round.Inputs, positionOf(topic, i, offset))
		}
	}
	for _, topic := range slices.Sorted(maps.Keys(p.Topics)) {
		round.Topics = append(round.Topics, p.Topics[topic])
	}
	for _, topic := range slices.Sorted(maps.Keys(p.Outputs)) {
		round.Outputs = append(round.Outputs, journal.Output{Topic: topic, Partitions: p.Outputs[topic]})
	}
	return round
}

// positionOf names a position as the journal does: without the prefix.
func positionOf(topic schemas.Topic, index int, offset int64) broker.Position {
	return broker.Position{Partition: broker.Partition{Topic: string(topic), Index: index}, Offset: offset}
}

// Offset returns the next offset to read in a partition, or -1 if it was never read.
func (p *Progress) Offset(topic schemas.Topic, index int) int64 {
	if offsets := p.Inputs[topic]; index < len(offsets) {
		return offsets[index]
	}
	return -1
}

// Moved returns the positions that differ from the journal's.
func (p *Progress) Moved(read []consumers.Position) (moved []broker.Position) {
	for _, at := range read {
		if p.Offset(at.Topic, at.Partition) != at.Offset {
			moved = append(moved, positionOf(at.Topic, at.Partition, at.Offset))
		}
	}
	return moved
}
