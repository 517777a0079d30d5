package fair

import (
	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/scheduler/internal/resource"
	"example.com/allot/scheduler/internal/share"
	"example.com/allot/schemas"
)

// Bounds is a queue's min and max in one partition, as amounts.
type Bounds struct {
	// Capped is set if the queue has a Max of its own, and Guaranteed if it has a Min.
	Capped, Guaranteed bool
	// Scaled is false only if the bounds are the same at any capacity.
	Scaled bool
	Min    resource.Vector
	// Ceiling is the least Max at or above the queue. Both have resource.Unbounded where they bound nothing.
	Ceiling, Max resource.Vector
}

// Bounds returns a queue's min and max.
func (s *Shares) Bounds(q *ledger.PartitionQueue) *Bounds { return &s.queue(q).bounds }

func (s *Shares) workOutBounds(q *ledger.PartitionQueue) (b Bounds) {
	p := q.Partition
	for i, name := range s.l.Names {
		own, grain := int64(resource.Unbounded), s.grain(i)
		parts, total := s.l.Names.Unit(i)/grain, p.Capacity.At(i)/grain
		// The nodes already bound a max of the whole partition.
		if bound, set := maxOf(q.Queue, p.Name, name, parts); set && bound != share.Everything() {
			own, b.Capped = bound.Of(total)*grain, true
		}
		ceiling := own
		if q.Parent != nil {
			ceiling = min(own, s.Bounds(q.Parent).Ceiling.At(i))
		}
		b.Max.Set(i, own)
		b.Ceiling.Set(i, ceiling)
		b.Min.Set(i, min(minOf(q.Queue, p.Name, name, parts).Of(total)*grain, ceiling))
	}
	own := settingsIn(q.Queue, p.Name)
	b.Scaled = own.Min != nil || own.Max != nil || q.Parent != nil && s.Bounds(q.Parent).Scaled
	b.Guaranteed = q.Parent != nil && !b.Min.IsZero()
	return b
}

func settingsIn(q *ledger.Queue, partitionName string) schemas.QueuePartition {
	if partitionName == "" {
		return schemas.QueuePartition{Min: q.Settings.Min, Max: q.Settings.Max}
	}
	return q.Settings.Partitions[partitionName]
}

func minOf(q *ledger.Queue, partitionName, resourceName string, parts int64) share.Bound {
	if q.Parent == nil {
		return share.Everything()
	}
	bound, _ := minOf(q.Parent, partitionName, resourceName, parts).Child(settingsIn(q, partitionName).Min, resourceName, parts)
	return bound
}

// maxOf returns the queue's own max, or else that of the nearest queue above that has one.
func maxOf(q *ledger.Queue, partitionName, resourceName string, parts int64) (bound share.Bound, own bool) {
	inherited := share.Everything()
	if q.Parent != nil {
		inherited, _ = maxOf(q.Parent, partitionName, resourceName, parts)
	}
	bound, own = inherited.Child(settingsIn(q, partitionName).Max, resourceName, parts)
	if !own {
		return inherited, false
	}
	return bound, true
}

// FixedMax returns the parts of a queue's own max that do not grow with the cluster.
func FixedMax(q *ledger.Queue, partitionName string, names resource.Names) schemas.Resources {
	if settingsIn(q, partitionName).Max == nil {
		return nil
	}
	most := schemas.Resources{}
	for i, name := range names {
		bound, own := maxOf(q, partitionName, name, names.Unit(i))
		if amount, fixed := bound.Fixed(); own && fixed {
			most[name] = amount / names.Unit(i)
			if rest := amount % names.Unit(i); rest > 0 {
				most[schemas.GPUMilli] = rest
			}
		}
	}
	return most
}

// Precedence says what a request must leave headroom for, besides what runs.
type Precedence uint8

const (
	// AfterAll is for a request that holds no room. It leaves headroom for all that is reserved or held.
	AfterAll Precedence = iota
	// AfterReservations is for a request that holds headroom.
	AfterReservations
	// AfterNone is for a request that has a reservation.
	AfterNone
)

// PrecedenceOf returns what a request must leave headroom for.
func (s *Shares) PrecedenceOf(r *ledger.Request) Precedence {
	switch {
	case !r.HoldsRoom:
		return AfterAll
	case s.l.HoldsHeadroom(r):
		return AfterReservations
	}
	return AfterNone
}

// Taken returns how much of a queue's max is gone, for a request of some precedence.
func Taken(q *ledger.PartitionQueue, precedence Precedence) resource.Vector {
	taken := q.Used.Vector
	if precedence < AfterNone {
		taken.Add(q.Reserved, 1)
	}
	if precedence < AfterReservations {
		taken.Add(q.Held, 1)
	}
	return taken
}

// HasHeadroom reports whether size fits under the queue's own max.
func (s *Shares) HasHeadroom(q *ledger.PartitionQueue, size resource.Vector, precedence Precedence) bool {
	b := s.Bounds(q)
	return !b.Capped || size.Fits(b.Max.Minus(Taken(q, precedence)))
}

// Blocking returns the lowest queue at or above q under whose max size does not fit, or nil.
func (s *Shares) Blocking(q *ledger.PartitionQueue, size resource.Vector, precedence Precedence) *ledger.PartitionQueue {
	for q != nil && s.HasHeadroom(q, size, precedence) {
		q = q.Parent
	}
	return q
}

// BlockingRequest is Blocking for all of a request's containers that start at once.
func (s *Shares) BlockingRequest(r *ledger.Request) *ledger.PartitionQueue {
	return s.Blocking(s.l.Owner(r).Queue, s.l.Shape(r).Total, s.PrecedenceOf(r))
}

// Guarantor returns the nearest queue at or above q that has a min, or nil.
func (s *Shares) Guarantor(q *ledger.PartitionQueue) *ledger.PartitionQueue {
	for q != nil && !s.Bounds(q).Guaranteed {
		q = q.Parent
	}
	return q
}

// Needy reports whether the Guarantor of q is below its min, for a container of some size.
func (s *Shares) Needy(q *ledger.PartitionQueue, size resource.Vector) bool {
	g := s.Guarantor(q)
	return g != nil && share.Needy(g.Used.Vector, s.Bounds(g).Min, size)
}

// NeedyRequest is Needy for a request's queue and size.
func (s *Shares) NeedyRequest(r *ledger.Request) bool {
	return s.Needy(s.l.Owner(r).Queue, s.l.Shape(r).Size)
}

// Reach returns the most that a queue could hold now, if the others kept what they have.
func (s *Shares) Reach(q *ledger.PartitionQueue) resource.Vector {
	reach := q.Partition.Capacity
	if q.Parent != nil {
		reach = s.Reach(q.Parent).Minus(Taken(q.Parent, AfterReservations)).Plus(Taken(q, AfterReservations))
	}
	ceiling := s.Bounds(q).Ceiling
	for i := range s.l.Names {
		reach.Set(i, max(min(reach.At(i), ceiling.At(i)), 0))
	}
	return reach
}
