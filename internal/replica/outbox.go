package replica

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/broker/connect"
	"example.com/allot/internal/copies"
	"example.com/allot/internal/journal"
	"example.com/allot/internal/retry"
	"example.com/allot/schemas"
)

const (
	// Rounds pause while this much is uncommitted or unpublished. It is room for two full rounds, one in
	// each stage. More would gain no speed, and every tenant's next decision has to wait behind it.
	maxBacklogBytes  = 12 << 20
	maxBacklogRounds = 256
)

// Output is what one round publishes.
type Output interface {
	Count() Count
	// Size is about its length in bytes, once it is encoded.
	Size() int
	// Repeatable reports whether there is anything that a new leader would publish again.
	Repeatable() bool
}

// Count has the number of events that a round took, and of the records that it publishes.
type Count struct{ Events, Decisions, Rollups, Invalids int }

// Item is a round, or a piece of a snapshot, that waits to be committed and published.
type Item[O Output] struct {
	// Round is the number of this round, or else of the last one.
	Round uint64
	// Entry is nil if there is no round, or an earlier process committed it.
	Entry  *journal.Round
	Output O

	piece *piece
	// committed, unless nil, is closed once this and all before it is committed.
	committed chan struct{}
	// weight is its part of the backlog.
	weight int64
}

// Outbox is the two stages that commit rounds and then publish them, both in order, and the work that follows them.
type Outbox[O Output] struct {
	link                connect.Link
	options             LeaderOptions
	copier              *copies.Copier
	backlog             *semaphore.Weighted
	toCommit, toPublish chan *Item[O]
	// published is the last round whose output the broker has acknowledged.
	published atomic.Uint64
	// snapshotAt is where the last snapshot starts, and trimTo where the last complete one does.
	snapshotAt int64
	trimTo     Latest[int64]

	mu sync.Mutex
	// submitted has the time of each item that is not yet through, oldest first.
	submitted []time.Time
}

func newOutbox[O Output](link connect.Link, options LeaderOptions, copier *copies.Copier, published uint64) *Outbox[O] {
	o := &Outbox[O]{
		link: link, options: options, copier: copier, trimTo: NewLatest[int64](), backlog: semaphore.NewWeighted(maxBacklogBytes),
		toCommit: make(chan *Item[O], maxBacklogRounds), toPublish: make(chan *Item[O], maxBacklogRounds),
	}
	o.published.Store(published)
	return o
}

// submit waits for room in the backlog. A round that is larger than all of it goes alone.
func (o *Outbox[O]) submit(ctx context.Context, item Item[O]) error {
	o.mu.Lock()
	o.submitted = append(o.submitted, time.Now())
	o.mu.Unlock()

	size := item.Output.Size()
	if item.Entry != nil {
		size += item.Entry.Size()
	}
	// Every item weighs at least one place in the channels, so no send blocks.
	item.weight = int64(min(max(size, maxBacklogBytes/maxBacklogRounds), maxBacklogBytes))
	if err := o.backlog.Acquire(ctx, item.weight); err != nil {
		return err
	}
	o.toCommit <- &item
	return nil
}

// Oldest says since when the oldest item that is not yet published has waited. It is safe for concurrent use.
func (o *Outbox[O]) Oldest() (since time.Time, waiting bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if len(o.submitted) == 0 {
		return time.Time{}, false
	}
	return o.submitted[0], true
}

// flush waits until all that was submitted is published.
func (o *Outbox[O]) flush(ctx context.Context) error {
	if err := o.backlog.Acquire(ctx, maxBacklogBytes); err != nil {
		return err
	}
	o.backlog.Release(maxBacklogBytes)
	return nil
}

// Close lets Commit and Publish end once they are through.
func (o *Outbox[O]) Close() { close(o.toCommit) }

// Commit is the first stage. It tells committed of each item.
func (o *Outbox[O]) Commit(ctx context.Context, committed func(*Item[O])) error {
	defer close(o.toPublish)
	return takeAll(ctx, o.toCommit, func(waiting []*Item[O]) error {
		if err := o.write(ctx, waiting); err != nil {
			return fmt.Errorf("committing to %s: %w", o.link.Name(schemas.TopicJournal), err)
		}
		for _, item := range waiting {
			committed(item)
			if item.Entry != nil {
				o.options.Metrics.noteRound(item.Round, item.Output.Count())
			}
			if item.committed != nil {
				close(item.committed)
			}
			o.toPublish <- item
		}
		return nil
	})
}

