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

// unit names the containers that stop together: one, or all of a gang.
type unit struct {
	request ledger.RequestID
	index   int32
}

func (x *plan) nameUnit(c *ledger.Container) unit {
	if x.l.RequestOf(c).Gang {
		return unit{request: c.Request}
	}
	return unit{c.Request, c.Index}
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
	return len(x.chosen) > 0 && x.chosen[x.nameUnit(c)]
}

// choose marks a container's unit as victims.
func (x *plan) choose(c *ledger.Container) {
	x.chosen[x.nameUnit(c)] = true
	x.countLoss(c, x.unitSize(c))
}

// letOff undoes choose.
func (x *plan) letOff(c *ledger.Container) {
	delete(x.chosen, x.nameUnit(c))
	x.countLoss(c, -x.unitSize(c))
}

func (x *plan) countLoss(c *ledger.Container, containers int) {
	x.in.effort++
	if !x.l.RequestOf(c).Gang {
		freed := x.freed[c.Node]
		freed.Add(x.sizeOf(c), containers)
		x.freed[c.Node] = freed
	}
	for q := x.leafOf(c); q != nil; q = q.Parent {
		losing := x.losing[q]
		losing.Add(x.sizeOf(c), containers)
		x.losing[q] = losing
	}
}

// isExposed reports whether a right of the plan's kind reaches a container at all, whatever its queue holds.
func (x *plan) isExposed(c *ledger.Container) bool {
	leaf := x.leafOf(c)
	return c.Stop == 0 && leaf.Partition == x.in.of && (x.l.Borrows(c) || x.owed != nil && !leaf.Queue.Preemption.Protected)
}

// mayStop reports whether an exposed container may be stopped where some resources are lacking. It must borrow, or else be
// outside the owed queue. Then its own queue must be able to spare it, as must every one above that, up to the first that the owed queue is in.
func (x *plan) mayStop(c *ledger.Container, lacking resources) bool {
	if x.isChosen(c) {
		return false
	}
	if x.l.Borrows(c) {
		return true
	}
	leaf := x.leafOf(c)
	if x.owed.Contains(leaf) || leaf.Contains(x.owed) {
		x.particular = append(x.particular, c.Node)
		return false
	}
	var size resource.Vector
	size.Add(x.sizeOf(c), x.unitSize(c))
	for q := leaf; !q.Contains(x.owed); q = q.Parent {
		if !x.canSpare(q, size, lacking) {
			return false
		}
	}
	return true
}

// canSpare reports whether a queue, without what it is losing already, can spare a container or a gang of some size.
func (x *plan) canSpare(q *ledger.PartitionQueue, size resource.Vector, lacking resources) bool {
	lost := q.Stopping.Plus(x.losing[q])
	kept, least := q.Used.Minus(lost), x.shares.Bounds(q).Min
	guaranteed := size.Named() & least.Named()
	within := guaranteed &^ shortfall(kept, least).Named()
	forMin := lacking&x.wanted != 0
	switch {
	case within&lacking != 0:
		return false
	case forMin && x.pressing:
		return true
	case forMin:
	case within != 0 && guaranteed&lacking == 0:
		// The container would have a right to claim its room straight back.
		return false
	case guaranteed&lacking&lost.Named()&shortfall(least, kept.Minus(size)).Named() != 0:
		// It would leave room in the min for an earlier victim to claim.
		return false
	}
	fairShare := x.fairShare(x.in, q)
	above := fairShare.IsZero() || compare(q, kept, fairShare, schemas.One) > 0
	x.couldPress = x.couldPress || forMin && !above
	return above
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
	return rank{r.IsMaster(), x.l.Borrows(c), x.l.TermsOf(c).Priority, c.Since, x.l.SortKey(c)}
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
