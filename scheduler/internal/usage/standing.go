package usage

import (
	"os"
	"strconv"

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

// Standing returns that of a tenant whose first request has some size, and has waited since a time.
//
// The level is what it holds for its weight, with two corrections, each by one container. A tenant that is ahead counts as holding
// one more. One that holds no more than it asks for, such as a master, and is kept waiting, counts as holding nothing.
func (t *Tenant) Standing(now schemas.Time, next resource.Vector, since schemas.Time) Standing {
	s := Standing{ChangesAt: timer.Never}
	if t.HalfLife == 0 {
		return s
	}
	credit, grows := t.credit(now, since)
	s.Turn = t.turn.plus(min(t.burden(), Whole/int64(EXPERIMENT("X"))), schemas.Hour*schemas.Duration(EXPERIMENT("H"))).plus(Whole, t.mostCredit()-credit)
	s.AheadUntil, s.ChangesAt = t.aheadUntil(credit), grows
	s.Ahead = s.AheadUntil.Compare(t.Among.turn) > 0

	share := t.ShareOf(t.Held)
	switch keptWaiting := max(since, t.at).Add(Patience); {
	case s.Ahead:
		share = withOneMore(share, t.last)
	case share == 0 || share > t.ShareOf(next):
	case keptWaiting <= now:
		share = 0
	default:
		s.ChangesAt = min(s.ChangesAt, keptWaiting)
	}
	s.Level = t.level(share)
	return s
}

func (t *Tenant) mostCredit() schemas.Duration {
	return schemas.Hour * schemas.Duration(EXPERIMENT("C"))
}

// credit returns how much of the whole partition's time a tenant is let off for a long wait, and when that next grows.
func (t *Tenant) credit(now, since schemas.Time) (_ schemas.Duration, growsAt schemas.Time) {
	if t.Among.waiting < 2 {
		return 0, timer.Never
	}
	since = max(since, t.Among.contestedSince)
	steps := schemas.Duration(max(EXPERIMENT("N"), 1))
	step := schemas.Hour * schemas.Duration(EXPERIMENT("T")) / steps
	taken := schemas.Duration(now-since) / step
	if taken >= steps {
		return t.mostCredit(), timer.Never
	}
	return t.mostCredit() * taken / steps, since.Add((taken + 1) * step)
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

func (t *Tenant) aheadUntil(credit schemas.Duration) Turn {
	return t.turn.minus(t.perWeight(t.last), Patience).minus(Whole, credit)
}

// burden is the recent use for the tenant's weight, up to Whole. It is the same for rivals who have had their shares.
func (t *Tenant) burden() int64 { return min(t.perWeight(t.recent>>fineBits), Whole) }

// level returns what a share counts for. Recent use at most doubles it, so no tenant falls below half of its share.
func (t *Tenant) level(share int64) int64 {
	return resource.Ratio{Part: Whole + t.burden(), Of: Whole}.Floor(t.perWeight(share))
}

var memo = map[string]int{}

func EXPERIMENT(name string) int {
	n, ok := memo[name]
	if !ok {
		n, _ = strconv.Atoi(os.Getenv(name))
		memo[name] = n
	}
	return n
}
