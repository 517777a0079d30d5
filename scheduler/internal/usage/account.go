// Package usage remembers what each tenant has used, for the order alone. A tenant is a queue among its siblings, or a user in a leaf.
//
// It keeps two things. Recent use fades with a half-life, and makes what a tenant holds count up to double.
// A tenant's turn adds up what it has held while a rival waited, and so evens out what whole containers cannot.
//
// An account is brought up to date only when what its tenant holds or waits for changes. So
// neither the size nor the number of rounds can change it, and time alone costs nothing.
package usage

import (
	"math/bits"

	"example.com/allot/internal/wire"
	"example.com/allot/scheduler/internal/resource"
	"example.com/allot/schemas"
)

// Whole is the share of one who holds a whole partition. Small weights divide it, so that equal shares come out equal.
const Whole = 720720 << 20

// fineBits is how much finer than a share recent use is kept. A millisecond of one GPU in thousands counts, even at the longest half-life.
const fineBits = 22

// ShareOf returns the part of a partition that some amounts are: in memory under fair, and otherwise in their dominant resource.
func ShareOf(policy schemas.Policy, amounts, capacity resource.Vector) int64 {
	if policy == schemas.PolicyFair {
		amounts = resource.Of(amounts.At(resource.Memory))
	}
	// What is borrowed, or waited for, can be more than the partition has.
	const most = 1000 * Whole
	return min(amounts.ScaledDominant(capacity, Whole), most)
}

// Rules are those under which one tenant is compared with its rivals.
type Rules struct {
	// HalfLife is 0 where nothing is remembered.
	HalfLife schemas.Duration
	// Heaviest is the largest weight among the rivals.
	Weight, Heaviest schemas.Decimal
}

// perWeight returns the share that the heaviest rival would have to hold to be on a par. Those of weight 0 meet only each other.
func (r Rules) perWeight(share int64) int64 {
	if r.Weight == r.Heaviest || r.Weight == 0 {
		return share
	}
	return resource.Ratio{Part: int64(r.Heaviest), Of: int64(r.Weight)}.Floor(share)
}

// Account is what one tenant has used. The zero Account has used nothing.
type Account struct {
	// at is when it was last brought up to date, and contested is how long its rivals had waited by then.
	at        schemas.Time
	contested schemas.Duration
	recent    int64
	turn      Turn
	// last is the share of the last container, or gang, that the tenant got.
	last  int64
	waits bool
	// keptOut is what longestKeptOut was at the latest start.
	keptOut int8
}

// Turn returns what the tenant has held while a rival waited, summed over time.
func (a *Account) Turn() Turn { return a.turn }

// ChangedAt returns when the tenant last began or ceased to wait, or gained or lost a container.
func (a *Account) ChangedAt() schemas.Time { return a.at }

func (a *Account) recentAt(now schemas.Time, share int64, halfLife schemas.Duration) int64 {
	if halfLife == 0 || share == 0 && now >= a.at.Add(fadedAfter*halfLife) {
		return 0
	}
	return approach(a.recent, min(share, Whole)<<fineBits, schemas.Duration(now-a.at), halfLife)
}

// Code stores or reads the account.
func (a *Account) Code(c *wire.Codec) {
	wire.Int(c, &a.at)
	wire.Int(c, &a.contested)
	// No share reaches the highest byte, so keptOut is stored there.
	const shareBits = 56
	packed := a.last | int64(a.keptOut)<<shareBits
	wire.Ints(c, &a.recent, &packed)
	if c.Reading {
		a.last, a.keptOut = packed&(1<<shareBits-1), int8(packed>>shareBits)
	}
	a.turn.code(c)
}

// BeginAt lets an account that was never stored count from a time on.
func (a *Account) BeginAt(now schemas.Time) { a.at = now }

// approach returns a value that has halved its distance from a target in each half-life.
func approach(value, target int64, elapsed, halfLife schemas.Duration) int64 {
	if value == target || elapsed <= 0 {
		return value
	}
	distance := uint64(max(value-target, target-value)) >> min(elapsed/halfLife, 63)
	covered, _ := bits.Mul64(distance, fading(elapsed%halfLife, halfLife))
	if value < target {
		return target - int64(distance-covered)
	}
	return target + int64(distance-covered)
}

// fading returns the part that fades in less than a half-life, as a fraction of 2^64. That is 1 - e^-x, by its series.
func fading(elapsed, halfLife schemas.Duration) (part uint64) {
	const ln2 = 0xB17217F7D1CF79AB
	high, low := bits.Mul64(ln2, uint64(elapsed))
	x, _ := bits.Div64(high, low, uint64(halfLife))
	for term, n := x, uint64(1); term > 0; n++ {
		if n%2 == 1 {
			part += term
		} else {
			part -= term
		}
		term, _ = bits.Mul64(term, x)
		term /= n + 1
	}
	return part
}
