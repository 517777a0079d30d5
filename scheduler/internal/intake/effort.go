package intake

import "example.com/allot/schemas"

// stepsPerSecond is about a tenth of a second's work.
const stepsPerSecond = 100_000

// effort limits how often each user or source may send an event that is small, and yet visits all of an app.
// The first in each second is allowed at any size. A restart forgets it.
type effort struct {
	second schemas.Time
	steps  map[string]int
}

func secondOf(now schemas.Time) schemas.Time { return now / schemas.Time(schemas.Second) }

func (e *effort) isSpent(user string, now schemas.Time) bool {
	return e.second == secondOf(now) && e.steps[user] >= stepsPerSecond
}

func (e *effort) spend(user string, now schemas.Time, steps int) {
	if e.steps == nil || e.second != secondOf(now) {
		e.second, e.steps = secondOf(now), map[string]int{}
	}
	e.steps[user] += steps
}
