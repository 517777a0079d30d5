package journal

import (
	"fmt"

	"example.com/allot/schemas"
)

// Snapshot stands for all the rounds up to one, whose output has been published.
type Snapshot struct {
	// Sum is that round without effects, and with every input, output and file so far.
	Sum Round
	// Pieces are the scheduler's.
	Pieces [][]byte
}

// Mark describes a complete snapshot or, with an Offset of 0, the journal's beginning.
type Mark struct {
	// Offset is that of its first record, below which the journal may be trimmed.
	Offset int64
	Time   schemas.Time
	// Bytes is its size, and Growth that of the rounds since.
	Bytes, Growth int
}

// draft is a snapshot whose last piece has not been read. Only a Reader that
// needs it keeps its pieces, and the rounds that lie among them.
type draft struct {
	Snapshot
	mark   Mark
	rounds []Round
}

// LastSnapshot describes the last complete snapshot that has been read.
func (r *Reader) LastSnapshot() Mark { return r.mark }

func (r *Reader) startDraft(offset int64, sum []Round) error {
	if len(sum) != 1 {
		return fmt.Errorf("%w: a snapshot's start is malformed", ErrCorrupt)
	}
	if !r.seeking && sum[0].Number != r.lastRound {
		return fmt.Errorf("%w: a snapshot of round %d follows round %d", ErrCorrupt, sum[0].Number, r.lastRound)
	}
	r.draft = &draft{Snapshot: Snapshot{Sum: sum[0]}, mark: Mark{Offset: offset, Time: sum[0].Time}}
	return nil
}

func (r *Reader) takePiece(e entry) error {
	d := r.draft
	if d == nil {
		return fmt.Errorf("%w: a piece belongs to no snapshot", ErrCorrupt)
	}
	d.mark.Bytes += len(e.data)
	if r.seeking {
		d.Pieces = append(d.Pieces, e.data)
	}
	if e.kind != kindLastPiece {
		return nil
	}
	r.mark, r.draft = d.mark, nil
	if !r.seeking {
		return nil
	}
	if err := r.state.Restore(d.Snapshot); err != nil {
		return fmt.Errorf("the snapshot of round %d: %w", d.Sum.Number, err)
	}
	r.seeking, r.lastRound = false, d.Sum.Number
	for _, round := range d.rounds {
		if err := r.apply(round); err != nil {
			return err
		}
	}
	return nil
}
