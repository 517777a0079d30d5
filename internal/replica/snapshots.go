package replica

import (
	"cmp"
	"context"
	"time"

	"example.com/allot/internal/journal"
)

// DefaultPieceBytes is the default of Sizes.PieceBytes.
const DefaultPieceBytes = 256 << 10

// The next snapshot waits until the rounds since the last take snapshotRatio times its size.
const snapshotRatio = 2

// Sizes shape the journal. One that is 0 has its default.
type Sizes struct {
	// A snapshot is due once the rounds since the last take SnapshotBytes and also
	// twice its size, or once it is SnapshotAge old.
	SnapshotBytes int
	SnapshotAge   time.Duration
	// PieceBytes is how much of a snapshot is taken between two rounds.
	PieceBytes int
	// PartBytes is the most that one record holds of an entry.
	PartBytes int
	// TrimDelay gives standbys time to read past what a snapshot replaces.
	TrimDelay time.Duration
}

// WithDefaults fills in the sizes that are 0.
func (s Sizes) WithDefaults() Sizes {
	s.SnapshotBytes, s.SnapshotAge = cmp.Or(s.SnapshotBytes, 8<<20), cmp.Or(s.SnapshotAge, time.Hour)
	s.PieceBytes, s.TrimDelay = cmp.Or(s.PieceBytes, DefaultPieceBytes), cmp.Or(s.TrimDelay, 5*time.Second)
	return s
}

// snapshots is a leader's account of the last snapshot, which may be unfinished.
type snapshots struct {
	mark journal.Mark
	// These are nil unless one is under way. due is closed once its last piece so far is published.
	next func(size int) (piece []byte, last bool)
	due  chan struct{}
}

// piece is one part of a snapshot. The first has the sum of the rounds so far, and each other has some of the state.
type piece struct {
	sum       *journal.Round
	data      []byte
	last      bool
	published chan struct{}
}

// ConsiderSnapshot counts the round that was just recorded, and begins a snapshot of the state after it if one is due.
func (l *Leader[O]) ConsiderSnapshot(ctx context.Context, round *journal.Round) error {
	s, sizes := &l.snapshots, l.options.Sizes
	s.mark.Growth += round.Size()
	grown := s.mark.Growth >= max(sizes.SnapshotBytes, snapshotRatio*s.mark.Bytes)
	old := time.Duration(round.Time-s.mark.Time)*time.Millisecond >= sizes.SnapshotAge
	if s.next != nil || !grown && !old {
		return nil
	}
	s.mark = journal.Mark{Time: round.Time}
	begun := l.survives(func() { s.next = l.past.state.BeginSnapshot() })
	if !begun {
		return nil
	}
	sum := l.past.Sum(round.Seq)
	sum.Router = round.Router
	return l.submitPiece(ctx, &piece{sum: sum})
}

// PieceDue is closed when it is time for ContinueSnapshot: once all before the next piece is published.
// So one piece at most stands before a round, and a complete snapshot leaves no output out.
func (l *Leader[O]) PieceDue() <-chan struct{} { return l.snapshots.due }

// ContinueSnapshot takes the next piece.
func (l *Leader[O]) ContinueSnapshot(ctx context.Context) error {
	s, p := &l.snapshots, &piece{}
	taken := l.survives(func() { p.data, p.last = s.next(l.options.Sizes.PieceBytes) })
	if p.last || !taken {
		s.next, s.due = nil, nil
	}
	if !taken { // Readers ignore what was written of the snapshot.
		return nil
	}
	s.mark.Bytes += len(p.data)
	return l.submitPiece(ctx, p)
}

func (l *Leader[O]) submitPiece(ctx context.Context, p *piece) error {
	if !p.last {
		p.published = make(chan struct{})
		l.snapshots.due = p.published
	}
	return l.submit(ctx, Item[O]{Round: l.past.LastRound, piece: p})
}

func (l *Leader[O]) survives(step func()) bool {
	if l.options.Survive != nil {
		return l.options.Survive("a snapshot", step) == nil
	}
	step()
	return true
}
