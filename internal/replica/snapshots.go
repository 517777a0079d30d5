package replica

import (
	"cmp"
	"time"

	"example.com/allot/internal/journal"
	"example.com/allot/schemas"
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

// Snapshots is a leader's account of the last snapshot, which may be unfinished.
type Snapshots struct {
	sizes Sizes
	mark  journal.Mark
	// next is nil unless a snapshot is under way.
	next chan struct{}
}

// Piece is one part of a snapshot. The first has the summary of the rounds so far, and each other has some of the state.
type Piece struct {
	sum       *journal.Round
	data      []byte
	last      bool
	published chan struct{}
}

// NewSnapshots goes on from the last snapshot in the journal.
func NewSnapshots(sizes Sizes, last journal.Mark, now schemas.Time) Snapshots {
	last.Time = cmp.Or(last.Time, now)
	return Snapshots{sizes: sizes, mark: last}
}

// Count counts a round, and reports whether a snapshot of the state after it is due. If so, the count starts again.
func (s *Snapshots) Count(round *journal.Round) (due bool) {
	m := &s.mark
	m.Growth += round.Size()
	grown := m.Growth >= max(s.sizes.SnapshotBytes, snapshotRatio*m.Bytes)
	old := time.Duration(round.Time-m.Time)*time.Millisecond >= s.sizes.SnapshotAge
	if s.next != nil || !grown && !old {
		return false
	}
	s.mark = journal.Mark{Time: round.Time}
	return true
}

// Start returns the first piece.
func (s *Snapshots) Start(sum *journal.Round) *Piece {
	s.next = make(chan struct{})
	return &Piece{sum: sum, published: s.next}
}

// Next is closed when the next piece is due: once all before it is published. So one
// piece at most stands before a round, and a complete snapshot leaves no output out.
func (s *Snapshots) Next() <-chan struct{} { return s.next }

// Add returns a further piece.
func (s *Snapshots) Add(data []byte, last bool) *Piece {
	s.mark.Bytes += len(data)
	s.next = nil
	if !last {
		s.next = make(chan struct{})
	}
	return &Piece{data: data, last: last, published: s.next}
}

// Abandon gives up the snapshot. Readers ignore what was written of it.
func (s *Snapshots) Abandon() { s.next = nil }
