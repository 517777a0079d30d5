package journal

import (
	"encoding/binary"
	"fmt"

	"example.com/allot/internal/broker"
	"example.com/allot/schemas"
)

// Round is what the journal keeps of one round.
type Round struct {
	// Number runs from 1, without gaps, over the rounds that are journalled.
	Number uint64
	Time   schemas.Time
	// Seq is the number of the last decision so far, against which a recovery checks itself.
	Seq uint64
	// Published says that all output of the rounds up to this number has been published.
	Published uint64
	// Inputs are the positions that moved since the round before. Their topics have no prefix.
	Inputs []broker.Position
	// Effects are the scheduler's, and empty if it changed nothing.
	Effects []byte
	// Invalids are for the rejects topic. The effects cannot give them again.
	Invalids []schemas.Invalid
	// ConfigFile is the hash of the configuration file that this round applied, if any.
	ConfigFile string
	// FileAsOf is the round at which that file was noticed. One noticed earlier must not replace it.
	FileAsOf uint64
	// Outputs are the output topics whose number of partitions this round fixes.
	Outputs []Output
	// Topics are those of which this round learnt something new.
	Topics []Topic
	// Copied, unless it is empty, replaces what earlier rounds said of the sources' own topics.
	Copied []Copied
	// Restored says where the events end that a restore has put into the first partition of each input. Their topics have no prefix.
	Restored []broker.Position
	// Router is the version of a router's effects and snapshots, and 0 in a scheduler's journal.
	Router uint64
}

// Copied is how far a shared topic has been copied: for one source if Topic is that source's copy, and else for all the others.
type Copied struct {
	Topic schemas.Topic
	// ID is the shared topic's, if it is known. Offsets has the next one of each of its partitions.
	ID      string
	Offsets []int64
}

// Topic says which of all the topics that ever had a name is the one that the offsets belong to.
type Topic struct {
	Name schemas.Topic
	// ID is the broker's, and empty if it is not known.
	ID string
	// Removed marks the topic of a source that left the configuration, and has not been read since.
	Removed bool
}

// Output is the number of partitions over which a topic's records are spread.
type Output struct {
	Topic      schemas.Topic
	Partitions int
}

// Size is about what the round takes in the journal, in bytes.
func (r *Round) Size() int {
	const perRound, perInput = 64, 20
	size := perRound + perInput*(len(r.Inputs)+len(r.Copied)) + len(r.Effects)
	for _, invalid := range r.Invalids {
		size += len(invalid.Source) + len(invalid.Error) + len(invalid.Raw)
	}
	return size
}

// An entry is a list of fields, each a tag, a length and that many bytes.
// tagRound opens a round, and the fields up to the next one belong to it.
const (
	tagRound      = 1
	tagInput      = 2
	tagEffects    = 3
	tagInvalid    = 4
	tagConfigFile = 5
	tagOutput     = 6
	tagEdition    = 7
	tagRouter     = 8
	// A reader skips an unknown field from this tag up, and refuses one below it.
	firstOptionalTag = 64
	tagTopic         = 64
	tagCopied        = 65
	tagRestored      = 66
)

// edition is in every round, so that an earlier version stops at the first one that this version
// writes. Otherwise it would take an effect that it does not know for damage, and offer a repair
// that deletes rounds. Raise it when earlier versions could read the rounds but must not lead on them.
const edition = 2

func appendRound(entry []byte, r *Round) []byte {
	value := appendNumbers(nil, r.Number, uint64(r.Time), r.Seq, r.Published)
	entry = appendField(entry, tagRound, value)
	entry = appendField(entry, tagEdition, appendNumbers(value[:0], edition))
	if r.Router != 0 {
		entry = appendField(entry, tagRouter, appendNumbers(value[:0], r.Router))
	}
	for _, at := range r.Inputs {
		value = appendPosition(value[:0], at)
		entry = appendField(entry, tagInput, value)
	}
	if len(r.Effects) > 0 {
		entry = appendField(entry, tagEffects, r.Effects)
	}
	for _, invalid := range r.Invalids {
		value = appendBytes(appendBytes(appendBytes(value[:0], invalid.Source), invalid.Error), invalid.Raw)
		entry = appendField(entry, tagInvalid, value)
	}
	if r.ConfigFile != "" {
		entry = appendField(entry, tagConfigFile, appendNumbers(appendBytes(value[:0], r.ConfigFile), r.FileAsOf))
	}
	for _, out := range r.Outputs {
		entry = appendField(entry, tagOutput, appendNumbers(appendBytes(value[:0], string(out.Topic)), uint64(out.Partitions)))
	}
	for _, topic := range r.Topics {
		var removed uint64
		if topic.Removed {
			removed = 1
		}
		value = appendBytes(appendBytes(value[:0], string(topic.Name)), topic.ID)
		entry = appendField(entry, tagTopic, appendNumbers(value, removed))
	}
	for _, copied := range r.Copied {
		value = appendBytes(appendBytes(value[:0], string(copied.Topic)), copied.ID)
		for _, offset := range copied.Offsets {
			value = appendNumbers(value, uint64(offset))
		}
		entry = appendField(entry, tagCopied, value)
	}
	for _, at := range r.Restored {
		entry = appendField(entry, tagRestored, appendPosition(value[:0], at))
	}
	return entry
}

