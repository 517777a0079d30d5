package order

import (
	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/scheduler/internal/resource"
)

// A user's small requests could take their user_max as it comes free, and so keep out a larger one for ever.
// So while it keeps their first request waiting, the others get only what that would leave of it.

// firstAtUserMax returns a user's first request if it waits for their other work to end, and otherwise nil.
func (x *Order) firstAtUserMax(g *group) *ledger.Request {
	u, r := g.user, g.first.next
	sh := x.l.Shape(r)
	if x.shares.WithinUserMax(u.Queue, u.Held(), sh.Total) || r.HoldsRoom || g.first.of.App.Blocks|x.l.OwnBlocks(r) != 0 {
		return nil
	}
	// Masters may be waiting for the work that would be kept back, and reservations for those masters.
	var stays resource.Vector
	if !u.MasterUse.IsZero() {
		stays = u.MasterUse.Plus(u.Reserved)
	}
	if !x.shares.WithinCap(u, stays, sh) || !x.shares.WithinMaxes(u.Queue, sh.Total) || !x.couldFit(u.Queue.Partition, r) {
		return nil
	}
	return r
}

// leavesUserMax reports whether a size takes none of the user_max that the user's first request waits for.
func (x *Order) leavesUserMax(g *group, size resource.Vector) bool {
	return g.atUserMax == nil || x.shares.WithinUserMax(g.user.Queue, g.user.Held().Plus(x.l.Shape(g.atUserMax).Total), size)
}

// AheadAtUserMax returns the request for which the user_max is kept from a waiting one, or nil. It may be that one itself.
func (x *Order) AheadAtUserMax(r *ledger.Request) *ledger.Request {
	u := x.l.Owner(r).User
	if !u.Queue.Queue.HasUserMax() {
		return nil
	}
	x.settle(u.Queue.Partition)
	g := x.group(u)
	if x.leavesUserMax(g, x.l.Shape(r).Total) {
		return nil
	}
	return g.atUserMax
}
