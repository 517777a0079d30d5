// Package resourcemap adds up and compares the amounts in rollups, which are maps by resource name.
package resourcemap

import (
	"maps"
	"math"

	"example.com/allot/schemas"
)

// Sum returns a new map, in which thousandths that make a whole GPU count as one.
func Sum(a, b schemas.Resources) schemas.Resources {
	total := Join(a, b, Add)
	milli := total[schemas.GPUMilli]
	if milli < schemas.MilliPerGPU {
		return total
	}
	total[schemas.GPU] = Add(total[schemas.GPU], milli/schemas.MilliPerGPU)
	total[schemas.GPUMilli] = milli % schemas.MilliPerGPU
	if total[schemas.GPUMilli] == 0 {
		delete(total, schemas.GPUMilli)
	}
	return total
}

// Max returns a new map with the larger amount of each resource.
func Max(a, b schemas.Resources) schemas.Resources {
	return Join(a, b, func(x, y int64) int64 { return max(x, y) })
}

// Join returns a new map with the names of both. An amount of b is joined with that of a, which may be 0.
func Join[M ~map[string]N, N int64 | float64](a, b M, join func(a, b N) N) M {
	joined := make(M, len(a))
	maps.Copy(joined, a)
	for name, amount := range b {
		joined[name] = join(joined[name], amount)
	}
	return joined
}

// Add returns the sum of two amounts, or the largest number if the sum is above that.
func Add(a, b int64) int64 { return a + min(b, math.MaxInt64-max(a, 0)) }
