package preempt

import (
	"cmp"
	"iter"
	"slices"

	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/scheduler/internal/resource"
	"example.com/allot/schemas"
)

// leafOf returns the leaf that a running container is charged to.
func (x *plan) leafOf(c *ledger.Container) *ledger.PartitionQueue {
	return x.l.PartitionApp(c.Charged).Queue
}

func (x *plan) sizeOf(c *ledger.Container) resource.Vector { return x.l.Shape(x.l.RequestOf(c)).Size }

// unitOf yields the containers that stop with one: itself, or all of its gang that have not been told to.
func (x *plan) unitOf(c *ledger.Container) iter.Seq[*ledger.Container] {
	return func(yield func(*ledger.Container) bool) {
		r := x.l.RequestOf(c)
		if !r.Gang {
			yield(c)
			return
		}
		for member := range x.l.Containers(r) {
			if member.Running && member.Stop == 0 && !yield(member) {
				return
			}
		}
	}
}

// leaderOf returns the container that stands for a unit.
func (x *plan) leaderOf(c *ledger.Container) *ledger.Container {
	if r := x.l.RequestOf(c); r.Gang {
		return x.l.ContainerAt(r, 0)
	}
	return c
}

// unitSize counts a gang only once, as it is weighed on each of its nodes.
func (x *plan) unitSize(c *ledger.Container) int {
	r := x.l.RequestOf(c)
	if !r.Gang {
		return 1
	}
	if x.gangSizes[r] == 0 {
		x.gangSizes[r] = len(slices.Collect(x.unitOf(c)))
	}
	return x.gangSizes[r]
}

func (x *plan) isChosen(c *ledger.Container) bool {
	return len(x.chosen) > 0 && x.chosen[x.leaderOf(c)]
}

// choose marks a container's unit as victims.
func (x *plan) choose(c *ledger.Container) {
	x.chosen[x.leaderOf(c)] = true
	x.countLoss(c, x.unitSize(c))
}

// letOff undoes choose.
func (x *plan) letOff(c *ledger.Container) {
	delete(x.chosen, x.leaderOf(c))
	x.countLoss(c, -x.unitSize(c))
}

func (x *plan) countLoss(c *ledger.Container, containers int) {
	x.in.effort++
	for q := x.leafOf(c); q != nil; q = q.Parent {
		losing := x.losing[q]
		losing.Add(x.sizeOf(c), containers)
		x.losing[q] = losing
	}
}

// mayStop reports whether a container borrows, or else whether its queue can spare it, and
// so can every queue above that, up to the first that the starved queue is in.
func (x *plan) mayStop(c *ledger.Container) bool {
	leaf := x.leafOf(c)
	switch {
	case c.Stop != 0 || x.isChosen(c) || leaf.Partition != x.in.of:
		return false
	case x.l.Borrows(c):
		return true
	case x.owed == nil || leaf.Queue.Preemption.Protected || x.owed.Contains(leaf) || leaf.Contains(x.owed):
		return false
	}
	for q := leaf; !q.Contains(x.owed); q = q.Parent {
		if !x.canSpare(q, x.sizeOf(c), x.losing[q]) {
			return false
		}
	}
	return true
}

// rank says how dear a container is to stop.
type rank struct {
	master, borrows bool
	priority        int32
	since           schemas.Time
	tie             uint64
}

func (x *plan) rankOf(c *ledger.Container) rank {
	r := x.l.RequestOf(c)
	return rank{r.IsMaster(), x.l.Borrows(c), r.Priority, c.Since, x.l.SortKey(c)}
}

// compare puts first the container that is stopped first: borrowed, then of low priority, then young. A master is last.
func (a rank) compare(b rank) int {
	return cmp.Or(falseFirst(a.master, b.master), falseFirst(b.borrows, a.borrows),
		cmp.Compare(a.priority, b.priority), cmp.Compare(b.since, a.since), cmp.Compare(b.tie, a.tie))
}

func (x *plan) compareVictims(a, b *ledger.Container) int { return x.rankOf(a).compare(x.rankOf(b)) }

func falseFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case b:
		return -1
	}
	return 1
}
