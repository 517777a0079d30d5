package copies

import (
	"example.com/allot/internal/broker"
	"example.com/allot/internal/journal"
	"example.com/allot/schemas"
)

// Owed tells which records of one shared topic had yet to be copied, for a cluster that leaves its broker.
type Owed struct {
	topic    schemas.Topic
	labeller labeller
	// cuts has the sources that were behind, and under "" all the others. It is empty if there is no source.
	cuts map[string]cut
}

// NewOwed takes the marks of the journal's last round that has any.
func NewOwed(prefix string, topic schemas.Topic, marks []journal.Copied) *Owed {
	o := &Owed{topic: topic, labeller: labeller{prefix: prefix}, cuts: map[string]cut{}}
	for _, mark := range marks {
		shared, source := mark.Topic.Split()
		if shared == topic {
			o.cuts[source] = mark.Offsets
		}
	}
	return o
}

// From returns the offset below which nothing in a partition is owed.
func (o *Owed) From(partition int, held broker.Range) int64 {
	from := held.End
	for _, written := range o.cuts {
		from = min(from, written.at(partition))
	}
	return max(from, held.Start)
}

// Has reports whether a record is a source's, and may be missing from that source's topic.
func (o *Owed) Has(partition int, record broker.Record) bool {
	source := o.labeller.label(o.topic, record.Value).source
	written, behind := o.cuts[source]
	if !behind {
		written = o.cuts[""]
	}
	return source != "" && record.Offset >= written.at(partition)
}

// FromTheStart returns marks with which a Copier copies all that the shared topics hold.
func FromTheStart() []journal.Copied { return []journal.Copied{{Topic: schemas.TopicResults}} }
