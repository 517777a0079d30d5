package archive

import (
	"context"
	"time"

	"example.com/allot/internal/archive/feed"
	"example.com/allot/internal/retry"
)

const (
	// longestCatchUp is how long a reader waits for history. After that it gets what there is, with the lag.
	longestCatchUp = 2 * time.Second
	lookInterval   = 10 * time.Millisecond
)

// CatchUp waits briefly until history holds all that has been published by now, so that a job that has just ended is in it.
func (a *Archive) CatchUp(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, longestCatchUp)
	defer cancel()
	s := a.current()
	if s.problem != nil {
		return
	}
	published, err := feed.End(ctx, s.link)
	for err == nil && ctx.Err() == nil && !a.current().place.Reaches(published) {
		retry.Pause(ctx, lookInterval)
	}
}
