package engine

import (
	"errors"
	"fmt"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/client/consumers"
	"example.com/allot/internal/journal"
	"example.com/allot/internal/replica"
)

// recordsScanned is past all that one leader can have unpublished.
const recordsScanned = 1 << 20

// ErrRepartitioned is a gap that the journal's own errors do not cover.
var ErrRepartitioned = errors.New("an output topic's number of partitions has changed")

// Repairable reports whether Run ended because of something that Repair goes past.
func Repairable(err error) bool {
	for _, gap := range []error{replica.ErrJournalBehind, ErrRepartitioned, journal.ErrCorrupt, journal.ErrMovedBack, broker.ErrBelowStart, broker.ErrPastEnd} {
		if errors.Is(err, gap) {
			return true
		}
	}
	return false
}

func explainGap(err error) error {
	switch {
	case errors.Is(err, consumers.ErrMadeAnew):
		return fmt.Errorf("an input topic is not the one that allot has been reading: %w", err)
	case errors.Is(err, broker.ErrBelowStart):
		return fmt.Errorf("events were deleted before allot read them, most likely by the topic's retention: %w", err)
	case errors.Is(err, broker.ErrPastEnd):
		return fmt.Errorf("an input topic holds less than allot has already read, so it was cut short or made anew: %w", err)
	}
	return err
}
