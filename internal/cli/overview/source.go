package overview

import (
	"context"
	"maps"
	"slices"

	"example.com/allot/internal/broker/connect"
	"example.com/allot/internal/client/consumers"
	"example.com/allot/schemas"
)

// sourceWindow is how many of each partition's last rollups are read for a source.
const sourceWindow = 20_000

// Source is what a source's latest rollups say: of the queues that are its own, and of its apps that have not ended.
type Source struct {
	// Time is that of the latest rollup, and 0 if there is none.
	Time   schemas.Time           `json:"time,omitzero"`
	Queues []*schemas.QueueRollup `json:"queues"`
	Apps   []*schemas.AppRollup   `json:"apps"`
	// Since, unless it is 0, says that an app which has not changed since then is left out.
	Since schemas.Time `json:"since,omitzero"`
}

// OfSource reads the end of a source's rollups.
func OfSource(ctx context.Context, link connect.Link, source string) (*Source, error) {
	topic, err := link.TopicFor(ctx, schemas.TopicMetrics, source)
	if err != nil {
		return nil, err
	}
	ranges, err := link.Offsets(ctx, topic)
	if err != nil {
		return nil, err
	}
	from := make([]consumers.Position, len(ranges))
	for i, held := range ranges {
		from[i] = consumers.Position{Topic: topic, Partition: i, Offset: max(held.Start, held.End-sourceWindow)}
	}
	consumer := consumers.Unassigned(link)
	consumer.Assign(from)
	defer consumer.Assign(nil)
	found, latest := &Source{}, set{}
	for record, err := range consumer.Backlog(ctx) {
		if err != nil {
			return nil, err
		}
		if record.Rollup == nil {
			continue
		}
		at := record.Rollup.Head().Time
		if record.Offset == from[record.Partition].Offset && record.Offset > ranges[record.Partition].Start {
			found.Since = max(found.Since, at)
		}
		if schemas.SourceOf(record.Rollup) == source {
			found.Time, latest[schemas.RollupKey(record.Rollup)] = max(found.Time, at), record.Rollup
		}
	}
	found.fill(latest)
	return found, nil
}

func (s *Source) fill(latest set) {
	for _, key := range slices.Sorted(maps.Keys(latest)) {
		if latest[key].Head().Final {
			continue
		}
		switch rollup := latest[key].(type) {
		case *schemas.QueueRollup:
			s.Queues = append(s.Queues, rollup)
		case *schemas.AppRollup:
			s.Apps = append(s.Apps, rollup)
		}
	}
	// Queues are rolled up together, so one that was left behind is no longer the source's own.
	var newest schemas.Time
	for _, q := range s.Queues {
		newest = max(newest, q.Time)
	}
	s.Queues = slices.DeleteFunc(s.Queues, func(q *schemas.QueueRollup) bool { return q.Time < newest })
}
