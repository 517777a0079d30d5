package replica

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"

	"example.com/allot/internal/broker/connect"
	"example.com/allot/internal/journal"
	"example.com/allot/schemas"
)

// State is what a journal's effects add up to: a scheduler, or a router's core. O is what one of its rounds publishes.
type State[O Output] interface {
	// Check refuses a round, or the sum of a snapshot, that is of another kind of journal.
	Check(*journal.Round) error
	// Replay applies a round's effects, and returns as much of its output as they give again.
	Replay(*journal.Round) (O, error)
	// Seq is the number of the last decision.
	Seq() uint64
	// BeginSnapshot returns what gives the pieces, which RestorePiece takes.
	BeginSnapshot() (next func(size int) (piece []byte, last bool))
	RestorePiece(piece []byte) (last bool, _ error)
}

// History applies a journal to a State, and keeps what a leader needs to go on from there.
type History[O Output] struct {
	Progress
	Journal *journal.Reader
	// Unpublished is the output that the journal does not show as published.
	Unpublished []Item[O]
	// Kept, unless it is nil, gets all that is read.
	Kept *journal.Copy
	// Following is held while the journal changes the state and the rest, so that a standby can look in between.
	Following sync.Mutex

	link         connect.Link
	state        State[O]
	fromSnapshot bool
}

// NewHistory returns one that has read nothing.
func NewHistory[O Output](link connect.Link, state State[O]) *History[O] {
	h := &History[O]{Progress: NewProgress(), link: link, state: state}
	h.Journal = journal.NewReader(link.Log, link.Name(schemas.TopicJournal), link.Retries, h)
	return h
}

// Read reads to the journal's end.
func (h *History[O]) Read(ctx context.Context) error {
	if err := h.Journal.Follow(ctx, 0); err != nil {
		return fmt.Errorf("reading %s: %w", h.link.Name(schemas.TopicJournal), err)
	}
	return nil
}

// LogRecovery says how far the journal has been read.
func (h *History[O]) LogRecovery(logger *slog.Logger) {
	logger.Info("recovered from the journal", "rounds", h.LastRound, "seq", h.state.Seq(), "from_snapshot", h.fromSnapshot)
}

// Restore is for the journal's Reader.
func (h *History[O]) Restore(snapshot journal.Snapshot) error {
	if err := h.state.Check(&snapshot.Sum); err != nil {
		return err
	}
	h.Following.Lock()
	defer h.Following.Unlock()
	for i, piece := range snapshot.Pieces {
		last, err := h.state.RestorePiece(piece)
		if err != nil {
			return explainUnreadable(err)
		}
		if last != (i == len(snapshot.Pieces)-1) {
			return fmt.Errorf("%w: a snapshot does not end with its last piece", journal.ErrCorrupt)
		}
	}
	h.fromSnapshot = true
	if h.Kept != nil {
		h.Kept.Snapshot = &snapshot
	}
	return h.addChecked(&snapshot.Sum)
}

// Apply is for the journal's Reader.
func (h *History[O]) Apply(round journal.Round) error {
	if err := h.state.Check(&round); err != nil {
		return err
	}
	h.Following.Lock()
	defer h.Following.Unlock()
	out, err := h.state.Replay(&round)
	if err != nil {
		return explainUnreadable(err)
	}
	if err := h.addChecked(&round); err != nil {
		return err
	}
	if h.Kept != nil {
		h.Kept.Rounds = append(h.Kept.Rounds, round)
	}
	if out.Repeatable() {
		h.Unpublished = append(h.Unpublished, Item[O]{Round: round.Number, Output: out})
	}
	h.Unpublished = slices.DeleteFunc(h.Unpublished, func(waiting Item[O]) bool { return waiting.Round <= round.Published })
	return nil
}

// addChecked is Add for a round that has been applied, and so must have led to the decision that it names.
func (h *History[O]) addChecked(round *journal.Round) error {
	if seq := h.state.Seq(); seq != round.Seq {
		return fmt.Errorf("%w: its last decision was %d, and is now %d", journal.ErrCorrupt, round.Seq, seq)
	}
	h.Add(round)
	return nil
}

// explainUnreadable tells what a later version stored from damage, since a repair would cut it off.
func explainUnreadable(err error) error {
	if errors.Is(err, schemas.ErrLaterVersion) {
		return fmt.Errorf("%w: %w", journal.ErrNewer, err)
	}
	return fmt.Errorf("%w: %w", journal.ErrCorrupt, err)
}

// Claim makes the process the journal's writer. It compares the journal with the outputs first, so that a process that cannot lead fences nobody.
func (h *History[O]) Claim(ctx context.Context, id journal.WriterID, outputs ...schemas.Topic) (*journal.Writer, error) {
	// What was published before the journal is read must all be in the journal.
	published, err := ReadOutputs(ctx, h.link, outputs, RecordsChecked)
	if err != nil {
		return nil, err
	}
	if err := h.Read(ctx); err != nil {
		return nil, err
	}
	if err := published.Check(h.link, h.LastRound, h.state.Seq()); err != nil {
		return nil, err
	}
	writer, err := h.Journal.Claim(ctx, id)
	if err != nil {
		return nil, fmt.Errorf("claiming %s: %w", h.link.Name(schemas.TopicJournal), err)
	}
	return writer, nil
}
