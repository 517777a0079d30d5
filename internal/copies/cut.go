package copies

// cut has an offset for each partition of a shared topic, and 0 for those that it lacks. It is never changed once it is made.
//
// The cuts that reading makes also divide the records by rank: all below the cut come before all above it.
type cut []int64

func (c cut) at(partition int) int64 {
	if partition < len(c) {
		return c[partition]
	}
	return 0
}

// covers reports whether all that is below other is below c too.
func (c cut) covers(other cut) bool {
	for partition, offset := range other {
		if c.at(partition) < offset {
			return false
		}
	}
	return true
}

// join returns the least cut that covers both.
func (c cut) join(other cut) cut {
	if other.covers(c) {
		return other
	}
	joined := make(cut, max(len(c), len(other)))
	for partition := range joined {
		joined[partition] = max(c.at(partition), other.at(partition))
	}
	return joined
}