func appendPosition(dst []byte, at broker.Position) []byte {
	return appendNumbers(appendBytes(dst, at.Topic), uint64(at.Index), uint64(at.Offset))
}

func appendField(dst []byte, tag uint64, value []byte) []byte {
	return appendBytes(appendNumbers(dst, tag), value)
}

func appendBytes[T string | []byte](dst []byte, value T) []byte {
	return append(appendNumbers(dst, uint64(len(value))), value...)
}

func appendNumbers(dst []byte, numbers ...uint64) []byte {
	for _, n := range numbers {
		dst = binary.AppendUvarint(dst, n)
	}
	return dst
}

// decodeRounds returns rounds whose Effects share the entry's bytes.
func decodeRounds(entry []byte) ([]Round, error) {
	var rounds []Round
	for fields := (cursor{rest: entry}); len(fields.rest) > 0; {
		tag, value := fields.number(), cursor{rest: fields.bytes()}
		if tag == tagRound {
			rounds = append(rounds, Round{})
		}
		if fields.short || len(rounds) == 0 {
			return nil, fmt.Errorf("%w: an entry is malformed", ErrCorrupt)
		}
		known := rounds[len(rounds)-1].setField(tag, &value)
		if !known && tag < firstOptionalTag {
			return nil, fmt.Errorf("%w: a round has field %d", ErrNewer, tag)
		}
		if value.short {
			return nil, fmt.Errorf("%w: field %d of a round is malformed", ErrCorrupt, tag)
		}
	}
	return rounds, nil
}

func (r *Round) setField(tag uint64, value *cursor) (known bool) {
	switch tag {
	case tagRound:
		r.Number, r.Time, r.Seq, r.Published = value.number(), schemas.Time(value.number()), value.number(), value.number()
	case tagInput:
		r.Inputs = append(r.Inputs, value.position())
	case tagRestored:
		r.Restored = append(r.Restored, value.position())
	case tagEffects:
		r.Effects = value.rest
	case tagInvalid:
		r.Invalids = append(r.Invalids, schemas.Invalid{Source: value.text(), Error: value.text(), Raw: value.text()})
	case tagConfigFile:
		r.ConfigFile, r.FileAsOf = value.text(), value.number()
	case tagOutput:
		r.Outputs = append(r.Outputs, Output{schemas.Topic(value.text()), int(value.number())})
	case tagEdition:
		return value.number() <= edition
	case tagRouter:
		r.Router = value.number()
	case tagTopic:
		r.Topics = append(r.Topics, Topic{Name: schemas.Topic(value.text()), ID: value.text(), Removed: value.number() == 1})
	case tagCopied:
		copied := Copied{Topic: schemas.Topic(value.text()), ID: value.text()}
		for len(value.rest) > 0 {
			copied.Offsets = append(copied.Offsets, int64(value.number()))
		}
		r.Copied = append(r.Copied, copied)
	default:
		return false
	}
	return true
}

// cursor reads values in turn. Once the bytes run out it sets short and gives zeros.
type cursor struct {
	rest  []byte
	short bool
}

func (c *cursor) number() uint64 {
	n, size := binary.Uvarint(c.rest)
	if size <= 0 {
		*c = cursor{short: true}
		return 0
	}
	c.rest = c.rest[size:]
	return n
}

func (c *cursor) bytes() []byte {
	size := c.number()
	if size > uint64(len(c.rest)) {
		*c = cursor{short: true}
		return nil
	}
	value := c.rest[:size:size]
	c.rest = c.rest[size:]
	return value
}

// partition takes a number that no topic has as damage, since a reader makes room for all below it.
func (c *cursor) partition() int {
	const maxPartitions = 1 << 20
	index := c.number()
	if index >= maxPartitions {
		*c = cursor{short: true}
		return 0
	}
	return int(index)
}

func (c *cursor) position() broker.Position {
	return broker.Position{Partition: broker.Partition{Topic: c.text(), Index: c.partition()}, Offset: int64(c.number())}
}

func (c *cursor) text() string { return string(c.bytes()) }
