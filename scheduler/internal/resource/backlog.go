package resource

import (
	"math/bits"

	"example.com/allot/schemas"
)

// Backlog is a sum of waiting sizes. Nothing bounds what may be asked for, so it stays exact where a Vector would overflow.
// The zero Backlog is empty. It must not be copied.
type Backlog struct {
	// ordinary sums the sizes whose every amount is below hugeFrom.
	ordinary Vector
	// huge sums the others in 128 bits, and is nil until there has been one.
	huge *[schemas.MaxResources]struct{ high, low uint64 }
}

const (
	// hugeFrom is so small that a trillion containers below it do not overflow a sum.
	hugeFrom = 1 << 22
	// mostBacklog leaves room to add what is in use, or the backlogs of a few partitions.
	mostBacklog = 1 << 61
)

// Add adds times copies of size, or takes them away if times is negative.
func (b *Backlog) Add(size Vector, times int) {
	if size.memory|size.vcores|size.third < hugeFrom && size.rest == nil {
		b.ordinary.addInline(size, times)
	} else {
		b.addHuge(size, times)
	}
}

func (b *Backlog) addHuge(size Vector, times int) {
	if b.huge == nil {
		b.huge = new([schemas.MaxResources]struct{ high, low uint64 })
	}
	for i := range size.Len() {
		sum, amount := &b.huge[i], uint64(size.At(i))
		high, low := bits.Mul64(amount, uint64(times))
		if times < 0 {
			high -= amount
		}
		var carry uint64
		sum.low, carry = bits.Add64(sum.low, low, 0)
		sum.high += high + carry
	}
}

// At returns the sum at position i, or 2^61 if it is larger.
func (b *Backlog) At(i int) int64 {
	sum := min(uint64(b.ordinary.At(i)), mostBacklog)
	if b.huge == nil {
		return int64(sum)
	}
	if b.huge[i].high > 0 {
		return mostBacklog
	}
	return int64(min(sum+min(b.huge[i].low, mostBacklog), mostBacklog))
}

// Vector returns the sums as At gives them.
func (b *Backlog) Vector() (v Vector) {
	positions := inline
	if b.huge != nil {
		positions = schemas.MaxResources
	}
	for i := range positions {
		v.Set(i, b.At(i))
	}
	return v
}
