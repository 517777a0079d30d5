package fair

import (
	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/scheduler/internal/resource"
	"example.com/allot/schemas"
)

// UserMax returns the most that one user may hold of a leaf. It has resource.Unbounded where it bounds nothing.
func (s *Shares) UserMax(q *ledger.PartitionQueue) resource.Vector {
	row := s.queue(q)
	if row.userMax == nil {
		row.userMax = new(s.l.Names.Vector(q.Queue.UserMax))
		for i, name := range s.l.Names {
			if _, bounded := q.Queue.UserMax[name]; !bounded {
				row.userMax.Set(i, resource.Unbounded)
			}
		}
	}
	return *row.userMax
}

// WithinUserMax reports whether a user who holds so much of a leaf may have some more.
func (s *Shares) WithinUserMax(q *ledger.PartitionQueue, held, more resource.Vector) bool {
	return !q.Queue.HasUserMax() || more.Fits(s.UserMax(q).Minus(held))
}

// MastersWithinUserMax reports whether one more master would leave enough of a user's user_max to their apps' work.
// The first always may start. Without this, a user's masters could fill it and wait for ever.
func (s *Shares) MastersWithinUserMax(u *ledger.PartitionUser, size resource.Vector) bool {
	leaf := u.Queue.Queue
	if !leaf.HasUserMax() || u.MasterUse.IsZero() {
		return true
	}
	most, share := s.UserMax(u.Queue), resource.Ratio{Part: int64(leaf.MasterShare), Of: int64(schemas.One)}
	for i := range s.l.Names {
		if most.At(i) != resource.Unbounded {
			most.Set(i, share.Floor(most.At(i)))
		}
	}
	return size.Fits(most.Minus(u.MasterUse))
}

// WithinMaxes reports whether a size would be within a leaf's user_max and every max above it, if nothing else ran.
func (s *Shares) WithinMaxes(q *ledger.PartitionQueue, size resource.Vector) bool {
	return size.Fits(s.Bounds(q).Ceiling) && s.WithinUserMax(q, resource.Vector{}, size)
}
