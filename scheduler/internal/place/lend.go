package place

import (
	"slices"

	"example.com/allot/scheduler/internal/fair"
	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/scheduler/internal/order"
	"example.com/allot/scheduler/internal/resource"
)

// lend starts one container of the default partition on a node of a lender, and reports
// whether there was one. Only its user_max, and a max that its queue has in the lender, bind it there.
func (x *Placer) lend(lender *ledger.Partition) bool {
	l, home := x.l, x.l.Partitions[0]
	borrow := &order.Sweep{Under: home.Root, Lender: lender}
	borrow.Narrow = func(q *ledger.PartitionQueue, shapes order.ShapeSet) order.ShapeSet {
		there := l.QueueIn(q.Queue, lender)
		return shapes.Where(home, func(sh *ledger.Shape) bool { return !sh.Master && x.shares.HasHeadroom(there, sh.Total, fair.AfterAll) })
	}
	c := x.sweep(borrow, func(r *ledger.Request, _ bool) choice {
		c, sh := x.roomToBorrow(lender, r), l.Shape(r)
		lendsToIt := func(other *ledger.Partition) bool {
			return other.Lends && other != lender && x.roomToBorrow(other, r).action != nothing
		}
		switch {
		case c.action != nothing:
		case sh.Bit != ledger.SharedBit && !x.index.HasRoom(lender, sh):
			borrow.Hopeless |= order.SetOf(sh)
		case !slices.ContainsFunc(l.Partitions, lendsToIt):
			x.passOver(r, order.ParkedForBorrowing)
		}
		return c
	})
	x.parkPassedOver()
	if c.action == nothing {
		return false
	}
	x.start(&c)
	return true
}

func (x *Placer) roomToBorrow(lender *ledger.Partition, r *ledger.Request) choice {
	there := x.l.QueueIn(x.l.Owner(r).App.Queue, lender)
	if !x.index.MayBorrow(r) || !x.userMayBorrow(there, r) || x.shares.Blocking(there, x.l.Shape(r).Total, fair.AfterAll) != nil {
		return choice{}
	}
	return x.roomIn(lender, r)
}

// userMayBorrow reports whether the user_max leaves room for a request, beside what its user runs of its leaf in a lender.
func (x *Placer) userMayBorrow(there *ledger.PartitionQueue, r *ledger.Request) bool {
	if !there.Queue.HasUserMax() {
		return true
	}
	var used resource.Vector
	if u := there.Users[x.l.Owner(r).User.User]; u != nil {
		used = u.Used.Vector
	}
	return x.shares.WithinUserMax(there, used, x.l.Shape(r).Total)
}
