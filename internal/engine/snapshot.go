package engine

import (
	"cmp"
	"context"
	"time"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/journal"
	"example.com/allot/internal/retry"
	"example.com/allot/scheduler"
	"example.com/allot/schemas"
)

// The next snapshot waits until the rounds since the last take snapshotRatio times its size.
const snapshotRatio = 2

// snapshots is the loop's account of the last snapshot, which may be unfinished.
type snapshots struct {
	journal.Mark
	taking *scheduler.Snapshot
	// next is closed when the next piece is due: once all before it is published. So one
	// piece at most stands before a round, and a complete snapshot leaves no output out.
	next chan struct{}
}

// piece is one part of a snapshot. The first has the summary of the rounds so far, and each other has some of the scheduler's state.
type piece struct {
	sum  *journal.Round
	data []byte
	last bool
}

func newSnapshots(last journal.Mark, now schemas.Time) snapshots {
	last.Time = cmp.Or(last.Time, now)
	return snapshots{Mark: last}
}

// considerSnapshot begins a snapshot of the state after this round, if one is due.
func (l *loop) considerSnapshot(ctx context.Context, round *journal.Round) error {
	s, sizes := &l.snapshots, l.options.Sizes
	s.Growth += round.Size()
	grown := s.Growth >= max(sizes.SnapshotBytes, snapshotRatio*s.Bytes)
	old := time.Duration(round.Time-s.Time)*time.Millisecond >= sizes.SnapshotAge
	if s.taking != nil || !grown && !old {
		return nil
	}
	s.Mark = journal.Mark{Time: round.Time}
	failure := l.survive("a snapshot", func() { s.taking = l.sched.BeginSnapshot() })
	if failure != nil {
		return nil //nolint:nilerr // rounds can go on without one
	}
	return l.submitPiece(ctx, &piece{sum: l.sum(round.Seq)})
}

func (l *loop) continueSnapshot(ctx context.Context) error {
	s, p := &l.snapshots, &piece{}
	failure := l.survive("a snapshot", func() { p.data, p.last = s.taking.Next(l.options.Sizes.PieceBytes) })
	s.Bytes += len(p.data)
	if p.last || failure != nil {
		s.taking, s.next = nil, nil
	}
	if failure != nil {
		return nil //nolint:nilerr // readers ignore what was written of it
	}
	return l.submitPiece(ctx, p)
}

func (l *loop) submitPiece(ctx context.Context, p *piece) error {
	if !p.last {
		l.snapshots.next = make(chan struct{})
	}
	return l.out.submit(ctx, outgoing{output: output{round: l.lastRound}, piece: p, published: l.snapshots.next})
}

func (o *outbox) storePiece(ctx context.Context, p *piece) (err error) {
	if p.sum != nil {
		o.snapshotAt, err = o.journal.StartSnapshot(ctx, p.sum)
		return err
	}
	if err := o.journal.AddPiece(ctx, p.data, p.last); err != nil || !p.last {
		return err
	}
	o.options.Metrics.Snapshots.Inc()
	o.options.Logger.Info("wrote a snapshot", "offset", o.snapshotAt)
	o.trimTo.put(o.snapshotAt)
	return nil
}

// trim deletes what complete snapshots replace. A failure costs only room, and the next snapshot makes up for it.
func (o *outbox) trim(ctx context.Context) error {
	link := o.options.Link
	for link.Trimmer != nil {
		select {
		case <-ctx.Done():
			return nil
		case offset := <-o.trimTo:
			retry.Pause(ctx, o.options.Sizes.TrimDelay)
			if ctx.Err() != nil {
				break
			}
			if err := link.Trimmer.Trim(ctx, journalAt(o.options, offset)); err != nil && ctx.Err() == nil {
				o.options.Logger.Warn("could not trim the journal", "error", err)
			}
		}
	}
	return nil
}

func journalAt(o Options, offset int64) broker.Position {
	return broker.Position{Partition: broker.Partition{Topic: o.Link.Name(schemas.TopicJournal)}, Offset: offset}
}
