package history

import (
	"math"

	"github.com/cespare/xxhash/v2"

	"example.com/allot/internal/wire"
	"example.com/allot/schemas"
)

// Habits is how much of their estimates the users of one leaf have lately left unused, in
// 65,535ths. Users share its places by hash, so it is bounded however many there are.
// A nil Habits takes everyone at their word.
type Habits [1024]uint16

func (h *Habits) of(user string) *uint16 { return &h[xxhash.Sum64String(user)%uint64(len(h))] }

// Learn gives a container that has run its course as much weight as all before it.
func (h *Habits) Learn(user string, expected, ran schemas.Duration) {
	unused := max(expected-ran, 0) * math.MaxUint16 / expected
	*h.of(user) = uint16((schemas.Duration(*h.of(user)) + unused) / 2)
}

// Handicap returns how much later than it did a request counts as having arrived: 10 hours
// if it will likely run for one, by the square root. That sorts the short ones well apart,
// and yet keeps the longest within 49 hours of their place, so that nothing starves.
func (h *Habits) Handicap(user string, expected schemas.Duration) schemas.Duration {
	likely := schemas.Day
	if expected > 0 {
		likely = expected
		if h != nil {
			likely -= expected * schemas.Duration(*h.of(user)) / math.MaxUint16
		}
	}
	// A square root is exact on every machine.
	return schemas.Duration(math.Sqrt(float64(min(likely, schemas.Day) * schemas.Hour * 100)))
}

// Code stores or reads the habits.
func (h *Habits) Code(c *wire.Codec) {
	for i := range h {
		wire.Int(c, &h[i])
	}
}
