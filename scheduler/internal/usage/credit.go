package usage

import (
	"example.com/allot/scheduler/internal/timer"
	"example.com/allot/schemas"
)

// A credit lets a tenant off some time of the whole partition, for a request that has waited long. It has two bounds.
// One grows with the request's wait. The other grows with the longest time for which the tenant has been kept out
// altogether, so that an old backlog which is being served earns little, and the order does not turn into that of arrival.
const (
	waitStep, creditPerWait       = 12 * schemas.Hour, 2 * schemas.Day
	keptOutStep, creditPerKeptOut = schemas.Hour, 8 * schemas.Hour
	mostCredit                    = 8 * schemas.Day
)

// credit returns what a tenant is let off for a request that has waited since a time, and when that may next grow.
func (t *Tenant) credit(now, since schemas.Time) (_ schemas.Duration, growsAt schemas.Time) {
	waited := schemas.Duration(now-since) / waitStep
	if waited == 0 {
		return 0, since.Add(waitStep)
	}
	byWait, byKeptOut := min(waited*creditPerWait, mostCredit), schemas.Duration(t.longestKeptOut(now))*creditPerKeptOut
	switch {
	case byWait <= byKeptOut && byWait < mostCredit:
		return byWait, since.Add((waited + 1) * waitStep)
	case byKeptOut < mostCredit && t.Held.IsZero():
		return byKeptOut, t.at.Add(schemas.Duration(t.longestKeptOut(now)+1) * keptOutStep)
	}
	return byKeptOut, timer.Never
}

// longestKeptOut returns the most steps for which a tenant has held nothing at a stretch since it began to wait, as far as they count.
func (t *Tenant) longestKeptOut(now schemas.Time) int8 {
	if !t.Held.IsZero() {
		return t.keptOut
	}
	return max(t.keptOut, int8(min(schemas.Duration(now-t.at)/keptOutStep, mostCredit/creditPerKeptOut)))
}