// write stores adjacent rounds as one entry.
func (o *Outbox[O]) write(ctx context.Context, waiting []*Item[O]) error {
	var rounds []*journal.Round
	for i, item := range waiting {
		if item.Entry != nil {
			rounds = append(rounds, item.Entry)
		}
		if len(rounds) > 0 && (item.piece != nil || i == len(waiting)-1) {
			began := time.Now()
			if err := o.options.Writer.Commit(ctx, rounds...); err != nil {
				return err
			}
			o.options.Metrics.CommitSeconds.Observe(time.Since(began).Seconds())
			rounds = nil
		}
		if item.piece != nil {
			if err := o.writePiece(ctx, item.piece); err != nil {
				return err
			}
		}
	}
	return nil
}

func (o *Outbox[O]) writePiece(ctx context.Context, p *piece) (err error) {
	if p.sum != nil {
		o.snapshotAt, err = o.options.Writer.StartSnapshot(ctx, p.sum)
		return err
	}
	if err := o.options.Writer.AddPiece(ctx, p.data, p.last); err != nil || !p.last {
		return err
	}
	o.options.Metrics.Snapshots.Inc()
	o.options.Logger.Info("wrote a snapshot", "offset", o.snapshotAt)
	o.trimTo.Put(o.snapshotAt)
	return nil
}

// Publish is the second stage. It has write publish all the items that wait.
func (o *Outbox[O]) Publish(ctx context.Context, write func([]*Item[O]) error) error {
	return takeAll(ctx, o.toPublish, func(waiting []*Item[O]) error {
		if err := write(waiting); err != nil {
			return err
		}
		for _, item := range waiting {
			o.published.Store(item.Round)
			if item.Entry != nil {
				o.copier.Published(item.Entry.Seq, item.Entry.Time, item.Output.Count().copiedTopics()...)
			}
			o.mu.Lock()
			o.submitted = o.submitted[1:]
			o.mu.Unlock()
			o.backlog.Release(item.weight)
			if item.piece != nil && !item.piece.last {
				close(item.piece.published)
			}
		}
		return nil
	})
}

// copiedTopics lists the topics that the records may be on, of those that sources have copies of.
func (c Count) copiedTopics() (topics []schemas.Topic) {
	if c.Decisions > 0 {
		topics = append(topics, schemas.TopicResults)
	}
	if c.Rollups > 0 {
		topics = append(topics, schemas.TopicMetrics)
	}
	if c.Invalids > 0 {
		topics = append(topics, schemas.TopicRejects)
	}
	return topics
}

// FollowUp copies for the sources and trims the journal, until ctx ends. It outlasts every failure.
func (o *Outbox[O]) FollowUp(ctx context.Context) {
	var group sync.WaitGroup
	defer group.Wait()
	group.Go(func() { o.copier.Run(ctx) })
	if o.link.Trimmer != nil {
		o.trim(ctx)
	}
}

// trim deletes what complete snapshots replace. A failure costs only room, and the next snapshot makes up for it.
func (o *Outbox[O]) trim(ctx context.Context) {
	for {
		var offset int64
		select {
		case offset = <-o.trimTo:
			retry.Pause(ctx, o.options.Sizes.TrimDelay)
		case <-ctx.Done():
		}
		if ctx.Err() != nil {
			return
		}
		err := o.link.Trimmer.Trim(ctx, JournalAt(o.link, offset))
		if err != nil && ctx.Err() == nil {
			o.options.Logger.Warn("could not trim the journal", "error", err)
		}
	}
}

// JournalAt is a position in the journal.
func JournalAt(link connect.Link, offset int64) broker.Position {
	return broker.Position{Partition: broker.Partition{Topic: link.Name(schemas.TopicJournal)}, Offset: offset}
}

// takeAll hands over all that waits in queue, again and again, until it is closed.
func takeAll[T any](ctx context.Context, queue <-chan T, handle func([]T) error) error {
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case first, open := <-queue:
			if !open {
				return nil
			}
			waiting := []T{first}
			for range len(queue) {
				waiting = append(waiting, <-queue)
			}
			if err := handle(waiting); err != nil {
				return err
			}
		}
	}
}
