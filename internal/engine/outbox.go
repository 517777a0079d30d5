package engine

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"example.com/allot/aggregator"
	"example.com/allot/internal/client/consumers"
	"example.com/allot/internal/client/producers"
	"example.com/allot/internal/journal"
	"example.com/allot/scheduler"
	"example.com/allot/schemas"
)

const (
	// Rounds pause while this much is uncommitted or unpublished. It is room for two full rounds, one in
	// each stage. More would gain no speed, and every tenant's next decision has to wait behind it.
	maxBacklogBytes  = 12 << 20
	maxBacklogRounds = 256
	// recordBytes is roughly the size of an output record, apart from what it repeats of a request.
	recordBytes = 256
)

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
	piece *piece               // of a snapshot, which goes by itself
	// committed and published, unless nil, are closed once this and all before it has been through that stage.
	committed, published chan struct{}
	events               int
	weight               int64 // its part of the backlog
}

// outbox is the two stages that commit rounds and then publish them, both in order.
type outbox struct {
	options  Options
	journal  *journal.Writer
	producer *producers.Producer

	backlog             *semaphore.Weighted
	toCommit, toPublish chan outgoing
	// published is the last round whose output the broker has acknowledged.
	published atomic.Uint64
	delivery  delivery
	// onCommit hears where the input ends after each round that is committed.
	onCommit func([]consumers.Position)
	// onPublish hears of each round once it is published.
	onPublish func(*outgoing)
	// snapshotAt is where the last snapshot starts, and trimTo where the last complete one does.
	snapshotAt int64
	trimTo     latest[int64]
}

func newOutbox(options Options, writer *journal.Writer, past *progress) *outbox {
	o := &outbox{
		options: options, journal: writer, producer: producers.New(options.Link), trimTo: newLatest[int64](),
		backlog:  semaphore.NewWeighted(maxBacklogBytes),
		toCommit: make(chan outgoing, maxBacklogRounds), toPublish: make(chan outgoing, maxBacklogRounds),
	}
	o.published.Store(past.published)
	// A repeat must land in the partition of its first copy, or no consumer would drop it.
	for _, topic := range sequencedTopics() {
		if partitions, known := past.outputs[topic]; known {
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

// submit waits for room in the backlog. A round that is larger than all of it goes alone.
func (o *outbox) submit(ctx context.Context, p outgoing) error {
	size := p.records() * recordBytes
	for _, decision := range p.decisions {
		size += copiedBytes(decision)
	}
	if p.entry != nil {
		size += p.entry.Size()
	}
	o.delivery.began()
	// Every item weighs at least one place in the channels, so no send blocks.
	p.weight = int64(min(max(size, maxBacklogBytes/maxBacklogRounds), maxBacklogBytes))
	if err := o.backlog.Acquire(ctx, p.weight); err != nil {
		return err
	}
	o.toCommit <- p
	return nil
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

// flush waits until all that was submitted is published.
func (o *outbox) flush(ctx context.Context) error {
	if err := o.backlog.Acquire(ctx, maxBacklogBytes); err != nil {
		return err
	}
	o.backlog.Release(maxBacklogBytes)
	return nil
}

// close lets both stages end once they are through.
func (o *outbox) close() { close(o.toCommit) }

func (o *outbox) commit(ctx context.Context) error {
	defer close(o.toPublish)
	metrics := o.options.Metrics
	return takeAll(ctx, o.toCommit, func(waiting []outgoing) error {
		if err := o.store(ctx, waiting); err != nil {
			return fmt.Errorf("committing to %s: %w", o.options.Link.Name(schemas.TopicJournal), err)
		}
		for _, p := range waiting {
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
			if p.committed != nil {
				close(p.committed)
			}
			metrics.Unpublished.Add(float64(p.records()))
			o.toPublish <- p
		}
		return nil
	})
}

// store writes to the journal, with adjacent rounds as one entry.
func (o *outbox) store(ctx context.Context, waiting []outgoing) error {
	var rounds []*journal.Round
	for i, p := range waiting {
		if p.entry != nil {
			rounds = append(rounds, p.entry)
		}
		if len(rounds) > 0 && (p.piece != nil || i == len(waiting)-1) {
			began := time.Now()
			if err := o.journal.Commit(ctx, rounds...); err != nil {
				return err
			}
			o.options.Metrics.CommitSeconds.Observe(time.Since(began).Seconds())
			rounds = nil
		}
		if p.piece != nil {
			if err := o.storePiece(ctx, p.piece); err != nil {
				return err
			}
		}
	}
	return nil
}

func (o *outbox) publish(ctx context.Context) error {
	publisher := o.newPublisher()
	defer publisher.close()
	return takeAll(ctx, o.toPublish, func(waiting []outgoing) error {
		for i := range waiting {
			if err := publisher.add(ctx, &waiting[i].output); err != nil {
				return err
			}
		}
		if err := publisher.write(ctx); err != nil {
			return err
		}
		for _, p := range waiting {
			o.published.Store(p.round)
			o.onPublish(&p)
			o.delivery.ended()
			o.options.Metrics.Unpublished.Sub(float64(p.records()))
			o.backlog.Release(p.weight)
			if p.published != nil {
				close(p.published)
			}
		}
		return nil
	})
}

// takeAll hands over all that waits in queue, again and again, until it is closed.
func takeAll(ctx context.Context, queue <-chan outgoing, handle func([]outgoing) error) error {
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case first, open := <-queue:
			if !open {
				return nil
			}
			waiting := []outgoing{first}
			for range len(queue) {
				waiting = append(waiting, <-queue)
			}
			if err := handle(waiting); err != nil {
				return err
			}
		}
	}
}
