package place

import (
	"cmp"
	"slices"

	"example.com/allot/scheduler/internal/fit"
	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/scheduler/internal/order"
	"example.com/allot/scheduler/internal/resource"
)

// Held room gives way in three cases, when nothing else can start: to a request that outranks its holder, to the
// work of a master that the holder is waiting for, and when only masters run. Backfill uses the same search.

// Yielding says which held room gives way.
type Yielding struct {
	Reservation fit.Yields
	// headroom is nil if no held headroom does.
	headroom func(holder *ledger.Request) bool
	// reservedFirst has a gang take such room before any other.
	reservedFirst bool
	// unanimous lets a request pass a max only if every reservation under it yields. Those that stay
	// reserved may start early elsewhere, with headroom that the one that did not yield was counting on.
	unanimous bool
}

func (x *Placer) yieldsHeadroom(y *Yielding, holder *ledger.Request) bool {
	return y.headroom != nil && x.l.HoldsHeadroom(holder) && y.headroom(holder)
}

// hasRoomIf is false only if no request of a shape has room, even once some reservations have yielded.
func (x *Placer) hasRoomIf(p *ledger.Partition, sh *ledger.Shape, yields fit.Yields) bool {
	return x.index.FitsIfYielded(p, sh, yields) || x.index.HasRoom(p, sh)
}

// yieldToMasters starts one container of an app whose master a reservation waits for.
// The master cannot end before its app's work does, so holding that work up would be a deadlock.
func (x *Placer) yieldToMasters(p *ledger.Partition) bool {
	for _, a := range x.appsOfAwaitedMasters(p) {
		in := a.In(p)
		if in == nil || x.pastFactor(in.User) {
			continue
		}
		c, yields := x.roomBehindMasters(in)
		if x.startYielded(&c, yields) {
			return true
		}
	}
	return false
}

// appsOfAwaitedMasters returns, oldest first, those of the apps that could start more work.
func (x *Placer) appsOfAwaitedMasters(p *ledger.Partition) (apps []*ledger.App) {
	l := x.l
	x.CatchUp()
	waitsHere := func(res *ledger.Reservation) bool {
		return l.Owner(res.Request).Queue.Partition == p && x.waitsOnMasters(res)
	}
	for id := range x.withMasters {
		n := l.Node(id)
		if !slices.ContainsFunc(n.Reservations, waitsHere) {
			continue
		}
		for c := range l.RunningOn(n) {
			r := l.RequestOf(c)
			if a := l.Owner(r).App; r.IsMaster() && a.Waiting > 0 && a.Blocks|a.Queue.Blocks() == 0 {
				apps = append(apps, a)
			}
		}
	}
	slices.SortFunc(apps, func(a, b *ledger.App) int { return cmp.Compare(a.Serial, b.Serial) })
	return slices.Compact(apps)
}

// roomBehindMasters finds room for an app's first request that fits in that of reservations which wait on masters.
func (x *Placer) roomBehindMasters(a *ledger.PartitionApp) (choice, *Yielding) {
	for r := range x.order.Requests(a) {
		if x.l.OwnBlocks(r) != 0 || !x.shares.WithinCap(a.User, a.User.Used.Vector, x.l.Shape(r)) {
			continue
		}
		yields := &Yielding{Reservation: func(res *ledger.Reservation) bool { return res.Request != r && x.waitsOnMasters(res) }}
		if c := x.roomYielded(r, yields); c.action != nothing {
			return c, yields
		}
	}
	return choice{}, nil
}

// waitsOnMasters reports whether a master on its node has to end before a reservation can be filled.
func (x *Placer) waitsOnMasters(res *ledger.Reservation) bool {
	if res.Request.Gang {
		return !res.Node.Masters.IsZero() && !x.holdsBesideMasters(res.Node, resource.Vector{})
	}
	return x.mastersBlock(res.Node, x.l.Shape(res.Request).Size)
}

// yieldInStall starts one container that a master waits for, whatever is held for others, if only masters run.
// Nothing would end otherwise: masters can wait for each other's apps, or for headroom that is held.
func (x *Placer) yieldInStall(p *ledger.Partition) bool {
	if len(p.Holders) == 0 || !p.Root.Used.Fits(p.Root.Masters) {
		return false
	}
	runs := func(r *ledger.Request) bool { return r.Running > 0 }
	c := x.sweep(&order.Sweep{Under: p.Root, PastCaps: true}, func(r *ledger.Request, _ bool) choice {
		owner := x.l.Owner(r)
		if r.IsMaster() || !slices.ContainsFunc(owner.App.Masters, runs) || x.pastFactor(owner.User) {
			return choice{}
		}
		return x.roomYielded(r, allBut(r))
	})
	return x.startYielded(&c, allBut(c.request))
}

func allBut(r *ledger.Request) *Yielding {
	return &Yielding{
		Reservation: func(res *ledger.Reservation) bool { return res.Request != r },
		headroom:    func(holder *ledger.Request) bool { return holder != r },
	}
}

// pastFactor judges a user by what they run, as their reservations may be what waits.
func (x *Placer) pastFactor(u *ledger.PartitionUser) bool {
	return x.shares.PastCap(u, u.Used.Vector)
}
