package routing

import "example.com/allot/internal/wire"

// RecordCount is how many kinds of record a snapshot has.
const RecordCount = recordSums

// EffectCount returns how many kinds of effect there are.
func EffectCount() (count int) {
	for newEffect(count+1) != nil {
		count++
	}
	return count
}

// ApplyAndList applies sound effects, and returns the number that each gives itself.
func (r *Router) ApplyAndList(effects []byte) (numbers []int) {
	c := wire.Codec{Data: effects, Reading: true}
	for len(c.Data) > 0 {
		var number int
		wire.Int(&c, &number)
		e := newEffect(number)
		e.code(r, &c)
		e.apply(r)
		numbers = append(numbers, e.number())
	}
	return numbers
}
