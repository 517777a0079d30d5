package limits

import (
	"example.com/allot/scheduler/internal/resource"
	"example.com/allot/schemas"
)

// QueueMasters returns how much all masters of a leaf may hold: share of what the leaf
// can reach now in whole steps, or of its min if that is more. Without a min, its max stands in.
func (l *Leaf) QueueMasters(share schemas.Decimal, reach int64) int64 {
	return l.up(ratio(share).Round(max(l.down(reach), l.masterBase())))
}

// UserMasters returns how much one user's masters may hold, while asking users wait for room.
func (l *Leaf) UserMasters(share, weight schemas.Decimal, asking int, queueLimit int64) int64 {
	if l.Factor > 0 {
		part := max(ratio(weight).Floor(int64(l.Percent)*precision/100), int64(weight)*precision/int64(max(asking, 1)))
		part = ratio(l.Factor).Floor(ratio(share).Floor(min(part, int64(schemas.One)*precision)))
		return min(queueLimit, l.up(resource.Ratio{Part: part, Of: int64(schemas.One) * precision}.Round(l.masterBase())))
	}
	return min(queueLimit, l.up(ratio(share).Round(l.masterBase())))
}

// precision is the extra digits that a product of several Decimals is given.
const precision = 1_000_000

func (l *Leaf) masterBase() int64 {
	if l.Min > 0 {
		return l.Min
	}
	return l.Max
}
