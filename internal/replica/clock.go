package replica

import (
	"time"

	"example.com/allot/schemas"
)

// Clock follows monotonic time from a base, so no step of the wall clock reaches a round.
type Clock struct {
	Base    schemas.Time
	started time.Time
}

// NewClock starts after the last round, so that a former leader's late rollup is the older one.
func NewClock(wall time.Time, journalled schemas.Time) Clock {
	return Clock{Base: max(schemas.Time(wall.UnixMilli()), journalled+1), started: time.Now()}
}

// At converts a moment of this process.
func (c Clock) At(t time.Time) schemas.Time {
	return c.Base + schemas.Time(t.Sub(c.started).Milliseconds())
}

// Now is the present.
func (c Clock) Now() schemas.Time { return c.At(time.Now()) }

// Until returns the time left to t, which must not be centuries away.
func (c Clock) Until(t schemas.Time) time.Duration {
	return time.Duration(t-c.Base)*time.Millisecond - time.Since(c.started)
}
