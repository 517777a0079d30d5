package router

import (
	"context"

	"example.com/allot/internal/replica"
	"example.com/allot/internal/router/routing"
	"example.com/allot/schemas"
)

// rollupBytes is roughly the size of one.
const rollupBytes = 512

// output is what one round sends.
type output struct {
	results  []routing.Record
	invalids []schemas.Invalid
	rollups  []schemas.Rollup
	forwards []routing.Forward
	// to has the connections that have been given all earlier forwards. Any other cell's are left for its next connection.
	to     map[string]*cell
	events int
}

type item = replica.Item[output]

func (o output) Repeatable() bool { return len(o.results)+len(o.invalids) > 0 }

func (o output) Count() replica.Count {
	return replica.Count{Events: o.events, Decisions: len(o.results), Rollups: len(o.rollups), Invalids: len(o.invalids)}
}

// Size leaves the forwards out, since a cell must not hold up a round.
func (o output) Size() int {
	size := len(o.rollups) * rollupBytes
	for _, result := range o.results {
		size += len(result.Value)
	}
	return size
}

// sendForwards hands those of a committed round to the cells' writers.
func sendForwards(committed *item) {
	out := &committed.Output
	for i := range out.forwards {
		forward := &out.forwards[i]
		if to := out.to[forward.Cell]; to != nil {
			to.send(forward)
		}
	}
}

// publish is the stage that writes to the front.
func publish(ctx context.Context, out *replica.Outbox[output], p *replica.Publisher) error {
	return out.Publish(ctx, func(waiting []*item) error {
		for _, next := range waiting {
			for _, result := range next.Output.results {
				if err := p.Add(ctx, schemas.TopicResults, result.Key, result.Value); err != nil {
					return err
				}
			}
			if err := p.AddReports(ctx, next.Output.rollups, next.Output.invalids); err != nil {
				return err
			}
		}
		return p.Write(ctx)
	})
}
