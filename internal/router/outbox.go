package router

import (
	"context"

	"example.com/allot/internal/client/producers"
	"example.com/allot/internal/copies"
	"example.com/allot/internal/journal"
	"example.com/allot/internal/replica"
	"example.com/allot/internal/router/routing"
	"example.com/allot/schemas"
)

// recordBytes is roughly the size of a rollup.
const recordBytes = 512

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

// repeatable reports whether there is anything that a new leader would publish again.
func (o *output) repeatable() bool { return len(o.results)+len(o.invalids) > 0 }

// outbox is the stages that commit rounds, and then send what they hold.
type outbox struct {
	*replica.Outbox[output]
	options  Options
	producer *producers.Producer
	copier   *copies.Copier
}

func newOutbox(o Options, writer *journal.Writer, published uint64, copier *copies.Copier) *outbox {
	store := replica.Store{
		Link: o.Link, Logger: o.Logger, Writer: writer, TrimDelay: o.Sizes.TrimDelay,
		OnEntry: o.Metrics.CommitSeconds.Observe, OnSnapshot: o.Metrics.Snapshots.Inc,
	}
	out := &outbox{Outbox: replica.NewOutbox[output](store, published), options: o, producer: producers.New(o.Link), copier: copier}
	out.producer.Oversized = out.leaveOut
	return out
}

// leaveOut drops a rollup that is too large for its topic, since that must not stop the results.
func (o *outbox) leaveOut(topic schemas.Topic, key string, err error) bool {
	if topic != schemas.TopicMetrics {
		return false
	}
	o.options.Logger.Warn("leaving out a rollup", "key", key, "error", err)
	return true
}

// submit waits for room in the backlog, in which forwards do not count: a cell must not hold up a round.
func (o *outbox) submit(ctx context.Context, next item) error {
	next.Bytes = len(next.Output.rollups) * recordBytes
	for _, result := range next.Output.results {
		next.Bytes += len(result.Value)
	}
	return o.Submit(ctx, next)
}

// commit hands forwards to the cells' writers as soon as they are committed.
func (o *outbox) commit(ctx context.Context) error {
	metrics := o.options.Metrics
	return o.Commit(ctx, func(committed *item) {
		out := &committed.Output
		for rest := out.forwards; len(rest) > 0; {
			run := 1
			for run < len(rest) && rest[run].Cell == rest[0].Cell {
				run++
			}
			if to := out.to[rest[0].Cell]; to != nil {
				to.send(rest[:run])
			}
			rest = rest[run:]
		}
		if committed.Entry != nil {
			metrics.JournalRound.Set(float64(committed.Round))
			metrics.Events.Add(float64(out.events))
			metrics.Invalid.Add(float64(len(out.invalids)))
			metrics.Decisions.Add(float64(len(out.results)))
		}
	})
}

func (o *outbox) publish(ctx context.Context) error {
	var batch producers.Batch
	write := func(waiting []item) error {
		for i := range waiting {
			if err := o.add(&batch, &waiting[i].Output); err != nil {
				return err
			}
		}
		return o.producer.Write(ctx, &batch)
	}
	return o.Publish(ctx, write, func(published *item) {
		out := &published.Output
		replica.TellCopier(o.copier, published.Entry, len(out.results), len(out.rollups), len(out.invalids))
	})
}

func (o *outbox) add(batch *producers.Batch, out *output) error {
	for _, result := range out.results {
		if err := batch.AddKeyed(schemas.TopicResults, result.Key, result.Value); err != nil {
			return err
		}
	}
	for _, rollup := range out.rollups {
		if err := batch.AddRollup(rollup); err != nil {
			o.leaveOut(schemas.TopicMetrics, schemas.RollupKey(rollup), err)
		}
	}
	for _, invalid := range out.invalids {
		if err := batch.AddInvalid(invalid); err != nil {
			return err
		}
	}
	return nil
}
