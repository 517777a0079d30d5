package usage

import (
	"example.com/allot/scheduler/internal/resource"
	"example.com/allot/scheduler/internal/timer"
	"example.com/allot/schemas"
)

// Patience is how long a tenant may wait, or be ahead by one container, before that counts. Shorter differences are noise.
const Patience = 5 * schemas.Minute

// Standing is a tenant's place among its rivals: the lowest Level is first, and then the earliest Turn.
type Standing struct {
	Level int64
	Turn  Turn
	// Ahead says that it has had more than the rivals who are being served, until their turn reaches AheadUntil.
	Ahead      bool
	AheadUntil Turn
	// ChangesAt is when time alone changes it, or timer.Never.
	ChangesAt schemas.Time
}

// Next is a request that a tenant waits for.
type Next struct {
	// Size is that of all its containers that start at once.
	Size  resource.Vector
	Gang  bool
	Since schemas.Time
}

// Standing returns that of a tenant with a first request.
//
// The level is what it holds for its weight, with two corrections, each by one container. A tenant that is ahead counts as holding
// one more. One that holds no more than it asks for, such as a master, and is kept waiting, counts as holding nothing.
func (t *Tenant) Standing(now schemas.Time, next Next) Standing {
	s := Standing{ChangesAt: timer.Never}
	if t.HalfLife == 0 {
		return s
	}
	credit, grows := t.credit(now, next.Since)
	// Recent use puts a turn off by a quarter of a half-life at most, or a tenant of large containers would be shut out for long.
	s.Turn = t.turn.plus(min(t.burden(), Whole/4), t.HalfLife).plus(Whole, mostCredit-credit)
	s.AheadUntil, s.ChangesAt = t.aheadUntil(next, credit), grows
	s.Ahead = s.AheadUntil.Compare(t.Among.turn) > 0

	share := t.ShareOf(t.Held)
	switch keptWaiting := max(next.Since, t.at).Add(Patience); {
	case s.Ahead:
		share = withOneMore(share, t.last)
	case share == 0 || share > t.ShareOf(next.Size):
	case keptWaiting <= now:
		share = 0
	default:
		s.ChangesAt = min(s.ChangesAt, keptWaiting)
	}
	s.Level = t.level(share)
	return s
}

// withOneMore counts a further container for more, the less it leaves of the rest. So a tenant whose
// container would pass its share comes after a rival who has all the rest, whatever their weights.
func withOneMore(held, container int64) int64 {
	after := held + container
	if after >= Whole {
		return resource.Unbounded
	}
	return resource.Ratio{Part: Whole - held, Of: Whole - after}.Floor(after)
}

// aheadUntil returns the turn up to which the tenant is ahead. Only for a gang does a credit count here. Other
// work finds room container by container, and an old backlog of it would take more than its share for days.
func (t *Tenant) aheadUntil(next Next, credit schemas.Duration) Turn {
	until := t.turn.minus(t.perWeight(t.last), Patience)
	if next.Gang {
		return until.minus(Whole, credit)
	}
	return until
}

// burden is the recent use for the tenant's weight, up to Whole. It is the same for rivals who have had their shares.
func (t *Tenant) burden() int64 { return min(t.perWeight(t.recent>>fineBits), Whole) }

// level returns what a share counts for. Recent use at most doubles it, so no tenant falls below half of its share.
func (t *Tenant) level(share int64) int64 {
	return resource.Ratio{Part: Whole + t.burden(), Of: Whole}.Floor(t.perWeight(share))
}
