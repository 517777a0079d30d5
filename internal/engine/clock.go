package engine

import (
	"time"

	"example.com/allot/schemas"
)

// clock follows monotonic time from a base, so no step of the wall clock reaches the scheduler.
type clock struct {
	base    schemas.Time
	started time.Time
}

// newClock starts after the last round, so that a former leader's late rollup is the older one.
func newClock(wall time.Time, journalled schemas.Time) clock {
	return clock{base: max(schemas.Time(wall.UnixMilli()), journalled+1), started: time.Now()}
}

func (c clock) at(t time.Time) schemas.Time {
	return c.base + schemas.Time(t.Sub(c.started).Milliseconds())
}

func (c clock) now() schemas.Time { return c.at(time.Now()) }

// until returns the time left to t, which must not be centuries away.
func (c clock) until(t schemas.Time) time.Duration {
	return time.Duration(t-c.base)*time.Millisecond - time.Since(c.started)
}
