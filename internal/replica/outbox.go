package replica

import (
	"context"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/broker/connect"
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

// Item is a round, or a piece of a snapshot, that waits to be committed and published.
type Item[T any] struct {
	// Round is the number of this round, or else of the last one.
	Round uint64
	// Entry is nil if there is no round, or an earlier process committed it.
	Entry *journal.Round
	Piece *Piece
	// Output is what is to be published, and Bytes is about its size.
	Output T
	Bytes  int
	// Committed, unless nil, is closed once this and all before it is committed.
	Committed chan struct{}

	weight int64 // its part of the backlog
}

// Store is where an Outbox commits.
type Store struct {
	Link      connect.Link
	Logger    *slog.Logger
	Writer    *journal.Writer
	TrimDelay time.Duration
	// OnEntry hears how many seconds each commit of rounds took, and OnSnapshot of each complete snapshot.
	OnEntry    func(seconds float64)
	OnSnapshot func()
}

// Outbox is the two stages that commit rounds and then publish them, both in order, and the one that trims the journal.
type Outbox[T any] struct {
	store               Store
	backlog             *semaphore.Weighted
	toCommit, toPublish chan Item[T]
	published           atomic.Uint64
	// snapshotAt is where the last snapshot starts, and trimTo where the last complete one does.
	snapshotAt int64
	trimTo     Latest[int64]
}

// NewOutbox returns an Outbox for a journal whose output is published up to a round.
func NewOutbox[T any](store Store, published uint64) *Outbox[T] {
	o := &Outbox[T]{
		store: store, trimTo: NewLatest[int64](), backlog: semaphore.NewWeighted(maxBacklogBytes),
		toCommit: make(chan Item[T], maxBacklogRounds), toPublish: make(chan Item[T], maxBacklogRounds),
	}
	o.published.Store(published)
	return o
}

// Published is the last round whose output the broker has acknowledged.
func (o *Outbox[T]) Published() uint64 { return o.published.Load() }

// Inherit has the journal trimmed up to an earlier leader's snapshot, since that one may have died first. Call it before Submit.
func (o *Outbox[T]) Inherit(last journal.Mark) {
	if last.Offset > 0 {
		o.trimTo.Put(last.Offset)
	}
}

// Submit waits for room in the backlog. A round that is larger than all of it goes alone.
func (o *Outbox[T]) Submit(ctx context.Context, item Item[T]) error {
	size := item.Bytes
	if item.Entry != nil {
		size += item.Entry.Size()
	}
	// Every item weighs at least one place in the channels, so no send blocks.
	item.weight = int64(min(max(size, maxBacklogBytes/maxBacklogRounds), maxBacklogBytes))
	if err := o.backlog.Acquire(ctx, item.weight); err != nil {
		return err
	}
	o.toCommit <- item
	return nil
}

// Flush waits until all that was submitted is published.
func (o *Outbox[T]) Flush(ctx context.Context) error {
	if err := o.backlog.Acquire(ctx, maxBacklogBytes); err != nil {
		return err
	}
	o.backlog.Release(maxBacklogBytes)
	return nil
}

// Close lets Commit and Publish end once they are through.
func (o *Outbox[T]) Close() { close(o.toCommit) }

// Commit is the first stage. It tells committed of each item.
func (o *Outbox[T]) Commit(ctx context.Context, committed func(*Item[T])) error {
	defer close(o.toPublish)
	return takeAll(ctx, o.toCommit, func(waiting []Item[T]) error {
		if err := o.write(ctx, waiting); err != nil {
			return fmt.Errorf("committing to %s: %w", o.store.Link.Name(schemas.TopicJournal), err)
		}
		for i := range waiting {
			item := &waiting[i]
			committed(item)
			if item.Committed != nil {
				close(item.Committed)
			}
			o.toPublish <- *item
		}
		return nil
	})
}

// write stores adjacent rounds as one entry.
func (o *Outbox[T]) write(ctx context.Context, waiting []Item[T]) error {
	var rounds []*journal.Round
	for i, item := range waiting {
		if item.Entry != nil {
			rounds = append(rounds, item.Entry)
		}
		if len(rounds) > 0 && (item.Piece != nil || i == len(waiting)-1) {
			began := time.Now()
			if err := o.store.Writer.Commit(ctx, rounds...); err != nil {
				return err
			}
			o.store.OnEntry(time.Since(began).Seconds())
			rounds = nil
		}
		if item.Piece != nil {
			if err := o.writePiece(ctx, item.Piece); err != nil {
				return err
			}
		}
	}
	return nil
}

func (o *Outbox[T]) writePiece(ctx context.Context, p *Piece) (err error) {
	if p.sum != nil {
		o.snapshotAt, err = o.store.Writer.StartSnapshot(ctx, p.sum)
		return err
	}
	if err := o.store.Writer.AddPiece(ctx, p.data, p.last); err != nil || !p.last {
		return err
	}
	o.store.OnSnapshot()
	o.store.Logger.Info("wrote a snapshot", "offset", o.snapshotAt)
	o.trimTo.Put(o.snapshotAt)
	return nil
}

// Publish is the second stage. It has write publish all the items that wait, and then tells published of each.
func (o *Outbox[T]) Publish(ctx context.Context, write func([]Item[T]) error, published func(*Item[T])) error {
	return takeAll(ctx, o.toPublish, func(waiting []Item[T]) error {
		if err := write(waiting); err != nil {
			return err
		}
		for i := range waiting {
			item := &waiting[i]
			o.published.Store(item.Round)
			published(item)
			o.backlog.Release(item.weight)
			if item.Piece != nil && item.Piece.published != nil {
				close(item.Piece.published)
			}
		}
		return nil
	})
}

// Trim deletes what complete snapshots replace, until ctx ends. A failure costs only room, and the next snapshot makes up for it.
func (o *Outbox[T]) Trim(ctx context.Context) {
	link := o.store.Link
	for link.Trimmer != nil {
		select {
		case <-ctx.Done():
			return
		case offset := <-o.trimTo:
			retry.Pause(ctx, o.store.TrimDelay)
			if ctx.Err() != nil {
				break
			}
			if err := link.Trimmer.Trim(ctx, JournalAt(link, offset)); err != nil && ctx.Err() == nil {
				o.store.Logger.Warn("could not trim the journal", "error", err)
			}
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
