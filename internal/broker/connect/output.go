package connect

import (
	"context"
	"log/slog"
)

// EnsureOutputTopic only warns of a failure, since a login may have rights to the other topics alone. Its error is that of ctx.
func (l Link) EnsureOutputTopic(ctx context.Context, partitions int, logger *slog.Logger) error {
	output := l.OutputTopic(partitions)
	err := l.Log.EnsureTopics(ctx, output)
	if err != nil && ctx.Err() == nil {
		logger.Warn("cannot create or check the output topic; while it is missing, what containers print stays on their nodes",
			"topic", output.Name, "error", err)
	}
	return ctx.Err()
}
