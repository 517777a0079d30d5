package service

import (
	"context"

	"example.com/allot/internal/broker/connect"
)

// CreateTopics creates the missing ones of the topics that allot cannot do without. The keyed ones get partitions.
func CreateTopics(ctx context.Context, link connect.Link, partitions int) error {
	return link.Log.EnsureTopics(ctx, link.Topics(partitions)...)
}

// createTopics goes on without the output topic.
func (s *Service) createTopics(ctx context.Context, link connect.Link, partitions int) error {
	err := CreateTopics(ctx, link, partitions)
	if err != nil {
		return err
	}
	return link.EnsureOutputTopic(ctx, partitions, s.logger)
}
