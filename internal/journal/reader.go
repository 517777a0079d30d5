package journal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/retry"
)

// State is what a Reader builds. An error from it ends the reading.
type State interface {
	// Restore comes first, and only if the journal has been trimmed.
	Restore(Snapshot) error
	Apply(Round) error
}

// Reader hands over the committed rounds in order, and can follow a journal that grows.
// It is still of use after its ctx has ended a call.
type Reader struct {
	store
	state State
	// UpToSeal makes a seal the journal's end, and no error.
	UpToSeal bool
	sealed   bool
	// restoring names the state of a restore that has been met. It is unfinished while seeking is set.
	restoring []byte

	placed bool // next is set
	// seeking is set until there is a state to which rounds can be applied.
	seeking   bool
	next      int64
	behind    atomic.Int64
	owner     WriterID
	lastRound uint64
	entry     entry
	// draft is the unfinished snapshot, if any, and mark the last complete one.
	draft *draft
	mark  Mark
}

// entry is the parts read so far of an unfinished entry.
type entry struct {
	kind      kind
	offset    int64
	partsRead uint32
	data      []byte
}

// NewReader returns a Reader at the start of the topic.
func NewReader(log broker.Log, topic string, retries *retry.Monitor, state State) *Reader {
	return &Reader{store: store{log, broker.Partition{Topic: topic}, retries}, state: state}
}

// SkipTo makes a new Reader start at the first complete snapshot from offset on, or with round 1 at offset 0.
func (r *Reader) SkipTo(offset int64) { r.placed, r.next, r.seeking = true, offset, offset > 0 }

// EntryOffset is where the last entry that was met begins. After an error, no snapshot below it is of use.
func (r *Reader) EntryOffset() int64 { return r.entry.offset }

// Behind is the number of records that are known to wait. It is safe for concurrent use.
func (r *Reader) Behind() int64 { return r.behind.Load() }

// Follow reads to the journal's end. If it is there already, it waits up to wait for more.
func (r *Reader) Follow(ctx context.Context, wait time.Duration) error {
	err := r.follow(ctx, wait)
	if r.UpToSeal && errors.Is(err, ErrSealed) {
		r.sealed, err = true, nil
	}
	if err != nil {
		return err
	}
	return r.checkWhole()
}

// checkWhole fails if the records that were read give no state.
func (r *Reader) checkWhole() error {
	switch {
	case !r.seeking:
		return nil
	case r.restoring != nil:
		return ErrUnrestored
	}
	// allot trims only up to a snapshot that is complete.
	return fmt.Errorf("%w: its first records have been deleted, and no snapshot replaces them", ErrCorrupt)
}

func (r *Reader) follow(ctx context.Context, wait time.Duration) error {
	if !r.placed {
		start, err := r.start(ctx)
		if err != nil {
			return err
		}
		r.SkipTo(start)
	}
	batch, err := r.fetch(ctx, r.next, wait)
	if err != nil {
		return explainTrimmed(err)
	}
	if err := r.takeBatch(batch, batch.End); err != nil {
		return err
	}
	return r.readUpTo(ctx, batch.End)
}

// Claim makes this process the journal's only writer, once it has applied every
// round before its claim. Use an id once, and read no more with the Reader.
func (r *Reader) Claim(ctx context.Context, id WriterID) (*Writer, error) {
	// Reading comes first, so that a process that cannot use the journal fences nobody.
	if err := r.Follow(ctx, 0); err != nil {
		return nil, err
	}
	landed, err := r.appendClaim(ctx, id)
	if err != nil {
		return nil, err
	}
	if landed < r.next {
		return nil, fmt.Errorf("%w: it ended at offset %d, and now at %d", ErrMovedBack, r.next, landed)
	}
	if err := r.readUpTo(ctx, landed+1); err != nil {
		return nil, err
	}
	if err := r.checkWhole(); err != nil { // a restore may have begun meanwhile
		return nil, err
	}
	if r.owner != id {
		return nil, fmt.Errorf("%w: the claim at offset %d is gone", ErrMovedBack, landed)
	}
	return &Writer{store: r.store, id: id, next: r.next}, nil
}

