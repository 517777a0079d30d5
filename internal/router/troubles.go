package router

import (
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
)

// troubles has what fails on the front or in one cell, and logs each cause once. It is safe for concurrent use.
type troubles struct {
	logger *slog.Logger

	mu      sync.Mutex
	failing map[string]error
}

func newTroubles(logger *slog.Logger) *troubles {
	return &troubles{logger: logger, failing: map[string]error{}}
}

// note takes the result of an attempt, such as to "read eu.results".
func (t *troubles) note(attempt string, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	before := t.failing[attempt]
	switch {
	case err == nil && before != nil:
		t.logger.Info("can " + attempt + " again")
		delete(t.failing, attempt)
	case err != nil && (before == nil || before.Error() != err.Error()):
		t.logger.Warn("cannot "+attempt+"; retrying", "error", err)
		t.failing[attempt] = err
	}
}

// has reports whether an attempt fails.
func (t *troubles) has(attempt string) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.failing[attempt] != nil
}

// first returns one of the failures, or nil.
func (t *troubles) first() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.failing) == 0 {
		return nil
	}
	attempt := slices.Min(slices.Collect(maps.Keys(t.failing)))
	return fmt.Errorf("cannot %s: %w", attempt, t.failing[attempt])
}
