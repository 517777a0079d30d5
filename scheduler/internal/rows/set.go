package rows

import "math/bits"

// Set is a set of ids, with a place from which Take goes on. It takes one bit for each id, so it
// stays in the processor's cache where a Column would not. The zero Set is empty.
type Set[I ID] struct {
	words []uint64
	next  int
}

// Add puts an id into the set.
func (s *Set[I]) Add(id I) {
	for int(id/64) >= len(s.words) {
		s.words = append(s.words, 0)
	}
	s.words[id/64] |= 1 << (uint(id) % 64)
}

// Has reports whether an id is in the set.
func (s *Set[I]) Has(id I) bool {
	return int(id/64) < len(s.words) && s.words[id/64]&(1<<(uint(id)%64)) != 0
}

// Remove takes an id out of the set, and reports whether it was in it.
func (s *Set[I]) Remove(id I) (found bool) {
	if !s.Has(id) {
		return false
	}
	s.words[id/64] &^= 1 << (uint(id) % 64)
	return true
}

// Take removes and returns the lowest id after the one that it returned last.
func (s *Set[I]) Take() (id I, found bool) {
	for ; s.next/64 < len(s.words); s.next += 64 - s.next%64 {
		if rest := s.words[s.next/64] >> (s.next % 64); rest != 0 {
			id = I(s.next + bits.TrailingZeros64(rest))
			s.Remove(id)
			s.next = int(id) + 1
			return id, true
		}
	}
	return 0, false
}

// Rewind lets Take start from the lowest id again.
func (s *Set[I]) Rewind() { s.next = 0 }

// Drain takes every id, from the lowest on.
func (s *Set[I]) Drain(yield func(I) bool) {
	s.Rewind()
	for id, found := s.Take(); found && yield(id); {
		id, found = s.Take()
	}
}
