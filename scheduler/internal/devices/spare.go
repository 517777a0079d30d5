package devices

import "slices"

// Spare is what is free of each of a node's devices of one resource, in the order in which the node names them.
// An amount is either some whole devices, or a fraction, which must fit in one.
type Spare []int64

// Choose returns the positions of the devices for an amount, or nil if it does not fit.
// A fraction takes the fullest device that has room, which keeps the others whole.
func (s Spare) Choose(amount int64) (chosen []int) {
	if amount < Whole {
		best := -1
		for i, free := range s {
			if free >= amount && (best < 0 || free < s[best]) {
				best = i
			}
		}
		if best < 0 {
			return nil
		}
		return []int{best}
	}
	for i, free := range s {
		if free == Whole {
			chosen = append(chosen, i)
		}
		if int64(len(chosen))*Whole == amount {
			return chosen
		}
	}
	return nil
}

// Take sets an amount aside, and reports whether it fits. One that does not takes all of the emptiest
// devices instead, so that a fraction which may start ahead of it tries the others first.
func (s Spare) Take(amount int64) (fits bool) {
	chosen := s.Choose(amount)
	for _, i := range chosen {
		s[i] -= min(amount, Whole)
	}
	if chosen != nil {
		return true
	}
	for range min((amount+Whole-1)/Whole, int64(len(s))) {
		s[slices.Index(s, slices.Max(s))] = 0
	}
	return false
}

// Times returns how often an amount fits.
func (s Spare) Times(amount int64) (times int64) {
	for _, free := range s {
		times += free / min(amount, Whole)
	}
	return times / max(amount/Whole, 1)
}

// Largest returns the largest amount that fits.
func (s Spare) Largest() int64 {
	if whole := s.Times(Whole); whole > 0 || len(s) == 0 {
		return whole * Whole
	}
	return slices.Max(s)
}
