package engine

import (
	"errors"

	"example.com/allot/internal/client/consumers"
	"example.com/allot/schemas"
)

// maxNamedFields is for each topic, since a sender chooses the names.
const maxNamedFields = 20

// namedFields has, by topic, the unknown fields that the log has named.
type namedFields map[schemas.Topic]map[string]bool

// noteIgnored counts the unknown fields of a record, and names each in the log once, so that a misspelling can be found.
func (l *loop) noteIgnored(record *consumers.Record) {
	refusal, _ := errors.AsType[*schemas.EventError](record.Err)
	topic := l.options.Link.Name(record.Topic)
	l.options.Metrics.IgnoredFields.WithLabelValues(topic).Add(float64(len(refusal.Unknown)))
	named := l.namedFields[record.Topic]
	if named == nil {
		named = map[string]bool{}
		l.namedFields[record.Topic] = named
	}
	for _, field := range refusal.Unknown {
		if len(named) < maxNamedFields && !named[field] {
			named[field] = true
			l.options.Logger.Info("passing over an unknown field", "field", field, "first_at", l.source(record))
		}
	}
}
