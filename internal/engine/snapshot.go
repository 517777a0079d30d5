package engine

import (
	"context"

	"example.com/allot/internal/journal"
	"example.com/allot/internal/replica"
)

// considerSnapshot begins a snapshot of the state after this round, if one is due.
func (l *loop) considerSnapshot(ctx context.Context, round *journal.Round) error {
	due := l.snapshots.Count(round)
	if !due {
		return nil
	}
	failure := l.survive("a snapshot", func() { l.taking = l.sched.BeginSnapshot() })
	if failure != nil {
		return nil //nolint:nilerr // rounds can go on without one
	}
	return l.submitPiece(ctx, l.snapshots.Start(l.Sum(round.Seq)))
}

func (l *loop) continueSnapshot(ctx context.Context) error {
	var data []byte
	var last bool
	failure := l.survive("a snapshot", func() { data, last = l.taking.Next(l.options.Sizes.PieceBytes) })
	if last || failure != nil {
		l.taking = nil
	}
	if failure != nil {
		l.snapshots.Abandon()
		return nil //nolint:nilerr // rounds can go on without one
	}
	return l.submitPiece(ctx, l.snapshots.Add(data, last))
}

func (l *loop) submitPiece(ctx context.Context, p *replica.Piece) error {
	return l.out.submit(ctx, outgoing{output: output{round: l.LastRound}, piece: p})
}
