package engine

import (
	"context"

	"example.com/allot/aggregator"
	"example.com/allot/internal/client/consumers"
	"example.com/allot/internal/client/producers"
	"example.com/allot/internal/journal"
	"example.com/allot/internal/replica"
	"example.com/allot/scheduler"
	"example.com/allot/schemas"
)

// recordBytes is roughly the size of an output record, apart from what it repeats of a request.
const recordBytes = 256

// output is what one round publishes.
type output struct {
	round     uint64
	decisions []schemas.Decision
	rollups   []schemas.Rollup
	invalids  []schemas.Invalid
}

// newOutput holds what a recovery can give again: all but the periodic rollups.
func newOutput(round *journal.Round, result scheduler.Result) output {
	return output{round.Number, result.Decisions, result.Finals, round.Invalids}
}

func (o *output) records() int { return len(o.decisions) + len(o.rollups) + len(o.invalids) }

// outgoing is a round, or a piece of a snapshot, that waits to be committed and published.
type outgoing struct {
	output
	entry *journal.Round       // nil if an earlier process committed it
	read  []consumers.Position // where the input ends after entry
	view  *aggregator.View     // nil between checkpoints
	piece *replica.Piece       // of a snapshot, which goes by itself
	// committed, unless nil, is closed once this and all before it is committed.
	committed chan struct{}
	events    int
}

type item = replica.Item[outgoing]

// outbox is the two stages that commit rounds and then publish them, both in order.
type outbox struct {
	*replica.Outbox[outgoing]
	options  Options
	producer *producers.Producer
	delivery delivery
	// onCommit hears where the input ends after each round that is committed.
	onCommit func([]consumers.Position)
	// onPublish hears of each round once it is published.
	onPublish func(*outgoing)
}

func newOutbox(options Options, writer *journal.Writer, past *replica.Progress) *outbox {
	store := replica.Store{
		Link: options.Link, Logger: options.Logger, Writer: writer, TrimDelay: options.Sizes.TrimDelay,
		OnEntry: options.Metrics.CommitSeconds.Observe, OnSnapshot: options.Metrics.Snapshots.Inc,
	}
	o := &outbox{Outbox: replica.NewOutbox[outgoing](store, past.Published), options: options, producer: producers.New(options.Link)}
	// A repeat must land in the partition of its first copy, or no consumer would drop it.
	for _, topic := range sequencedTopics() {
		if partitions, known := past.Outputs[topic]; known {
			o.producer.Pin(topic, partitions)
		}
	}
	o.producer.Oversized = o.leaveOut
	return o
}

// leaveOut drops a rollup that is too large for its topic: a user can swell an app's, and that must not stop the decisions.
func (o *outbox) leaveOut(topic schemas.Topic, key string, err error) bool {
	if topic != schemas.TopicMetrics {
		return false
	}
	o.options.Logger.Warn("leaving out a rollup", "key", key, "error", err)
	return true
}

// submit waits for room in the backlog.
func (o *outbox) submit(ctx context.Context, p outgoing) error {
	size := p.records() * recordBytes
	for _, decision := range p.decisions {
		size += copiedBytes(decision)
	}
	o.delivery.began()
	return o.Submit(ctx, item{Round: p.round, Entry: p.entry, Piece: p.piece, Output: p, Bytes: size, Committed: p.committed})
}

// copiedBytes is what a decision repeats of its request. The rest of it is small, or was in the round's input.
func copiedBytes(decision schemas.Decision) int {
	switch d := decision.(type) {
	case *schemas.Allocate:
		return len(d.Payload) + schemas.EncodedSize(d.Meta)
	case *schemas.End:
		return schemas.EncodedSize(d.Tags) + schemas.EncodedSize(d.Meta)
	case *schemas.Done:
		return schemas.EncodedSize(d.Tags) + schemas.EncodedSize(d.Meta)
	}
	return 0
}

func (o *outbox) commit(ctx context.Context) error {
	metrics := o.options.Metrics
	return o.Commit(ctx, func(committed *item) {
		p := &committed.Output
		if p.entry != nil {
			o.onCommit(p.read)
			metrics.JournalRound.Set(float64(p.round))
			metrics.Events.Add(float64(p.events))
			metrics.Invalid.Add(float64(len(p.invalids)))
			metrics.Decisions.Add(float64(len(p.decisions)))
			metrics.Rejected.Add(float64(metrics.Refusals.Note(p.round, p.entry.Time, p.decisions, p.invalids)))
		}
		metrics.NoteFinals(p.rollups)
		if p.view != nil {
			metrics.Show(p.view)
		}
		metrics.Unpublished.Add(float64(p.records()))
	})
}

func (o *outbox) publish(ctx context.Context) error {
	publisher := o.newPublisher()
	defer publisher.close()
	write := func(waiting []item) error {
		for i := range waiting {
			if err := publisher.add(ctx, &waiting[i].Output.output); err != nil {
				return err
			}
		}
		return publisher.write(ctx)
	}
	return o.Publish(ctx, write, func(published *item) {
		o.onPublish(&published.Output)
		o.delivery.ended()
		o.options.Metrics.Unpublished.Sub(float64(published.Output.records()))
	})
}
