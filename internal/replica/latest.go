package replica

// Latest is a channel with one sender that never waits, and holds only the last value sent.
type Latest[T any] chan T

// NewLatest returns one that is empty.
func NewLatest[T any]() Latest[T] { return make(Latest[T], 1) }

// Put replaces any value that waits.
func (l Latest[T]) Put(value T) {
	select {
	case <-l:
	default:
	}
	l <- value
}
