package limits

import (
	"example.com/allot/scheduler/internal/resource"
	"example.com/allot/schemas"
)

// Leaf is what the limits of a leaf queue in one partition depend on.
type Leaf struct {
	*Gauge
	// Percent is the least that an active user may have. A Factor of 0 is unbounded.
	Percent, Factor schemas.Decimal
	// Min and Max are the queue's, as the gauge measures them.
	Min, Max int64
}

// Usage sums what a leaf's users hold, reservations included. It is kept in whole
// amounts, so taking a user out undoes putting them in exactly.
type Usage struct {
	// largest sums, for each resource, the holdings of the users who are measured by it.
	largest [schemas.MaxResources]int64
	active  resource.Vector
}

// Add counts one user's holdings, or with times -1 stops counting them.
func (u *Usage) Add(g *Gauge, held resource.Vector, active bool, times int) {
	position, amount := g.Largest(held)
	u.largest[position] += amount * int64(times)
	if active {
		u.active.Add(held, times)
	}
}

// Users is the limit of a leaf's users, before their weights.
type Users struct {
	gauge *Gauge
	// soft binds only while another user could use the room; hard always does.
	soft, hard int64
}

// Users works out the limit. A borrower of another partition's nodes has no hard one.
func (l *Leaf) Users(usage *Usage, activeWeight schemas.Decimal, borrowing bool) Users {
	guaranteed := max(l.Min, l.step)
	var consumed int64
	for position, amount := range usage.largest[:l.total.Len()] {
		consumed = min(consumed+min(l.convert(position, amount), most), most)
	}
	capacity := guaranteed
	consumed = l.up(consumed)
	if consumed >= guaranteed {
		capacity = consumed + l.step
	}
	soft := resource.Ratio{Part: 1, Of: 100}.Ceil(ratio(l.Percent).Floor(capacity))
	if activeWeight > 0 {
		equalPart := resource.Ratio{Part: int64(schemas.One), Of: int64(activeWeight)}
		soft = max(soft, equalPart.Ceil(min(l.Measure(usage.active), most)+l.step))
	}
	ceiling, hard := l.down(l.Max), int64(resource.Unbounded)
	switch {
	case borrowing:
		ceiling = l.Measure(l.total)
	case l.Factor > 0 && l.Min > 0:
		ceiling = ratio(l.Factor).Floor(guaranteed)
		if l.dominant {
			// Measures are rounded up, so a user exactly at the factor would be over its floor.
			ceiling = ratio(l.Factor).Ceil(guaranteed)
		}
		hard = l.up(ceiling)
	}
	return Users{gauge: l.Gauge, soft: l.up(min(soft, ceiling)), hard: hard}
}

// Limit returns the limit of a user of the given weight.
func (u Users) Limit(weight schemas.Decimal) int64 {
	return u.gauge.down(ratio(weight).Floor(u.soft))
}

// Ceiling returns the part of the limit that binds even on an idle cluster, if the leaf has a factor.
func (u Users) Ceiling(weight schemas.Decimal) int64 {
	return u.gauge.down(ratio(weight).Floor(u.hard))
}

// Verdict says how a user stands against the limit.
type Verdict uint8

// A user exactly at a limit is still Within it, and so may pass it by one container.
const (
	Within Verdict = iota
	OverPercent
	OverFactor
)

// Judge returns how a user who holds held stands.
func (u Users) Judge(held resource.Vector, weight schemas.Decimal) Verdict {
	switch measure := u.gauge.Measure(held); {
	case measure <= u.Limit(weight):
		return Within
	case u.hard == resource.Unbounded || measure <= u.Ceiling(weight):
		return OverPercent
	}
	return OverFactor
}
