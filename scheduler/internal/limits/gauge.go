// Package limits holds the formulas that bound one user, and the masters, in a leaf queue.
package limits

import (
	"example.com/allot/scheduler/internal/resource"
	"example.com/allot/schemas"
)

// Gauge turns amounts of several resources into one number, so that each formula is
// written once. Under the memory calculator that number is the memory. Under the
// dominant one it is the largest share of the partition, in units of the resource that
// has the most steps, so that rounding to a step lifts a limit as little as it can.
type Gauge struct {
	total    resource.Vector
	dominant bool
	unit     int
	step     int64
}

// NewGauge returns the gauge of a partition. A resource without a step has one of 1.
func NewGauge(calculator schemas.Calculator, total, steps resource.Vector) Gauge {
	g := Gauge{total: total, dominant: calculator == schemas.CalculatorDominant}
	stepsIn := func(i int) resource.Ratio { return resource.Ratio{Part: total.At(i), Of: max(steps.At(i), 1)} }
	for i := range total.Len() {
		if g.dominant && stepsIn(i).Compare(stepsIn(g.unit)) > 0 {
			g.unit = i
		}
	}
	g.step = stepsIn(g.unit).Of
	return g
}

// Measure returns v as one number, rounded up.
func (g *Gauge) Measure(v resource.Vector) int64 {
	return g.convert(g.Largest(v))
}

// Largest returns the position and the amount of the resource by which v is measured.
func (g *Gauge) Largest(v resource.Vector) (position int, amount int64) {
	if !g.dominant {
		return resource.Memory, v.At(resource.Memory)
	}
	position, share := v.Dominant(g.total)
	return position, share.Part
}

func (g *Gauge) convert(position int, amount int64) int64 {
	if position == g.unit || amount == 0 {
		return amount
	}
	return resource.Ratio{Part: amount, Of: g.total.At(position)}.Ceil(g.total.At(g.unit))
}

// Amounts returns the most of each resource that measures no more than measure.
// Under the memory calculator that is the memory alone.
func (g *Gauge) Amounts(measure int64) resource.Vector {
	if !g.dominant || g.total.At(g.unit) == 0 {
		return resource.Of(measure)
	}
	var amounts resource.Vector
	for i := range g.total.Len() {
		amounts.Set(i, resource.Ratio{Part: measure, Of: g.total.At(g.unit)}.Floor(g.total.At(i)))
	}
	return amounts
}

// most keeps the sum of two measures within 64 bits.
const most = 1 << 61

func (g *Gauge) up(measure int64) int64 { return g.down(min(measure, most) + g.step - 1) }

func (g *Gauge) down(measure int64) int64 { return min(measure, most) / g.step * g.step }

func ratio(d schemas.Decimal) resource.Ratio {
	return resource.Ratio{Part: int64(d), Of: int64(schemas.One)}
}
