package router

import (
	"errors"
	"fmt"

	"example.com/allot/internal/broker/connect"
	"example.com/allot/internal/journal"
	"example.com/allot/internal/replica"
	"example.com/allot/internal/router/routing"
)

var errSchedulers = errors.New("the journal is a scheduler's, which `allot serve` wrote: a router needs a topic prefix of its own")

// history is the core with the journal that it follows. It is its History's State.
type history struct {
	*replica.History[output]
	core *routing.Router
}

func newHistory(link connect.Link) *history {
	h := &history{core: routing.New()}
	h.History = replica.NewHistory(link, h)
	return h
}

func (h *history) Check(round *journal.Round) error {
	switch {
	case round.Router == 0:
		return errSchedulers
	case round.Router > routing.Version:
		return fmt.Errorf("%w: it is a router's of version %d", journal.ErrNewer, round.Router)
	}
	return nil
}

func (h *history) Replay(round *journal.Round) (output, error) {
	result, err := h.core.Apply(round.Time, round.Effects)
	return output{results: result.Results, invalids: round.Invalids}, err
}

func (h *history) Seq() uint64 { return h.core.Seq() }

func (h *history) BeginSnapshot() func(int) ([]byte, bool) { return h.core.BeginSnapshot().Next }

func (h *history) RestorePiece(piece []byte) (bool, error) { return h.core.Restore(piece) }
