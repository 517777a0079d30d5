package replica

import (
	"errors"
	"fmt"
	"log/slog"

	"github.com/prometheus/client_golang/prometheus"

	"example.com/allot/internal/broker/connect"
	"example.com/allot/internal/client/consumers"
	"example.com/allot/schemas"
)

// maxNamedFields is for each topic, since a sender chooses the names.
const maxNamedFields = 20

// EventOf returns a record's event or, if that is invalid, its *schemas.EventError.
func EventOf(record *consumers.Record) schemas.Event {
	if record.Err == nil {
		return record.Event
	}
	invalid := &schemas.EventError{Message: record.Err.Error()}
	errors.As(record.Err, &invalid)
	return invalid
}

// Where names a record's place on the broker.
func Where(link connect.Link, record *consumers.Record) string {
	return fmt.Sprintf("%s/%d@%d", link.Name(record.Topic), record.Partition, record.Offset)
}

// IgnoredFields tells of the unknown fields that are passed over.
type IgnoredFields struct {
	link    connect.Link
	logger  *slog.Logger
	counter *prometheus.CounterVec
	// named has, by topic, those that the log has named.
	named map[schemas.Topic]map[string]bool
}

// NewIgnoredFields returns one that has named none.
func NewIgnoredFields(link connect.Link, logger *slog.Logger, metrics *Metrics) IgnoredFields {
	return IgnoredFields{link: link, logger: logger, counter: metrics.IgnoredFields, named: map[schemas.Topic]map[string]bool{}}
}

// Note counts the unknown fields of a record, and names each in the log once, so that a misspelling can be found.
func (f IgnoredFields) Note(record *consumers.Record) {
	refusal, _ := errors.AsType[*schemas.EventError](record.Err)
	f.counter.WithLabelValues(f.link.Name(record.Topic)).Add(float64(len(refusal.Unknown)))
	named := f.named[record.Topic]
	if named == nil {
		named = map[string]bool{}
		f.named[record.Topic] = named
	}
	for _, field := range refusal.Unknown {
		if len(named) < maxNamedFields && !named[field] {
			named[field] = true
			f.logger.Info("passing over an unknown field", "field", field, "first_at", Where(f.link, record))
		}
	}
}
