package devices

// Spare is what is free of each of a node's devices of one resource, in the order in which the node names them.
type Spare []int64

// Choose returns the positions of the first free devices that make up an amount, or nil if there are too few.
func (s Spare) Choose(amount int64) (chosen []int) {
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
