package usage

import (
	"cmp"
	"math/bits"

	"example.com/allot/internal/wire"
	"example.com/allot/schemas"
)

// Turn is a level summed over milliseconds. Of rivals who hold as much, the one with the earliest is served first.
// It only grows, so it has 128 bits.
type Turn struct{ high, low uint64 }

// Compare is negative if t is the earlier.
func (t Turn) Compare(other Turn) int {
	if t.high != other.high {
		return cmp.Compare(t.high, other.high)
	}
	return cmp.Compare(t.low, other.low)
}

func (t Turn) plus(level int64, length schemas.Duration) Turn {
	high, low := bits.Mul64(uint64(level), uint64(length))
	low, carry := bits.Add64(t.low, low, 0)
	return Turn{t.high + high + carry, low}
}

// minus stops at the earliest turn.
func (t Turn) minus(level int64, length schemas.Duration) Turn {
	high, low := bits.Mul64(uint64(level), uint64(length))
	low, borrow := bits.Sub64(t.low, low, 0)
	high, borrow = bits.Sub64(t.high, high, borrow)
	if borrow > 0 {
		return Turn{}
	}
	return Turn{high, low}
}

// towards returns the turn that is an eighth of the way to a later one.
func (t Turn) towards(later Turn) Turn {
	const shift = 3
	low, borrow := bits.Sub64(later.low, t.low, 0)
	high := later.high - t.high - borrow
	low, carry := bits.Add64(t.low, low>>shift|high<<(64-shift), 0)
	return Turn{t.high + high>>shift + carry, low}
}

func (t Turn) orLater(other Turn) Turn {
	if t.Compare(other) < 0 {
		return other
	}
	return t
}

func (t *Turn) code(c *wire.Codec) { wire.Ints(c, &t.high, &t.low) }

// Rivals is what the children of one queue, or the users of one leaf, have in common. The zero Rivals has none who wait.
type Rivals struct {
	// turn is that at which they are being served. A tenant who begins to wait starts there, so idle time earns nothing.
	turn Turn
	// waiting counts those who wait. Up to at, at least one has done so for anyWaited, and at least two for twoWaited.
	waiting              int
	at                   schemas.Time
	anyWaited, twoWaited schemas.Duration
}

// Turn returns the turn at which the rivals are being served.
func (r *Rivals) Turn() Turn { return r.turn }

// Waiting counts the rivals who wait.
func (r *Rivals) Waiting() int { return r.waiting }

func (r *Rivals) advance(now schemas.Time) {
	if r.waiting >= 1 {
		r.anyWaited += schemas.Duration(now - r.at)
	}
	if r.waiting >= 2 {
		r.twoWaited += schemas.Duration(now - r.at)
	}
	r.at = now
}

// waitedBeside returns a sum that grows while another than the tenant of an account waits.
func (r *Rivals) waitedBeside(a *Account) schemas.Duration {
	if a.waits {
		return r.twoWaited
	}
	return r.anyWaited
}

// Code stores or reads all but the count of those who wait.
func (r *Rivals) Code(c *wire.Codec) {
	r.turn.code(c)
	// The layout has a second time, which nothing reads.
	var unused schemas.Time
	wire.Ints(c, &r.at, &unused)
	wire.Ints(c, &r.anyWaited, &r.twoWaited)
}

// BeginAt lets rivals that were never stored count from a time on.
func (r *Rivals) BeginAt(now schemas.Time) { r.at = now }

func (r *Rivals) count(a *Account, waits bool) {
	switch {
	case waits && !a.waits:
		r.waiting++
	case !waits && a.waits:
		r.waiting--
	}
	a.waits = waits
}

// Waits reports whether the tenant has containers waiting.
func (a *Account) Waits() bool { return a.waits }
