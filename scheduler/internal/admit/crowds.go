package admit

import (
	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/scheduler/internal/limits"
	"example.com/allot/scheduler/internal/resource"
)

// crowds sums the masters that run or are permitted to, up the tree of queues. It has no entry for a queue without any.
type crowds struct {
	below map[*ledger.PartitionQueue]limits.Crowd
	// summed is what each leaf has added to those sums.
	summed map[*ledger.PartitionQueue]resource.Vector
}

func newCrowds() crowds {
	return crowds{below: map[*ledger.PartitionQueue]limits.Crowd{}, summed: map[*ledger.PartitionQueue]resource.Vector{}}
}

// sumMasters brings a leaf's part in the sums up to date, and reports whether its masters have given anything back.
func (c *crowds) sumMasters(leaf *ledger.PartitionQueue) (freed bool) {
	before, now := c.summed[leaf], leaf.MasterUse
	if before.Equal(now) {
		return false
	}
	for q := leaf; q != nil; q = q.Parent {
		crowd := c.below[q]
		crowd.Add(before, -1)
		crowd.Add(now, 1)
		c.below[q] = crowd
		if crowd.Leaves == 0 {
			delete(c.below, q)
		}
	}
	c.summed[leaf] = now
	if now.IsZero() {
		delete(c.summed, leaf)
	}
	return !before.Fits(now)
}

// Crowding is a queue whose leaves' masters together leave no place for another, and what they hold.
type Crowding struct {
	Queue *ledger.PartitionQueue
	Held  resource.Vector
	// Resource is the position of one in which they hold too much.
	Resource int
}

// Crowded returns the lowest queue above a leaf that has no place for more masters of the leaf's.
// What a min entitles to masters is never held back from above, or others could take a guarantee away.
func (x *Admission) Crowded(leaf *ledger.PartitionQueue, size resource.Vector) (_ Crowding, crowded bool) {
	x.CatchUp()
	share := leaf.Queue.MasterShare
	for q := leaf; q.Parent != nil && !x.shares.EntitlesMasters(q, share, x.below[q].Held, size); q = q.Parent {
		crowd, room := x.below[q.Parent], q.Partition.Capacity.Min(x.shares.Bounds(q.Parent).Ceiling)
		if lacking, refused := crowd.Refuses(leaf.MasterUse, size, room, share); refused {
			return Crowding{Queue: q.Parent, Held: crowd.Held, Resource: lacking}, true
		}
	}
	return Crowding{}, false
}
