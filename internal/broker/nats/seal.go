package nats

import (
	"context"
	"fmt"

	"github.com/nats-io/nats.go/jetstream"

	"example.com/allot/internal/broker"
)

const apiUpdate = "$JS.API.STREAM.UPDATE."

// Seal implements broker.Sealer.
func (l *Log) Seal(ctx context.Context, topic string) error {
	info, err := l.stream(ctx, broker.Partition{Topic: topic})
	if err == nil && !info.Config.Sealed {
		config := info.Config
		config.Sealed = true
		_, err = requestOn(ctx, l, apiUpdate+config.Name, func(ctx context.Context) (jetstream.Stream, error) {
			return l.js.UpdateStream(ctx, config)
		})
		err = classify(err)
	}
	if err != nil {
		return fmt.Errorf("seal %s: %w", topic, err)
	}
	return nil
}
