package agent

import (
	"context"

	"example.com/allot/internal/broker/connect"
	"example.com/allot/internal/client/producers"
	"example.com/allot/schemas"
)

// sender writes events for one goroutine at a time.
type sender struct {
	link     connect.Link
	producer *producers.Producer
}

// send rides out an outage, and fails if the broker refuses or ctx ends.
func (s *sender) send(ctx context.Context, events ...schemas.Event) error {
	if s.producer == nil {
		s.producer = producers.New(s.link)
	}
	err := s.producer.Send(ctx, events...)
	if err != nil {
		// A producer remembers a topic's partitions, and the topic may be made anew with fewer.
		s.producer = nil
	}
	return err
}
