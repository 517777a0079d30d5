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
	// text has the records' bytes, and sorted has the records by partition while they are written.
	// Each Write leaves them to the next, so a batch that is used again allocates nothing.
	text   []byte
	sorted []broker.Record
}

type record struct {
	topic      schemas.Topic
	key, value []byte
	app        string // of a record for the requests topic
	// These two are set once it is being written.
	spread    *spread
	partition int
}

// Len is the number of records.
func (b *Batch) Len() int { return len(b.records) }

// Size is the records' length in bytes.
func (b *Batch) Size() int { return len(b.text) }

// AddEvent adds an input for allot.
func (b *Batch) AddEvent(event schemas.Event) error {
	value, err := schemas.AppendEvent(b.text, event)
	if err != nil {
		return err
	}
	return b.addEvent(event, value)
}

// AddWritten is AddEvent for an event that is sent as it was written.
func (b *Batch) AddWritten(event schemas.Event, text []byte) error {
	return b.addEvent(event, append(b.text, text...))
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
	value, err := schemas.AppendEvent(b.text, outcome)
	if err != nil {
		return err
	}
	return b.add(schemas.TopicOutcomes, node, value)
}

// AddDecision adds a record of the decisions or the results topic.
func (b *Batch) AddDecision(decision schemas.Decision) error {
	topic, key := schemas.RouteDecision(decision)
	return b.add(topic, key, schemas.AppendDecision(b.text, decision))
}

// AddRollup adds a record of the metrics topic.
func (b *Batch) AddRollup(rollup schemas.Rollup) error {
	return b.add(schemas.TopicMetrics, schemas.RollupKey(rollup), schemas.AppendRollup(b.text, rollup))
}

// AddInvalid adds a record of the rejects topic.
func (b *Batch) AddInvalid(invalid schemas.Invalid) error {
	return b.add(schemas.TopicRejects, "", schemas.AppendInvalid(b.text, invalid))
}

// AddOutput adds a record of the output topic, whose JSON is made already.
func (b *Batch) AddOutput(app string, value []byte) error {
	return b.AddKeyed(schemas.TopicOutput, app, value)
}

// AddKeyed adds a record of any topic, whose JSON is made already.
func (b *Batch) AddKeyed(topic schemas.Topic, key string, value []byte) error {
	return b.add(topic, key, append(b.text, value...))
}

// add takes the batch's text with a record's value appended.
func (b *Batch) add(topic schemas.Topic, key string, longer []byte) error {
	valueAt, keyAt := len(b.text), len(longer)
	longer = append(longer, key...)
	added := record{topic: topic, key: longer[keyAt:], value: longer[valueAt:keyAt]}
	if err := broker.CheckAppend([]broker.Record{{Key: added.key, Value: added.value}}); err != nil {
		return err
	}
	b.text, b.records = longer, append(b.records, added)
	return nil
}

// empty forgets the records, and keeps their room.
func (b *Batch) empty() {
	clear(b.records)
	clear(b.sorted)
	*b = Batch{records: b.records[:0], text: b.text[:0], sorted: b.sorted[:0]}
}
