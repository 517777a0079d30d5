package usage

import (
	"example.com/allot/scheduler/internal/resource"
	"example.com/allot/schemas"
)

// Tenant is a queue or a user in one partition, with all that its account depends on.
type Tenant struct {
	*Account
	Rules
	Among  *Rivals
	Policy schemas.Policy
	// Held includes what it has borrowed.
	Held, Capacity resource.Vector
}

// ShareOf returns the part of the partition that some amounts are.
func (t *Tenant) ShareOf(amounts resource.Vector) int64 {
	return ShareOf(t.Policy, amounts, t.Capacity)
}

// advance brings the account up to date. It must come before each change.
func (t *Tenant) advance(now schemas.Time) {
	t.Among.advance(now)
	contested := t.Among.waitedBeside(t.Account)
	if now > t.at {
		share := min(t.ShareOf(t.Held), Whole)
		before := t.level(share)
		t.recent = t.recentAt(now, share, t.HalfLife)
		if t.HalfLife > 0 && contested > t.contested {
			// The level at the start alone would favour long containers, during which recent use rises.
			t.turn = t.turn.plus(before/2+t.level(share)/2, contested-t.contested)
		}
	}
	t.at, t.contested = now, contested
}

// Starts comes before the tenant gets a container, or one of a gang.
//
// If it gets one although it is ahead, those behind it may be unable to run, so the rivals' turn moves a part of the way to its own.
// It never gets there, so the leaders stay ahead of one who lags and can run. Time in which one could not is saved up only so far.
func (t *Tenant) Starts(now schemas.Time, next Next) {
	const mostSaved = 3 * schemas.Day
	t.keptOut = t.longestKeptOut(now)
	t.advance(now)
	credit, _ := t.credit(now, next.Since)
	if until := t.aheadUntil(next, credit); until.Compare(t.Among.turn) > 0 {
		t.Among.turn = t.Among.turn.towards(until)
	}
	t.last = t.ShareOf(next.Size)
	t.turn = t.turn.orLater(t.Among.turn.minus(max(t.perWeight(t.last), Whole), mostSaved))
}

// Ends comes before the tenant loses a container.
func (t *Tenant) Ends(now schemas.Time, size resource.Vector) {
	t.advance(now)
	if !t.waits && t.Held.Equal(size) {
		t.leave()
	}
}

// leave passes the turn of one who has no more work to all, or a stream of newcomers with one job each would always be first.
func (t *Tenant) leave() { t.Among.turn = t.Among.turn.orLater(t.turn) }

// SetWaits follows the first container that the tenant waits for, and the last. While a snapshot is restored, it only counts.
func (t *Tenant) SetWaits(now schemas.Time, waits, restoring bool) {
	if restoring {
		t.Among.count(t.Account, waits)
		return
	}
	t.advance(now)
	t.Among.count(t.Account, waits)
	t.contested = t.Among.waitedBeside(t.Account)
	t.keptOut = 0
	switch {
	case waits:
		t.turn = t.turn.orLater(t.Among.turn)
	case t.Held.IsZero():
		t.leave()
	}
}

// RecentShare returns the recent use at a time, from 0 to 1. It is for reports.
func (t *Tenant) RecentShare(now schemas.Time) float64 {
	const digits = 1e12
	recent := resource.Ratio{Part: t.recentAt(now, t.ShareOf(t.Held), t.HalfLife), Of: Whole << fineBits}
	return float64(recent.Round(digits)) / digits
}
