// Package resource is integer arithmetic on amounts of named resources.
package resource

import (
	"math"
	"math/bits"

	"example.com/allot/internal/wire"
	"example.com/allot/schemas"
)

// The positions that every cluster has. Any later one is a scarce resource, such as a GPU.
const (
	Memory = iota
	VCores
	FirstScarce
)

// Unbounded is larger than any amount.
const Unbounded = math.MaxInt64

// inline is how many positions a Vector holds in itself.
const inline = 3

// Vector holds amounts by position in a Names. It is a value: a copy never changes with its original.
// In a cluster with up to three resources it fits in registers, and no operation allocates.
type Vector struct {
	memory, vcores, third int64
	// rest is nil if all later amounts are 0. Copies share it, so it is replaced and never changed.
	rest *[schemas.MaxResources - inline]int64
}

// Of returns the vector with some amounts, from the first position on.
func Of(amounts ...int64) (v Vector) {
	for i, amount := range amounts {
		v.Set(i, amount)
	}
	return v
}

// Len is a position from which on every amount is 0.
func (v Vector) Len() int {
	if v.rest == nil {
		return inline
	}
	return schemas.MaxResources
}

// At returns the amount at position i.
func (v Vector) At(i int) int64 {
	switch {
	case i == Memory:
		return v.memory
	case i == VCores:
		return v.vcores
	case i == FirstScarce:
		return v.third
	case v.rest == nil:
		return 0
	}
	return v.rest[i-inline]
}

// Set replaces the amount at position i.
func (v *Vector) Set(i int, amount int64) {
	switch i {
	case Memory:
		v.memory = amount
	case VCores:
		v.vcores = amount
	case FirstScarce:
		v.third = amount
	default:
		rest := v.later()
		rest[i-inline] = amount
		v.setLater(rest)
	}
}

func (v Vector) later() (rest [schemas.MaxResources - inline]int64) {
	if v.rest != nil {
		rest = *v.rest
	}
	return rest
}

func (v *Vector) setLater(rest [schemas.MaxResources - inline]int64) {
	v.rest = nil
	if rest != v.later() {
		v.rest = new(rest)
	}
}

// Add adds times copies of size, or takes them away if times is negative.
func (v *Vector) Add(size Vector, times int) {
	v.addInline(size, times)
	if size.rest != nil {
		v.addLater(size, times)
	}
}

func (v *Vector) addInline(size Vector, times int) {
	v.memory += size.memory * int64(times)
	v.vcores += size.vcores * int64(times)
	v.third += size.third * int64(times)
}

func (v *Vector) addLater(size Vector, times int) {
	rest := v.later()
	for i, amount := range size.rest {
		rest[i] += amount * int64(times)
	}
	v.setLater(rest)
}

// Plus returns the sum of v and other.
func (v Vector) Plus(other Vector) Vector {
	v.Add(other, 1)
	return v
}

// Minus returns what is left of v without other.
func (v Vector) Minus(other Vector) Vector {
	v.Add(other, -1)
	return v
}

// Equal reports whether both have the same amounts.
func (v Vector) Equal(other Vector) bool {
	return v.memory == other.memory && v.vcores == other.vcores && v.third == other.third &&
		(v.rest == other.rest || v.later() == other.later())
}

// Fits reports whether room has enough of every resource that v needs.
func (v Vector) Fits(room Vector) bool {
	return v.memory <= max(room.memory, 0) && v.vcores <= max(room.vcores, 0) && v.third <= max(room.third, 0) &&
		(v.rest == nil || v.Lacking(room) < 0)
}

// Lacking returns the first position at which v does not fit in room, or -1.
func (v Vector) Lacking(room Vector) int {
	for i := range v.Len() {
		if v.At(i) > max(room.At(i), 0) {
			return i
		}
	}
	return -1
}

// Times returns how often v, which is not zero, fits in room, up to a billion.
func (v Vector) Times(room Vector) int {
	times := int64(1 << 30)
	for i := range v.Len() {
		if amount := v.At(i); amount > 0 {
			times = min(times, max(room.At(i), 0)/amount)
		}
	}
	return int(times)
}

// IsZero reports whether no amount is above 0. It does not call Fits, which is too large for the compiler to inline.
func (v Vector) IsZero() bool {
	largest := max(v.memory, v.vcores, v.third)
	if v.rest != nil {
		for _, amount := range v.rest {
			largest = max(largest, amount)
		}
	}
	return largest <= 0
}

// Named has bit i set if the amount at position i is above 0.
func (v Vector) Named() (set uint16) {
	for i := range v.Len() {
		if v.At(i) > 0 {
			set |= 1 << i
		}
	}
	return set
}

// Max returns the larger of the two amounts at each position.
func (v Vector) Max(other Vector) Vector {
	for i := range other.Len() {
		if other.At(i) > v.At(i) {
			v.Set(i, other.At(i))
		}
	}
	return v
}

// Min returns the smaller of the two amounts at each position.
func (v Vector) Min(other Vector) Vector {
	for i := range max(v.Len(), other.Len()) {
		v.Set(i, min(v.At(i), other.At(i)))
	}
	return v
}

// Proportions returns the smallest vector that has v's ratios between resources.
func (v Vector) Proportions() (reduced Vector) {
	var divisor int64
	for i := range v.Len() {
		for amount := v.At(i); amount != 0; {
			divisor, amount = amount, divisor%amount
		}
	}
	for i := range v.Len() {
		reduced.Set(i, v.At(i)/max(divisor, 1))
	}
	return reduced
}

// Code stores or reads the vector, which has no amount below 0.
func (v *Vector) Code(c *wire.Codec) {
	var buffer [schemas.MaxResources]int64
	amounts := buffer[:bits.Len16(v.Named())]
	for i := range amounts {
		amounts[i] = v.At(i)
	}
	wire.Slice(c, &amounts, wire.Int)
	if c.Reading {
		*v = Of(amounts...)
	}
}
