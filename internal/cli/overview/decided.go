package overview

import (
	"context"
	"errors"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/broker/connect"
	"example.com/allot/internal/client/consumers"
	"example.com/allot/schemas"
)

// LastDecided is the time of the latest decision or result that this client may read, or 0. It is by
// allot's clock, as a rollup's time is, so a rollup of that time or later shows all that the client can have been told.
func LastDecided(ctx context.Context, link connect.Link) (latest schemas.Time, _ error) {
	for _, topic := range []schemas.Topic{schemas.TopicResults, schemas.TopicDecisions} {
		at, err := lastOn(ctx, link, topic)
		// Kafka hides a topic from a client that has no right to it.
		forbidden := errors.Is(err, broker.ErrRefused) || errors.Is(err, broker.ErrNoTopic)
		if err != nil && !forbidden && !errors.Is(err, consumers.ErrDeleted) {
			return 0, err
		}
		latest = max(latest, at)
	}
	return latest, nil
}

func lastOn(ctx context.Context, link connect.Link, topic schemas.Topic) (latest schemas.Time, _ error) {
	ranges, err := link.Offsets(ctx, topic)
	if err != nil {
		return 0, err
	}
	var from []consumers.Position
	for i, held := range ranges {
		if held.End > held.Start {
			from = append(from, consumers.Position{Topic: topic, Partition: i, Offset: held.End - 1})
		}
	}
	consumer := consumers.Unassigned(link)
	consumer.Assign(from)
	defer consumer.Assign(nil)
	if len(from) == 0 {
		return 0, nil
	}
	for record, err := range consumer.Backlog(ctx) {
		if err != nil {
			return 0, err
		}
		// What was decided after the question is left out, or a busy cluster would make the reader wait longer.
		if record.Decision != nil && record.Offset < ranges[record.Partition].End {
			latest = max(latest, record.Decision.Head().Time)
		}
	}
	return latest, nil
}
