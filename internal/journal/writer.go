package journal

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/retry"
)

// minPartBytes is the size below which a refusal is no reason to try a smaller part.
const minPartBytes = 1 << 10

// Writer commits rounds under a claim. It is not safe for concurrent use: with two
// appends in flight, the second could count although the first never landed.
type Writer struct {
	store
	id   WriterID
	next int64
	err  error
	// entry is the room of the last Commit, for the next.
	entry []byte
	// PartBytes, unless 0, lowers the size at which an entry is split into records.
	// The Writer lowers it further whenever the broker refuses a record as too large.
	PartBytes int
}

// Seize claims a journal without reading it, as the repair of a damaged one must.
func Seize(ctx context.Context, log broker.Log, topic string, retries *retry.Monitor, id WriterID) (*Writer, error) {
	s := store{log, broker.Partition{Topic: topic}, retries}
	landed, err := s.appendClaim(ctx, id)
	if err != nil {
		return nil, err
	}
	return &Writer{store: s, id: id, next: landed + 1}, nil
}

// Commit stores rounds, all or none, and retries for as long as ctx lasts. After an
// error only a new Reader can tell whether they count, and every later call fails too.
func (w *Writer) Commit(ctx context.Context, rounds ...*Round) error {
	w.entry = w.entry[:0]
	for _, round := range rounds {
		w.entry = appendRound(w.entry, round)
	}
	_, err := w.writeEntry(ctx, kindRounds, w.entry)
	return err
}

// StartSnapshot begins a snapshot of the last round committed, in place of any that is
// unfinished. Once that is complete, the journal may be trimmed below the offset returned.
func (w *Writer) StartSnapshot(ctx context.Context, sum *Round) (int64, error) {
	return w.writeEntry(ctx, kindSnapshotStart, appendRound(nil, sum))
}

// AddPiece stores a snapshot's next piece; rounds may come between. The last completes
// it, and must wait until the output of all the rounds before the snapshot is published.
func (w *Writer) AddPiece(ctx context.Context, piece []byte, last bool) error {
	k := kindPiece
	if last {
		k = kindLastPiece
	}
	_, err := w.writeEntry(ctx, k, piece)
	return err
}

// writeEntry returns the offset of the entry's first valid record.
func (w *Writer) writeEntry(ctx context.Context, k kind, entry []byte) (first int64, _ error) {
	for part := uint32(0); w.err == nil && (part == 0 || len(entry) > 0); part++ {
		var valid record
		valid, w.err = w.writePart(ctx, k, part, entry)
		entry = entry[len(valid.body):]
		if part == 0 {
			first = valid.expected
		}
	}
	return first, w.err
}

// nextPart returns the record for the start of rest. Its count of parts is only an
// estimate until the last one, since the size of a part may shrink within an entry.
func (w *Writer) nextPart(k kind, part uint32, rest []byte) record {
	size := min(cmp.Or(w.PartBytes, maxBodyBytes), maxBodyBytes)
	left := max((len(rest)+size-1)/size, 1)
	return record{kind: k, writer: w.id, expected: w.next, part: part, parts: part + uint32(left), body: rest[:min(size, len(rest))]}
}

// writePart writes the start of rest, and returns the one record of it that is valid.
func (w *Writer) writePart(ctx context.Context, k kind, part uint32, rest []byte) (record, error) {
	// These are the records that name the next offset. One that was refused may
	// still land, if an earlier attempt at it timed out before the limit was lowered.
	var sent []record
	for {
		rec := w.nextPart(k, part, rest)
		sent = append(sent, rec)
		landed, err := w.send(ctx, rec)
		switch {
		case errors.Is(err, broker.ErrTooLarge) && len(rec.body) > minPartBytes:
			w.PartBytes = len(rec.body) / 2
			continue
		case errors.Is(err, broker.ErrWrongOffset):
			landed = rec.expected // Reading there shows what took the offset, or that the journal has moved back.
		case err != nil:
			return record{}, err
		case landed == rec.expected:
			w.next++
			return rec, nil
		case landed < rec.expected:
			return record{}, fmt.Errorf("%w: it ended at offset %d, and now at %d", ErrMovedBack, rec.expected, landed)
		}
		valid, err := w.readGap(ctx, landed, sent)
		if err != nil {
			return record{}, err
		}
		if valid != nil {
			return *valid, nil
		}
		sent = nil
	}
}

// send repeats the same bytes after each failure, so only one copy can be at the offset that they name.
func (w *Writer) send(ctx context.Context, rec record) (landed int64, err error) {
	encoded := broker.Record{Value: rec.encode()}
	err = w.retries.Do(ctx, func() (err error) {
		landed, err = w.log.AppendAt(ctx, w.partition, rec.expected, encoded)
		// A NATS cluster also refuses for a record that it has only proposed, which may never land.
		// The refusal is not wrapped, since that would end the retries.
		if errors.Is(err, broker.ErrWrongOffset) && w.staysFree(ctx, rec.expected) {
			return fmt.Errorf("offset %d of %s was refused, but is not taken yet", rec.expected, w.partition)
		}
		return err
	})
	return landed, err
}

// readGap reads from the expected offset through last, or further. If one of
// the records that were sent is what took the expected offset, it returns that one.
func (w *Writer) readGap(ctx context.Context, last int64, sent []record) (valid *record, _ error) {
	for w.next <= last {
		batch, err := w.fetchAcked(ctx, w.next)
		if errors.Is(err, broker.ErrBelowStart) { // only a later owner trims that far
			return nil, fmt.Errorf("%w: %w", ErrFenced, err)
		}
		if err != nil {
			return nil, err
		}
		for _, stored := range batch.Records {
			own := slices.IndexFunc(sent, func(rec record) bool {
				return stored.Offset == rec.expected && bytes.Equal(stored.Value, rec.encode())
			})
			if own >= 0 {
				valid = &sent[own]
			} else if err := w.checkHarmless(stored); err != nil {
				return nil, err
			}
		}
		w.next = batch.Next
	}
	return valid, nil
}

// checkHarmless passes a void record, and a late copy of this writer's claim.
func (w *Writer) checkHarmless(stored broker.Record) error {
	rec, err := decodeRecord(stored)
	switch {
	case err != nil:
		return err
	case rec.kind == kindClaim && rec.writer != w.id:
		return fmt.Errorf("%w, at offset %d", ErrFenced, stored.Offset)
	case rec.kind != kindClaim && rec.expected >= stored.Offset:
		return fmt.Errorf("%w: offset %d has been used anew", ErrMovedBack, stored.Offset)
	}
	return nil
}
