package broker

import "context"

// Sealer closes topics to writers. NATS has one, and Kafka has none.
type Sealer interface {
	// Seal makes one attempt to have a topic refuse every later append, for good. It can still be read.
	Seal(ctx context.Context, topic string) error
}
