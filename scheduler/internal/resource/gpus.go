package resource

import (
	"math"
	"slices"
	"strconv"

	"example.com/allot/internal/wire"
	"example.com/allot/schemas"
)

// A Vector counts GPUs in thousandths, so that a fraction is a part of one in every sum. Names converts to and from whole ones.

// Unit returns how much of a Vector makes one of the resource at position i.
func (n Names) Unit(i int) int64 {
	if n[i] == schemas.GPU {
		return schemas.MilliPerGPU
	}
	return 1
}

// Amount returns so many of the resource at position i, as a Vector counts them.
func (n Names) Amount(i int, whole int64) int64 {
	if n[i] == schemas.GPU {
		return min(whole, schemas.MaxGPUs) * schemas.MilliPerGPU
	}
	return whole
}

// Format writes an amount of a Vector's position i for people.
func (n Names) Format(i int, amount int64) string {
	if amount%n.Unit(i) == 0 {
		return strconv.FormatInt(amount/n.Unit(i), 10)
	}
	return strconv.FormatFloat(float64(amount)/float64(n.Unit(i)), 'f', -1, 64)
}

// Written is Format for so many times an amount of a record.
func Written(amounts schemas.Resources, name string, times int64) string {
	return Names{name}.Format(0, amounts.InMilli()[name]*times)
}

// Fraction returns the thousandths of one GPU that a request wants, or 0. An earlier release
// let a cluster have a resource of its own called gpu_milli, and such a cluster keeps it.
func (n Names) Fraction(wanted schemas.Resources) int64 {
	milli := wanted[schemas.GPUMilli]
	if milli == 0 || milli > schemas.MilliPerGPU || wanted[schemas.GPU] > 0 || slices.Contains(n, schemas.GPUMilli) {
		return 0
	}
	return milli
}

// Size is Vector for what a request wants.
func (n Names) Size(wanted schemas.Resources) Vector {
	size := n.Vector(wanted)
	if at := slices.Index(n, schemas.GPU); at >= 0 {
		size.Set(at, size.At(at)+n.Fraction(wanted))
	}
	return size
}

// Lacking is Unknown for what a request wants.
func (n Names) Lacking(wanted schemas.Resources) []string {
	if n.Fraction(wanted) == 0 || !slices.Contains(n, schemas.GPU) {
		return n.Unknown(wanted)
	}
	return slices.DeleteFunc(n.Unknown(wanted), func(name string) bool { return name == schemas.GPUMilli })
}

// CodeWhole is Code for a vector without fractions. It stores whole GPUs, as every release has.
func (v *Vector) CodeWhole(c *wire.Codec, names Names) {
	stored := *v
	for i := range names {
		stored.Set(i, v.At(i)/names.Unit(i))
	}
	stored.Code(c)
	if !c.Reading {
		return
	}
	for i := range names {
		v.Set(i, names.Amount(i, stored.At(i)))
	}
}

// CodeSums stores or reads sums over milliseconds, by position. Those of GPUs are stored in whole ones, as every release has.
func CodeSums(c *wire.Codec, sums *[]float64, names Names) {
	at := slices.Index(names, schemas.GPU)
	stored := *sums
	if at >= 0 && at < len(stored) {
		stored = slices.Clone(stored)
		stored[at] /= schemas.MilliPerGPU
	}
	wire.Slice(c, &stored, wire.Float)
	if !c.Reading {
		return
	}
	if at >= 0 && at < len(stored) {
		// The sum was a whole number, so this undoes the error of the division.
		stored[at] = math.Round(stored[at] * schemas.MilliPerGPU)
	}
	*sums = stored
}
