package router

import (
	"context"
	"slices"

	"example.com/allot/internal/broker/connect"
	"example.com/allot/internal/client/consumers"
	"example.com/allot/internal/replica"
	"example.com/allot/internal/router/relay"
	"example.com/allot/internal/router/routing"
	"example.com/allot/schemas"
)

// inspector is Process.Inspect.
type inspector func(context.Context, func(*routing.Router)) error

// newRelay goes on from a stored mark of the cell's output topic.
func (c *cell) newRelay(link connect.Link, from replica.Bookmark) *relay.Relay {
	routed := func(ctx context.Context, origins []relay.Origin) ([]bool, error) {
		owned := make([]bool, len(origins))
		err := c.inspect(ctx, func(core *routing.Router) {
			for i, origin := range origins {
				owned[i] = core.Owns(c.Name, origin.App, origin.AllocatedAt)
			}
		})
		return owned, err
	}
	options := relay.Options{Cell: link, Front: c.options.Link, Routed: routed, Logger: c.troubles.logger}
	return relay.New(options, from)
}

// afterOutput holds a poll back until its ends' output is on the front, and adds how far the output is, for the journal.
func afterOutput(ctx context.Context, output *relay.Relay, p *poll) {
	if slices.ContainsFunc(p.records, isRoutedEnd) {
		output.CatchUp(ctx)
	}
	p.positions = slices.Concat(p.positions, output.Mark().Positions(schemas.TopicOutput))
}

func isRoutedEnd(record consumers.Record) bool {
	end, isEnd := record.Decision.(*schemas.End)
	return isEnd && end.Route != nil
}
