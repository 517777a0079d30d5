package check

import (
	"cmp"
	"slices"

	"example.com/allot/schemas"
)

// pause is what an index's failures have earned it.
type pause struct {
	failures int32
	ends     schemas.Time
}

func (c *Checker) noteRetryDelay(request id, e *schemas.Request) {
	if e.Retries < 2 {
		return
	}
	delay := schemas.Second * schemas.Duration(*cmp.Or(e.RetryDelaySeconds, new(int64(schemas.DefaultRetryDelaySeconds))))
	if earlier, found := c.retryDelays[request]; !found || delay < earlier {
		c.retryDelays[request] = delay
	}
}

// pauseAfter leaves out gangs, whose failure a later loss may take back.
func (a *audit) pauseAfter(start, end *record, before pause) pause {
	failures := []schemas.Status{schemas.StatusFailed, schemas.StatusKilled, schemas.StatusTimeout, schemas.StatusConnectionError, schemas.StopDeadline}
	if start.gang || !slices.Contains(failures, schemas.Status(a.name(end.word))) {
		return before
	}
	if before.failures == 0 {
		return pause{failures: 1}
	}
	delay := a.seen.retryDelays[start.request]
	for range before.failures - 1 {
		delay = max(delay, min(2*delay, 5*schemas.Minute))
	}
	return pause{before.failures + 1, end.time.Add(delay)}
}