func (r *Reader) readUpTo(ctx context.Context, limit int64) error {
	for r.next < limit {
		batch, err := r.fetchAcked(ctx, r.next)
		if err != nil {
			return explainTrimmed(err)
		}
		if err := r.takeBatch(batch, limit); err != nil {
			return err
		}
	}
	return nil
}

func explainTrimmed(err error) error {
	if errors.Is(err, broker.ErrBelowStart) {
		return fmt.Errorf("%w: %w", ErrOvertaken, err)
	}
	return err
}

func (r *Reader) takeBatch(batch broker.Batch, limit int64) error {
	for _, stored := range batch.Records {
		if stored.Offset >= limit || stored.Offset > r.next && !r.Adrift() {
			break
		}
		r.behind.Store(batch.End - stored.Offset)
		if err := r.take(stored); err != nil {
			return err
		}
		r.next = stored.Offset + 1
	}
	end := min(batch.Next, limit)
	if r.next < end && !r.Adrift() {
		return fmt.Errorf("%w: the record at offset %d has been deleted", ErrCorrupt, r.next)
	}
	r.next = end
	r.behind.Store(batch.End - end)
	return nil
}

// Adrift reports that nothing counts until a snapshot starts.
func (r *Reader) Adrift() bool { return r.seeking && r.draft == nil && r.entry.partsRead == 0 }

func (r *Reader) take(stored broker.Record) error {
	rec, err := decodeRecord(stored)
	if r.Adrift() && !errors.Is(err, ErrNewer) && !errors.Is(err, ErrSealed) {
		if err != nil || rec.kind != kindSnapshotStart || rec.part > 0 || rec.expected != stored.Offset {
			return nil //nolint:nilerr // damage before the first snapshot costs nothing
		}
		r.owner = rec.writer // only the owner's records are valid
	}
	switch {
	case err != nil:
		return err
	case rec.kind == kindClaim:
		if rec.writer != r.owner { // the owner's own claim may land twice
			r.owner, r.entry, r.draft = rec.writer, entry{}, nil
		}
		return nil
	case rec.kind == kindRestore:
		r.takeRestore(rec)
		return nil
	case rec.expected < stored.Offset: // void
		return nil
	case rec.expected > stored.Offset:
		return fmt.Errorf("%w: the record at offset %d was written to follow offset %d", ErrMovedBack, stored.Offset, rec.expected-1)
	case rec.writer != r.owner:
		return fmt.Errorf("%w: the writer at offset %d had no claim", ErrCorrupt, stored.Offset)
	case rec.part != r.entry.partsRead || rec.part >= rec.parts || rec.part > 0 && rec.kind != r.entry.kind:
		return fmt.Errorf("%w: part %d at offset %d is out of turn", ErrCorrupt, rec.part, stored.Offset)
	case rec.part == 0:
		r.entry = entry{kind: rec.kind, offset: stored.Offset}
	}
	r.entry.data = append(r.entry.data, rec.body...)
	r.entry.partsRead++
	if r.entry.partsRead < rec.parts {
		return nil
	}
	whole := r.entry
	r.entry = entry{offset: whole.offset}
	if err := r.takeEntry(whole); err != nil {
		return fmt.Errorf("offset %d: %w", stored.Offset, err)
	}
	return nil
}

func (r *Reader) takeEntry(e entry) error {
	if e.kind == kindPiece || e.kind == kindLastPiece {
		return r.takePiece(e)
	}
	rounds, err := decodeRounds(e.data)
	if err != nil {
		return err
	}
	if e.kind == kindSnapshotStart {
		return r.startDraft(e.offset, rounds)
	}
	for _, round := range rounds {
		r.mark.Growth += round.Size()
		if r.draft != nil {
			r.draft.mark.Growth += round.Size()
		}
		if r.seeking {
			r.draft.rounds = append(r.draft.rounds, round)
		} else if err := r.apply(round); err != nil {
			return err
		}
	}
	return nil
}

func (r *Reader) apply(round Round) error {
	if round.Number != r.lastRound+1 {
		return fmt.Errorf("%w: round %d follows round %d", ErrCorrupt, round.Number, r.lastRound)
	}
	if err := r.state.Apply(round); err != nil {
		return fmt.Errorf("round %d: %w", round.Number, err)
	}
	r.lastRound, r.mark.Time = round.Number, cmp.Or(r.mark.Time, round.Time)
	return nil
}
