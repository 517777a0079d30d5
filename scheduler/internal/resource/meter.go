package resource

import (
	"slices"

	"example.com/allot/internal/wire"
	"example.com/allot/schemas"
)

// Meter is an amount in use, and its sum over time. The zero Meter has never been used. It must not be copied.
type Meter struct {
	Vector
	changed schemas.Time
	// The sums are floats because they outgrow 64 bits. No decision reads them.
	milliseconds [inline]float64
	later        *[schemas.MaxResources - inline]float64
}

// Change adds times copies of size to the use, from now on.
func (m *Meter) Change(now schemas.Time, size Vector, times int) {
	if now > m.changed {
		m.advance(now)
	}
	m.Add(size, times)
}

func (m *Meter) advance(now schemas.Time) {
	for i := range m.Len() {
		m.setSum(i, m.sum(i, now))
	}
	m.changed = now
}

// sum returns the use at position i, summed over the time up to now.
func (m *Meter) sum(i int, now schemas.Time) float64 {
	// The conversion forbids a fused multiply-add, which would differ between machines.
	latest := float64(float64(m.At(i)) * float64(now-m.changed))
	switch {
	case i < inline:
		return latest + m.milliseconds[i]
	case m.later != nil:
		return latest + m.later[i-inline]
	}
	return latest
}

func (m *Meter) setSum(i int, sum float64) {
	if i < inline {
		m.milliseconds[i] = sum
		return
	}
	if m.later == nil {
		m.later = new([schemas.MaxResources - inline]float64)
	}
	m.later[i-inline] = sum
}

// CodeSum stores or reads the sum over time, and not the use.
func (m *Meter) CodeSum(c *wire.Codec, names Names) {
	sums := m.milliseconds[:]
	if m.later != nil {
		sums = slices.Concat(sums, m.later[:])
	}
	for len(sums) > 0 && sums[len(sums)-1] == 0 {
		sums = sums[:len(sums)-1]
	}
	wire.Int(c, &m.changed)
	CodeSums(c, &sums, names)
	if !c.Reading {
		return
	}
	for i, sum := range sums {
		m.setSum(i, sum)
	}
}

// AddSeconds adds the sum over time, up to now, to seconds.
func (m *Meter) AddSeconds(seconds schemas.ResourceSeconds, names Names, now schemas.Time) {
	for i, name := range names {
		if sum := m.sum(i, now); sum > 0 {
			seconds[name] += sum / float64(1000*names.Unit(i))
		}
	}
}
