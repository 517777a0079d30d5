package choice

import (
	"math"
	"math/bits"
	"slices"
	"strings"

	"example.com/allot/schemas"
)

// plenty stands for any larger number. A million of it can still be added up.
const plenty = 1 << 42

// amounts has resources in the order of their names, with GPUs in thousandths. A few of them are read faster than a map.
type amounts []amount

type amount struct {
	name  string
	value int64
}

// set leaves out what is 0, and reuses the memory.
func (a *amounts) set(r schemas.Resources) {
	*a = (*a)[:0]
	for name, value := range r {
		switch name {
		case schemas.GPU:
			value = min(value, schemas.MaxGPUs) * schemas.MilliPerGPU
		case schemas.GPUMilli:
			name = schemas.GPU
		}
		if value != 0 {
			a.addOne(name, value)
		}
	}
}

func amountsOf(r schemas.Resources) (a amounts) {
	a.set(r)
	return a
}

func (a amounts) of(name string) int64 {
	for i := range a {
		if a[i].name == name {
			return a[i].value
		}
	}
	return 0
}

func (a *amounts) addOne(name string, value int64) {
	for i := range *a {
		if (*a)[i].name == name {
			(*a)[i].value = sum((*a)[i].value, value)
			return
		}
	}
	i, _ := slices.BinarySearchFunc(*a, name, func(x amount, name string) int { return strings.Compare(x.name, name) })
	*a = slices.Insert(*a, i, amount{name, value})
}

// add adds other so many times, which may be fewer than 0.
func (a *amounts) add(other amounts, times int64) {
	for _, x := range other {
		if times < 0 {
			a.addOne(x.name, -scale(x.value, -times, 1))
		} else {
			a.addOne(x.name, scale(x.value, times, 1))
		}
	}
}

// times returns how many containers of this size fit in some room.
func (a amounts) times(room amounts) int64 {
	count := int64(plenty)
	for _, x := range a {
		count = min(count, room.of(x.name)/x.value)
	}
	return max(count, 0)
}

// exceeds reports whether so many containers of this size need more of a resource than a limit that names it.
func (a amounts) exceeds(times int64, limit schemas.Resources) bool {
	if len(limit) == 0 {
		return false
	}
	limit = limit.InMilli()
	return slices.ContainsFunc(a, func(x amount) bool {
		most, limited := limit[x.name]
		return limited && x.value > most/times
	})
}

// roundedUp returns the size that a cell with these steps of minimum_allocation gives a container.
// Every container takes at least one step of memory and of vcores.
func (a amounts) roundedUp(steps schemas.Resources) amounts {
	size := slices.Clone(a)
	for _, step := range amountsOf(steps) {
		asked := a.of(step.name)
		if asked > 0 || step.name == schemas.MemoryMB || step.name == schemas.VCores {
			size.addOne(step.name, (max(asked, 1)+step.value-1)/step.value*step.value-asked)
		}
	}
	return size
}

// sum adds without overflow. It stops at half of the largest number, so that a difference cannot overflow either.
func sum(a, b int64) int64 {
	const most = math.MaxInt64 / 2
	return max(min(a+min(b, most), most), -most)
}

// scale returns value × times ÷ over without overflow. What is below 0 counts as 0, and over counts as 1 at least.
func scale(value, times, over int64) int64 {
	const most = math.MaxInt64 / 2
	high, low := bits.Mul64(uint64(max(value, 0)), uint64(max(times, 0)))
	divisor := uint64(max(over, 1))
	if high >= divisor {
		return most
	}
	quotient, _ := bits.Div64(high, low, divisor)
	return int64(min(quotient, most))
}
