package limits

import (
	"example.com/allot/scheduler/internal/resource"
	"example.com/allot/schemas"
)

// Crowd is the masters of all the leaves below one queue.
type Crowd struct {
	Held resource.Vector
	// Leaves counts those that have any.
	Leaves int
}

// Add counts a leaf whose masters hold so much, or with -1 takes it out.
func (c *Crowd) Add(held resource.Vector, times int) {
	if !held.IsZero() {
		c.Held.Add(held, times)
		c.Leaves += times
	}
}

// Refuses reports whether more masters, of a leaf whose own hold so much, would take too much of the room, and of which resource.
// Together they may hold half of it, or the leaf's share if that is more: a low share must not put a leaf behind all others.
func (c *Crowd) Refuses(own, size, room resource.Vector, share schemas.Decimal) (position int, refused bool) {
	part := ratio(max(share, schemas.One/2))
	for i := range size.Len() {
		held, wanted, limit := c.Held.At(i), size.At(i), part.Floor(room.At(i))
		// A leaf that is alone in a resource is bounded by its own limit.
		if wanted == 0 || held == own.At(i) || held+wanted <= limit {
			continue
		}
		// A leaf's first master may pass the limit. Otherwise small masters, or one leaf's services, could shut it out for good.
		hasTurn := own.IsZero() && (held < limit || c.Leaves == 1)
		if !hasTurn || wanted > part.Floor(max(room.At(i)-held, 0)) {
			return i, true
		}
	}
	return 0, false
}
