package resource

import (
	"cmp"
	"math/bits"

	"example.com/allot/schemas"
)

// Ratio is an exact fraction of two amounts. Of is above 0, and Part is not negative.
type Ratio struct{ Part, Of int64 }

// Compare returns the sign of r - other.
func (r Ratio) Compare(other Ratio) int {
	leftHigh, leftLow := bits.Mul64(uint64(r.Part), uint64(other.Of))
	rightHigh, rightLow := bits.Mul64(uint64(other.Part), uint64(r.Of))
	if leftHigh != rightHigh {
		return cmp.Compare(leftHigh, rightHigh)
	}
	return cmp.Compare(leftLow, rightLow)
}

// CompareWeighted returns the sign of r/weight - other/otherWeight.
func (r Ratio) CompareWeighted(weight int64, other Ratio, otherWeight int64) int {
	if weight == otherWeight {
		return r.Compare(other)
	}
	left, right := product(r.Part, other.Of, otherWeight), product(other.Part, r.Of, weight)
	return cmp.Or(cmp.Compare(left[0], right[0]), cmp.Compare(left[1], right[1]), cmp.Compare(left[2], right[2]))
}

// product returns a·b·c, most significant word first.
func product(a, b, c int64) [3]uint64 {
	high, low := bits.Mul64(uint64(a), uint64(b))
	carried, bottom := bits.Mul64(low, uint64(c))
	top, middle := bits.Mul64(high, uint64(c))
	middle, carry := bits.Add64(middle, carried, 0)
	return [3]uint64{top + carry, middle, bottom}
}

// Floor returns ⌊amount·r⌋, or Unbounded if that is larger.
func (r Ratio) Floor(amount int64) int64 { return r.scale(amount, 0) }

// Ceil returns ⌈amount·r⌉, or Unbounded if that is larger.
func (r Ratio) Ceil(amount int64) int64 { return r.scale(amount, r.Of-1) }

// Round returns amount·r to the nearest whole number, or Unbounded if that is larger.
func (r Ratio) Round(amount int64) int64 { return r.scale(amount, r.Of/2) }

func (r Ratio) scale(amount, bias int64) int64 {
	high, low := bits.Mul64(uint64(amount), uint64(r.Part))
	low, carry := bits.Add64(low, uint64(bias), 0)
	high += carry
	if high >= uint64(r.Of) {
		return Unbounded
	}
	quotient, _ := bits.Div64(high, low, uint64(r.Of))
	return int64(min(quotient, Unbounded))
}

// Dominant returns the position at which v is the largest share of total, the first
// on a tie, and that share. Resources that total lacks are skipped.
func (v Vector) Dominant(total Vector) (position int, share Ratio) {
	share = Ratio{0, 1}
	for i := range v.Len() {
		if next := (Ratio{v.At(i), total.At(i)}); next.Of > 0 && next.Compare(share) > 0 {
			position, share = i, next
		}
	}
	return position, share
}

// ScaledDominant returns whole times the largest share that v is of total, rounded down.
// It runs whenever a tenant is ranked, and takes half the time of Dominant and Floor.
func (v Vector) ScaledDominant(total Vector, whole int64) int64 {
	largest := max(partOf(whole, v.memory, total.memory), partOf(whole, v.vcores, total.vcores), partOf(whole, v.third, total.third))
	for i := inline; i < v.Len(); i++ {
		largest = max(largest, partOf(whole, v.At(i), total.At(i)))
	}
	return largest
}

func partOf(whole, amount, total int64) int64 {
	if amount <= 0 || total <= 0 {
		return 0
	}
	return Ratio{amount, total}.Floor(whole)
}

// Shares returns the share that v is of each resource which both it and total have, largest first. It reuses a buffer.
func (v Vector) Shares(total Vector, buffer []Ratio) []Ratio {
	shares := insertShare(buffer[:0], Ratio{v.memory, total.memory})
	shares = insertShare(shares, Ratio{v.vcores, total.vcores})
	for i := FirstScarce; i < v.Len(); i++ {
		if amount := v.At(i); amount > 0 {
			shares = insertShare(shares, Ratio{amount, total.At(i)})
		}
	}
	return shares
}

func insertShare(shares []Ratio, share Ratio) []Ratio {
	if share.Part <= 0 || share.Of <= 0 {
		return shares
	}
	shares = append(shares, share)
	for at := len(shares) - 1; at > 0 && share.Compare(shares[at-1]) > 0; at-- {
		shares[at-1], shares[at] = share, shares[at-1]
	}
	return shares
}

// PercentOf returns a percentage of a count, rounded down.
func PercentOf(percent schemas.Percent, count int) int {
	return int(Ratio{Part: int64(percent), Of: int64(schemas.Whole)}.Floor(int64(count)))
}
