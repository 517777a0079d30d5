package service

import (
	"context"

	"example.com/allot/internal/broker/connect"
)

// CreateTopics creates the missing ones of the topics that allot cannot do without. The keyed ones get partitions.
func CreateTopics(ctx context.Context, link connect.Link, partitions int) error {
	return link.Log.EnsureTopics(ctx, link.Topics(partitions)...)
}

// createTopics goes on without the output topic, since a login may have rights to the others alone.
func (s *Service) createTopics(ctx context.Context, link connect.Link, partitions int) error {
	err := CreateTopics(ctx, link, partitions)
	if err != nil {
		return err
	}
	output := link.OutputTopic(partitions)
	err = link.Log.EnsureTopics(ctx, output)
	if err != nil && ctx.Err() == nil {
		s.logger.Warn("cannot create or check the output topic; while it is missing, what containers print stays on their nodes",
			"topic", output.Name, "error", err)
	}
	return ctx.Err()
}
