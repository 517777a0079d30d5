package producers

import (
	"fmt"

	"example.com/allot/internal/broker"
	"example.com/allot/schemas"
)

// Batch collects encoded records for Producer.Write. The zero Batch is empty.
// A record that cannot be added leaves the batch as it was.
type Batch struct {
	records []record
	// buffer is the block that the next record is encoded into, so that few records allocate.
	buffer []byte
	size   int
}

type record struct {
	topic      schemas.Topic
	key, value []byte
	app        string // of a record for the requests topic
	partition  int    // once it is being written
}

const (
	firstBlockBytes = 2 << 10
	maxBlockBytes   = 256 << 10
	usualBytes      = 512
)

// Len is the number of records.
func (b *Batch) Len() int { return len(b.records) }

// Size is the records' length in bytes.
func (b *Batch) Size() int { return b.size }

// AddEvent adds an input for allot.
func (b *Batch) AddEvent(event schemas.Event) error {
	value, err := schemas.AppendEvent(b.room(), event)
	if err != nil {
		return err
	}
	return b.addEvent(event, value)
}

// AddWritten is AddEvent for an event that is sent as it was written.
func (b *Batch) AddWritten(event schemas.Event, text []byte) error {
	return b.addEvent(event, append(b.room(), text...))
}

func (b *Batch) addEvent(event schemas.Event, value []byte) error {
	topic, key := schemas.RouteEvent(event)
	if topic == "" {
		return fmt.Errorf("no topic takes a %q event", event.Type())
	}
	if err := b.add(topic, key, value); err != nil {
		return err
	}
	b.records[len(b.records)-1].app = appOf(event)
	return nil
}

// AddOutcome adds an outcome under the key of its node. AddEvent can only key it by its container.
func (b *Batch) AddOutcome(node string, outcome *schemas.Outcome) error {
	value, err := schemas.AppendEvent(b.room(), outcome)
	if err != nil {
		return err
	}
	return b.add(schemas.TopicOutcomes, node, value)
}

// AddDecision adds a record of the decisions or the results topic.
func (b *Batch) AddDecision(decision schemas.Decision) error {
	topic, key := schemas.RouteDecision(decision)
	return b.add(topic, key, schemas.AppendDecision(b.room(), decision))
}

// AddRollup adds a record of the metrics topic.
func (b *Batch) AddRollup(rollup schemas.Rollup) error {
	return b.add(schemas.TopicMetrics, schemas.RollupKey(rollup), schemas.AppendRollup(b.room(), rollup))
}

// AddInvalid adds a record of the rejects topic.
func (b *Batch) AddInvalid(invalid schemas.Invalid) error {
	return b.add(schemas.TopicRejects, "", schemas.AppendInvalid(b.room(), invalid))
}

// AddOutput adds a record of the output topic, whose JSON is made already. The batch keeps value.
func (b *Batch) AddOutput(app string, value []byte) error {
	return b.AddKeyed(schemas.TopicOutput, app, value)
}

// AddKeyed adds a record of any topic, whose JSON is made already. The batch keeps value.
func (b *Batch) AddKeyed(topic schemas.Topic, name string, value []byte) error {
	key := append(b.room(), name...)
	return b.keep(topic, key, value, key[len(key):])
}

// room returns an empty slice at the end of the block.
func (b *Batch) room() []byte {
	if cap(b.buffer) < usualBytes {
		b.buffer = make([]byte, 0, min(max(b.size, firstBlockBytes), maxBlockBytes))
	}
	return b.buffer
}

// add takes a value that was appended to room, and may have outgrown it.
func (b *Batch) add(topic schemas.Topic, key string, value []byte) error {
	both := append(value, key...)
	return b.keep(topic, both[len(value):], both[:len(value)], both[len(both):])
}

// keep adds a record, after which unused is what remains of the block.
func (b *Batch) keep(topic schemas.Topic, key, value, unused []byte) error {
	if err := broker.CheckAppend([]broker.Record{{Key: key, Value: value}}); err != nil {
		return err
	}
	b.buffer = unused
	b.records = append(b.records, record{topic: topic, key: key, value: value})
	b.size += len(key) + len(value)
	return nil
}
