package share

import (
	"example.com/allot/scheduler/internal/resource"
	"example.com/allot/schemas"
)

// wholePart is fine enough that nested percentages are rounded only once.
const wholePart = 1_000_000_000_000_000_000

// Bound is a queue's min or max of one resource: a fixed amount, or a part of the
// partition. The zero Bound is nothing.
type Bound struct {
	amount int64
	part   int64
}

// Everything is the whole partition.
func Everything() Bound { return Bound{part: wholePart} }

// Child returns the bound that setting gives a child of b for the named resource.
// It counts so many parts for each one that setting has. It reports false if setting does not name the resource.
func (b Bound) Child(setting *schemas.Share, name string, parts int64) (Bound, bool) {
	if setting == nil {
		return Bound{}, false
	}
	amount, named := setting.ByResource[name]
	if setting.Percent != nil {
		amount, named = schemas.Amount{Percent: setting.Percent}, true
	}
	if amount.Percent == nil {
		return Bound{amount: amount.Value * parts}, named
	}
	percent := resource.Ratio{Part: int64(*amount.Percent), Of: int64(schemas.Whole)}
	return Bound{amount: percent.Floor(b.amount), part: percent.Floor(b.part)}, true
}

// Of returns the bound in a partition that has total of the resource.
func (b Bound) Of(total int64) int64 {
	return b.amount + resource.Ratio{Part: b.part, Of: wholePart}.Floor(total)
}

// Fixed returns the bound, if it is the same in a partition of any size.
func (b Bound) Fixed() (int64, bool) { return b.amount, b.part == 0 }
